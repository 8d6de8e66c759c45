"""The content of files and folders, rehashed only when they may have changed."""

import os
import stat
import time
from collections.abc import Iterable
from typing import Any, Protocol

from pipeline_magic.fingerprint.hashing import Hasher, digest_plain, unique

MISSING = "missing"
STORE_FOLDER = ".pipeline-magic"
_LITTER = {STORE_FOLDER, "__pycache__", ".ipynb_checkpoints", ".git", ".DS_Store"}

# A write within one tick of the last may leave the timestamps as they were.
_FINE_TICK = 0.02
_COARSE_TICK = 2.0
_WORTH_WAITING = 1 << 24


class Memo(Protocol):
    """Remembers a JSON value by key, for as long as its stamp stays the same."""

    def recall(self, key: str, stamp: str) -> Any: ...

    def remember(self, key: str, stamp: str, value: Any) -> None: ...

    def expect(self, keys: Iterable[str]) -> None:
        """These are about to be recalled."""


def stamp(path: str | os.PathLike[str]) -> str:
    """Changes whenever the file does: unlike its modification time, its change time cannot be set back."""
    try:
        return _stamp(os.stat(path))
    except OSError, ValueError:
        return MISSING


def _stamp(status: os.stat_result) -> str:
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}"


def unsettled(status: os.stat_result, moment: float | None = None) -> float:
    """Seconds, from now or from that moment, until a write is sure to change this file's stamp."""
    tick = _FINE_TICK if status.st_ctime_ns % 10**9 else _COARSE_TICK
    return max(0.0, status.st_ctime + tick - (moment or time.time()))


def visible(names: Iterable[str]) -> list[str]:
    """Paths in order, without what tools leave behind."""
    return sorted(name for name in names if _LITTER.isdisjoint(name.split(os.sep)) and ".saving-" not in name)


def digest_content(path: str | os.PathLike[str]) -> str:
    hasher = Hasher()
    with open(path, "rb", buffering=0) as file:
        while block := file.read(1 << 20):
            hasher.update(block)
    return hasher.hexdigest()


class FileDigests:
    def __init__(self, memo: Memo) -> None:
        self._memo = memo

    def of(self, path: str | os.PathLike[str]) -> str:
        """A file's bytes; a folder's names and contents."""
        path = os.fspath(path)
        try:
            status = os.stat(path)
            if stat.S_ISDIR(status.st_mode):
                inside = {name: os.path.join(path, name) for name in visible(os.listdir(path))}
                self._memo.expect(inside.values())
                return digest_plain([(name, self.of(file)) for name, file in inside.items()])
            return self._of_file(path, status) if stat.S_ISREG(status.st_mode) else unique()
        except FileNotFoundError, NotADirectoryError:
            return MISSING
        except OSError:
            return unique()

    def _of_file(self, path: str, status: os.stat_result) -> str:
        before = _stamp(status)
        if known := self._memo.recall(path, before):
            return str(known)
        if status.st_size > _WORTH_WAITING and 0 < unsettled(status) <= _FINE_TICK:
            time.sleep(_FINE_TICK)
        settled = not unsettled(status)
        digest = digest_content(path)
        if stamp(path) != before:
            return unique()
        if settled:
            self._memo.remember(path, before, digest)
        return digest

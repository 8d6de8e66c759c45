"""Outputs outside the catalog, stored by content."""

import base64
import io
import os
import struct
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from pipeline_magic.fingerprint.files import digest_content
from pipeline_magic.fingerprint.garbage import collecting_rarely
from pipeline_magic.fingerprint.hashing import Hasher, digest_plain, unique
from pipeline_magic.fingerprint.pieces import Namespace
from pipeline_magic.fingerprint.values import ATOMS, Opaque, TooLarge, ValueHasher
from pipeline_magic.store import pickling
from pipeline_magic.store.database import Database
from pipeline_magic.store.records import Output

_INLINE_BYTES = 1024
_LARGE_BYTES = 1 << 20
# Beyond this many objects, walking a value costs more than an occasional needless rerun.
_WALK_BUDGET = 100_000


class Unreadable(Exception):
    """A stored value is missing or damaged, or no longer unpickles."""


class _OutputHasher(ValueHasher):
    """The user's classes count by bare name here, and by their code in each consumer."""

    def __init__(self, home: Namespace) -> None:
        super().__init__(_WALK_BUDGET)
        self._home = home.get("__name__")

    def code(self, value: Any) -> None:
        if getattr(value, "__module__", None) != self._home:
            super().code(value)
        elif "<" in value.__qualname__:
            raise Opaque(value)
        else:
            self.write("own", value.__qualname__)


def summary(value: Any) -> str:
    name = type(value).__name__
    shape = getattr(value, "shape", None) if hasattr(type(value), "shape") else None
    if type(shape) is tuple and shape:
        return f"{name} {' × '.join(map(str, shape))}"
    return f"{name} of {len(value)}" if type(value) in (list, tuple, dict, set) else name


def describe(value: Any, home: Namespace) -> tuple[Output, pickling.Pickled | None]:
    """A value's identity, and its bytes if it can be pickled."""
    try:
        pickled = pickling.dumps(value, home)
    except Exception:
        return Output(unique(), summary=summary(value)), None
    if type(value) in ATOMS:
        return Output(digest_plain(value), summary=type(value).__name__), pickled
    try:
        content = unique() if pickled.lazy else _OutputHasher(home).digest(value)
    except Opaque, TooLarge, RecursionError:
        content = _checksum(_framed(pickled.segments))
    references, packages = tuple(sorted(pickled.references)), tuple(sorted(pickled.packages))
    return Output(content, references=references, packages=packages, summary=summary(value)), pickled


class Values:
    """A value's file is its segments' count, their lengths, and the segments. Its name is its checksum.

    A large buffer has a file of its own, and its checksum stands in its place. So a frame that gains a
    column shares the others with its input.
    """

    def __init__(self, folder: Path, database: Database, prepare: Callable[[], None]) -> None:
        self.folder = folder
        self._database = database
        self._prepare = prepare
        self._sound: set[str] = set()
        self.grew = False
        #: In the name of each unfinished file, so that a run can remove those of its workers.
        self.draft_mark = unique()

    def put(self, value: Any, home: Namespace) -> Output:
        """The output has no checksum if the value cannot be pickled or written."""
        output, pickled = describe(value, home)
        if pickled is None:
            return output
        try:
            large = {at: each for at, each in enumerate(pickled.segments) if at and len(each) >= _LARGE_BYTES}
            buffers = {at: self._keep([each]) for at, each in large.items()}
            for at, name in buffers.items():
                pickled.segments[at] = name.encode()
            segments = _framed(pickled.segments)
            size = sum(map(len, segments))
            checksum = _checksum(segments) if size <= _INLINE_BYTES else self._keep(segments)
        except OSError as error:
            self._database.trouble = str(error)
            return output
        return output._replace(
            checksum=checksum,
            size=sum(map(len, large.values()), size),
            inline=base64.b64encode(b"".join(segments)).decode() if size <= _INLINE_BYTES else "",
            buffers=tuple(buffers.items()),
        )

    def _keep(self, segments: list[Any]) -> str:
        if not self._has_file(checksum := _checksum(segments)):
            self._write(checksum, segments)
        return checksum

    def _write(self, checksum: str, segments: list[Any]) -> None:
        self._prepare()
        draft = self.folder / f"{self.draft_mark}-{unique()}.draft"
        try:
            with open(draft, "wb") as file:
                file.writelines(segments)
            os.replace(draft, self.folder / checksum)
        finally:
            draft.unlink(missing_ok=True)
        self.grew = True
        self._use(checksum, os.stat(self.folder / checksum))

    def remove_drafts(self) -> None:
        with suppress(OSError):
            for draft in self.folder.glob(f"{self.draft_mark}-*.draft"):
                draft.unlink()

    def _use(self, checksum: str, status: os.stat_result) -> None:
        self._sound.add(checksum)
        row = (checksum, status.st_size, status.st_mtime_ns, time.time())
        self._database.write("INSERT OR REPLACE INTO blobs VALUES (?, ?, ?, ?)", *row)

    def has(self, output: Output) -> bool:
        """Whether it is there, without reading it unless it was touched. Asking counts as a use."""
        return all(map(self._has_file, output.files))

    def _has_file(self, checksum: str) -> bool:
        if checksum in self._sound:
            return True
        path = self.folder / checksum
        try:
            status = os.stat(path)
            known = self._database.query("SELECT size, modified FROM blobs WHERE checksum = ?", checksum)
            if known != [(status.st_size, status.st_mtime_ns)] and digest_content(path) != checksum:
                return False
        except OSError:
            return False
        self._use(checksum, status)
        return True

    def get(self, output: Output, home: Namespace) -> Any:
        """A private copy. Raises `Unreadable`."""
        with self._checked(output.checksum):
            path = self.folder / output.checksum
            with io.BytesIO(base64.b64decode(output.inline)) if output.inline else open(path, "rb") as file:
                segments = _read(file, output.size or _INLINE_BYTES)
            _require(_framed(segments), output.checksum)
        for place, checksum in output.buffers:
            with self._checked(checksum), open(self.folder / checksum, "rb") as file:
                segments[place] = bytearray(os.fstat(file.fileno()).st_size)
                file.readinto(segments[place])
                _require([segments[place]], checksum)
        try:
            with collecting_rarely():
                return pickling.loads(segments, home)
        except Exception as error:
            raise Unreadable(f"no longer unpickles ({type(error).__name__})") from error

    @contextmanager
    def _checked(self, checksum: str) -> Iterator[None]:
        """A file that cannot be read is dropped, so that its node writes it again."""
        try:
            yield
        except (OSError, ValueError, struct.error) as error:
            self.drop(checksum)
            raise Unreadable("is missing or damaged") from error

    def drop(self, checksum: str) -> None:
        self._sound.discard(checksum)
        with suppress(OSError):
            (self.folder / checksum).unlink()
        self._database.write("DELETE FROM blobs WHERE checksum = ?", checksum)


def _framed(segments: list[Any]) -> list[Any]:
    return [struct.pack(f"<{len(segments) + 1}Q", len(segments), *map(len, segments)), *segments]


def _checksum(segments: list[Any]) -> str:
    hasher = Hasher()
    for segment in segments:
        hasher.update(segment)
    return hasher.hexdigest()


def _require(segments: list[Any], checksum: str) -> None:
    if _checksum(segments) != checksum:
        raise ValueError("wrong checksum")


def _read(file: IO[bytes], limit: int) -> list[bytearray]:
    (count,) = struct.unpack("<Q", file.read(8))
    lengths = struct.unpack(f"<{count}Q", file.read(8 * count)) if 8 * count < limit else ()
    if not lengths or sum(lengths) > limit:
        raise ValueError("wrong lengths")
    # One writable, aligned buffer each, which arrays then use without a copy.
    segments = [bytearray(length) for length in lengths]
    for segment in segments:
        file.readinto(segment)  # type: ignore[attr-defined]
    return segments

"""Keeping the store within its size, and emptying it."""

import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
lazy import shutil

from pipeline_magic.store.records import Record
from pipeline_magic.store.store import Store

_LEAST_HISTORY_BYTES = 10**6
_DROP_OLD_RECORDS = """
DELETE FROM records WHERE id IN (
    SELECT id FROM (
        SELECT id, sum(length(body)) OVER (ORDER BY finished DESC) AS newer
        FROM records WHERE id NOT IN (SELECT id FROM latest)
    ) WHERE newer > ?
)
"""
_ABANDONED_SECONDS = 24 * 3600


@dataclass(frozen=True)
class Usage:
    folder: str
    records: int
    values: int
    size: int
    size_cap: int
    replaced_files: int
    replaced_size: int


def _sizes(folder: Path) -> list[int]:
    return [_size(Path(inner, name)) for inner, _, names in os.walk(folder) for name in names]


def _size(file: Path) -> int:
    """Another process may remove it at any moment."""
    try:
        return file.stat().st_size
    except OSError:
        return 0


def usage(store: Store) -> Usage:
    records = sum(count for (count,) in store.database.query("SELECT count(*) FROM records"))
    values, replaced = _sizes(store.values.folder), _sizes(store.replaced)
    size = sum(_sizes(store.values.folder.parent))
    return Usage(str(store.folder), records, len(values), size, store.size_cap, len(replaced), sum(replaced))


def _files(store: Store) -> dict[str, os.stat_result]:
    """The folder, not the index, says what takes space: a killed run leaves files that no row names."""
    found = {}
    with suppress(OSError), os.scandir(store.values.folder) as entries:
        for entry in entries:
            with suppress(OSError):
                status = entry.stat()
                if not entry.name.endswith(".draft") or status.st_mtime < time.time() - _ABANDONED_SECONDS:
                    found[entry.name] = status
    return found


def enforce_cap(store: Store, cap: int) -> None:
    """Drop the least recently used values, and the oldest records that are no node's latest."""
    store.flush()
    files = _files(store)
    excess = sum(status.st_size for status in files.values()) - cap
    used = dict(store.database.query("SELECT checksum, used FROM blobs")) if excess > 0 else {}
    for name in sorted(files, key=lambda name: used.get(name, files[name].st_mtime)):
        if excess <= 0:
            break
        excess -= files[name].st_size
        store.values.drop(name)
    # Records hold text, figures and small values, so they take space too.
    allowance = max(cap // 10, _LEAST_HISTORY_BYTES)
    if _size(store.database.path) > allowance:
        store.database.write(_DROP_OLD_RECORDS, allowance // 2)
    store.flush()


def prune(store: Store) -> None:
    """Keep only each node's latest result."""
    store.database.write("DELETE FROM records WHERE id NOT IN (SELECT id FROM latest)")
    store.flush()
    records = [Record.decoded(body) for (body,) in store.database.query("SELECT body FROM records")]
    outputs = (output for record in records if record for output in record.outputs.values())
    needed = {name for output in outputs for name in output.files}
    for name in _files(store).keys() - needed:
        store.values.drop(name)
    store.flush()
    store.database.query("VACUUM")


def clear(store: Store) -> None:
    store.database.close()
    for folder in (store.values.folder.parent, store.replaced):
        shutil.rmtree(folder, ignore_errors=True)

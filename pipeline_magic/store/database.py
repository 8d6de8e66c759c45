"""The index of the store: one SQLite file that may be lost at any time."""

import sqlite3
import threading
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

_SCHEMA = """
CREATE TABLE IF NOT EXISTS records (id TEXT PRIMARY KEY, key TEXT, finished REAL, body BLOB);
CREATE INDEX IF NOT EXISTS records_by_key ON records (key);
CREATE TABLE IF NOT EXISTS latest (slot TEXT PRIMARY KEY, id TEXT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS blobs (checksum TEXT PRIMARY KEY, size INTEGER, modified INTEGER, used REAL);
CREATE TABLE IF NOT EXISTS made (path TEXT, digest TEXT, output TEXT, PRIMARY KEY (path, digest));
CREATE TABLE IF NOT EXISTS sources (digest TEXT PRIMARY KEY, text TEXT);
CREATE TABLE IF NOT EXISTS memo (key TEXT PRIMARY KEY, stamp TEXT, value TEXT, checksum TEXT);
PRAGMA user_version = 1;
"""
_PATIENCE_SECONDS = 60
_TROUBLE = (sqlite3.Error, OSError, UnicodeError, MemoryError)


class Database:
    """Writes are queued and sent in one short transaction, so that other processes rarely wait.

    It keeps SQLite's rollback journal: write-ahead logging needs shared memory, which network folders lack.
    No failure here stops a run. Without its index a store only reuses nothing.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._connection: sqlite3.Connection | None = None
        self._queue: dict[str, list[Sequence[Any]]] = defaultdict(list)
        self._lock = threading.RLock()
        #: Why something could not be written, if anything could not.
        self.trouble: str | None = None

    def _connect(self) -> sqlite3.Connection:
        if self._connection is None:
            self._connection = sqlite3.connect(self.path, timeout=_PATIENCE_SECONDS, check_same_thread=False)
            self._connection.execute("PRAGMA synchronous = OFF")
            if self._connection.execute("PRAGMA user_version").fetchone() != (1,):
                self._connection.executescript(f"BEGIN IMMEDIATE; {_SCHEMA} COMMIT;")
        return self._connection

    def query(self, sql: str, *values: Any) -> list[Any]:
        with self._lock:
            if self._connection is None and not self.path.exists():
                return []
            try:
                return self._connect().execute(sql, values).fetchall()
            except _TROUBLE as error:
                self._recover(error)
                return []

    def write(self, sql: str, *values: Any) -> None:
        with self._lock:
            self._queue[sql].append(values)

    @property
    def pending(self) -> bool:
        return bool(self._queue)

    def take_pending(self) -> dict[str, list[Sequence[Any]]]:
        with self._lock:
            queue, self._queue = self._queue, defaultdict(list)
            return queue

    def flush(self) -> None:
        with self._lock:
            queue = self.take_pending()
            for _ in range(2 if queue else 0):
                try:
                    with self._connect() as connection:
                        for sql, rows in queue.items():
                            connection.executemany(sql, rows)
                except _TROUBLE as error:
                    self.trouble = str(error)
                    if not self._recover(error):
                        return
                else:
                    self.trouble = None
                    return

    def _recover(self, error: BaseException) -> bool:
        """Drop a damaged file. A busy, read-only or full one is left alone. Returns whether to try again."""
        self.close()
        code = getattr(error, "sqlite_errorname", "")
        if code == "SQLITE_READONLY_DBMOVED":
            return True
        if code.startswith(
            ("SQLITE_BUSY", "SQLITE_FULL", "SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_IOERR")
        ):
            return False
        with suppress(OSError):
            self.path.unlink()
        return True

    def close(self) -> None:
        with self._lock:
            if self._connection is not None:
                self._connection.close()
                self._connection = None

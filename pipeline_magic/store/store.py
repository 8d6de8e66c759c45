"""`.pipeline-magic/`: what ran, on what, and what it gave. Deleting it costs only time."""

import json
import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any
lazy import shutil

lazy from filelock import FileLock, Timeout

from pipeline_magic.fingerprint.files import STORE_FOLDER, FileDigests
from pipeline_magic.fingerprint.hashing import digest_plain
from pipeline_magic.store.database import Database
from pipeline_magic.store.records import Output, Record
from pipeline_magic.store.values import Values

#: Each format has its own folder, so that two releases can share a project.
FORMAT = "v1"
DEFAULT_SIZE_CAP = 20 * 10**9
_RECORDS_PER_KEY = 8


class Store:
    """Open for one run or one question. Nothing is created until something is written."""

    def __init__(self, root: Path, size_cap: int = DEFAULT_SIZE_CAP) -> None:
        self.root = root
        self.size_cap = size_cap
        self.folder = root / STORE_FOLDER
        self.replaced = self.folder / "replaced"
        self.database = Database(self.folder / FORMAT / "index.sqlite")
        self.values = Values(self.folder / FORMAT / "values", self.database, self.prepare)
        self.files = FileDigests(self)
        self._latest: dict[str, Record | None] = {}
        self._made: dict[tuple[str, str], Output] = {}
        self._sources: set[str] = set()
        #: When first asked. A project's first run need not look for each node's.
        self._has_records: bool | None = None
        #: Each key's stamp and JSON.
        self._memo: dict[str, tuple[str, str]] = {}

    def prepare(self) -> None:
        if not self.values.folder.is_dir():
            self.values.folder.mkdir(parents=True, exist_ok=True)
            (self.folder / ".gitignore").write_text("*\n")

    def flush(self) -> None:
        if self.database.pending:
            with suppress(OSError):
                self.prepare()
            self.database.flush()

    def absorb(self, rows: Mapping[str, Iterable[Sequence[Any]]]) -> None:
        """What a worker would have written to the index."""
        for sql, several in rows.items():
            for row in several:
                self.database.write(sql, *row)
        self.flush()

    def close(self) -> None:
        self.flush()
        self.database.close()

    @contextmanager
    def exclusive(self, names: Iterable[str], waiting: Callable[[], None]) -> Iterator[None]:
        """Keep out other runs that ask for any of these names."""
        with ExitStack() as stack:
            with suppress(OSError, NotImplementedError):
                self.prepare()
                for name in sorted(set(map(digest_plain, names))):
                    lock = FileLock(self.folder / "locks" / name, is_singleton=True)
                    try:
                        lock.acquire(timeout=0)
                    except Timeout:
                        waiting()
                        lock.acquire()
                    stack.callback(lock.release)
            yield

    def preload(self, slots: Iterable[str]) -> None:
        """Fetch these nodes' latest records in one query."""
        wanted = [slot for slot in slots if slot not in self._latest]
        self._latest |= dict.fromkeys(wanted)
        sql = (
            "SELECT slot, body FROM json_each(?) JOIN latest ON slot = value "
            "JOIN records ON records.id = latest.id"
        )
        for slot, body in self.database.query(sql, json.dumps(wanted)):
            self._latest[slot] = Record.decoded(body)

    def forget(self, slots: Iterable[str]) -> None:
        """Another run may have recorded something since."""
        self.flush()
        self._has_records = None
        for slot in slots:
            self._latest.pop(slot, None)

    def latest(self, slot: str) -> Record | None:
        """The record that a node last made or reused."""
        if slot not in self._latest:
            self.preload([slot])
        return self._latest[slot]

    def records(self, key: str) -> list[Record]:
        """Newest first."""
        if self._has_records is None:
            self._has_records = bool(self.database.query("SELECT 1 FROM records LIMIT 1"))
        if not self._has_records:
            return []
        sql = "SELECT body FROM records WHERE key = ? ORDER BY finished DESC LIMIT ?"
        found = (Record.decoded(body) for (body,) in self.database.query(sql, key, _RECORDS_PER_KEY))
        return [record for record in found if record and record.key == key]

    def add(self, slot: str, record: Record) -> None:
        row = (record.id, record.key, record.finished, record.encoded())
        self.database.write("INSERT OR REPLACE INTO records VALUES (?, ?, ?, ?)", *row)
        self.point(slot, record)

    def point(self, slot: str, record: Record) -> None:
        if self._latest.get(slot) is not record:
            self._latest[slot] = record
            self.database.write("INSERT OR REPLACE INTO latest VALUES (?, ?)", slot, record.id)

    def keep_source(self, digest: str, text: str) -> None:
        if digest not in self._sources:
            self._sources.add(digest)
            self.database.write("INSERT OR IGNORE INTO sources VALUES (?, ?)", digest, text)

    def sources_among(self, digests: Iterable[str]) -> set[str]:
        sql = "SELECT digest FROM sources WHERE digest IN (SELECT value FROM json_each(?))"
        return {digest for (digest,) in self.database.query(sql, json.dumps(list(digests)))}

    def source(self, digest: str) -> str:
        return "".join(
            text for (text,) in self.database.query("SELECT text FROM sources WHERE digest = ?", digest)
        )

    def _name(self, path: Path) -> str:
        return ascii(str(path).removeprefix(f"{self.root}{os.sep}"))

    def note_made(self, path: Path, output: Output) -> None:
        """A run wrote the file with this checksum."""
        self._made[self._name(path), output.checksum] = output
        row = (self._name(path), output.checksum, json.dumps(output))
        self.database.write("INSERT OR REPLACE INTO made VALUES (?, ?, ?)", *row)

    def made(self, path: Path, digest: str) -> Output | None:
        key = (self._name(path), digest)
        if key not in self._made:
            for (text,) in self.database.query("SELECT output FROM made WHERE path = ? AND digest = ?", *key):
                with suppress(ValueError, TypeError):
                    self._made[key] = Output.decoded(json.loads(text))
        return self._made.get(key)

    def set_aside(self, path: Path, link: bool = False) -> Path:
        """Copy a file that no run can make again to `replaced/`. A link will do if it is about to go."""
        self.prepare()
        inside = path.relative_to(self.root if path.is_relative_to(self.root) else path.anchor)
        moment = time.strftime("%Y-%m-%dT%H.%M.%S")
        places = (self.replaced / f"{moment}{f'-{n}' if n else ''}" / inside for n in range(1 << 30))
        target = next(place for place in places if not place.exists())
        target.parent.mkdir(parents=True, exist_ok=True)
        if link:
            with suppress(OSError):
                os.link(path, target)
        if not target.exists():
            shutil.copy2(path, target)
        return target

    def expect(self, keys: Iterable[str]) -> None:
        wanted = {ascii(key): key for key in keys if key not in self._memo}
        if wanted:
            sql = "SELECT * FROM memo WHERE key IN (SELECT value FROM json_each(?))"
            rows = self.database.query(sql, json.dumps(list(wanted)))
            self._memo |= dict.fromkeys(wanted.values(), ("", "null"))
            for key, stamp, text, checksum in rows:
                if checksum == digest_plain(text):
                    self._memo[wanted[key]] = (stamp, text)

    def recall(self, key: str, stamp: str) -> Any:
        if key not in self._memo:
            self.expect([key])
        known, text = self._memo[key]
        return json.loads(text) if known == stamp else None

    def remember(self, key: str, stamp: str, value: Any) -> None:
        self._memo[key] = (stamp, text := json.dumps(value))
        self.database.write(
            "INSERT OR REPLACE INTO memo VALUES (?, ?, ?, ?)", ascii(key), stamp, text, digest_plain(text)
        )

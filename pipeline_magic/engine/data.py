"""A run's datasets: their identity, a private copy for each consumer, and where outputs go."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline_magic.catalog import FileDataset, MemoryDataset, lazy, secrets
from pipeline_magic.catalog.base import present
from pipeline_magic.catalog.overwrites import kept_by
from pipeline_magic.engine import copies
from pipeline_magic.engine.chunks import Chunks
from pipeline_magic.engine.plan import Plan
from pipeline_magic.engine.replaced import Guard
from pipeline_magic.engine.workspace import Workspace
from pipeline_magic.errors import DatasetError
from pipeline_magic.fingerprint.code import CodeFingerprints
from pipeline_magic.fingerprint.files import MISSING
from pipeline_magic.fingerprint.hashing import digest_plain, unique
from pipeline_magic.fingerprint.observed import Observed
from pipeline_magic.fingerprint.pieces import Namespace
from pipeline_magic.fingerprint.values import ATOMS
from pipeline_magic.fingerprint.watch import watching
from pipeline_magic.graph import Node, is_parameter
from pipeline_magic.graph.names import stem
from pipeline_magic.store import Output, Store, pickling
from pipeline_magic.store.values import Unreadable, describe, summary
lazy from pipeline_magic.catalog.sql import SQLTableDataset

_ON_DISK: Any = NotImplemented  # it survives pickling as itself
_UNCHECKED = "`{}` is remote, so only a run or `status` checks it"


class Lost(Exception):
    """A value that a consumer needs turned out to be gone. Its node has to run again."""

    def __init__(self, name: str, how: str) -> None:
        super().__init__(name, how)
        self.name = name

    def __str__(self) -> str:
        return f"its stored `{self.name}` {self.args[1]}"


@dataclass(slots=True)
class Held:
    output: Output
    home: Namespace
    #: The value itself, where a copy of it is as good as one from the store, or the only one there is.
    value: Any = _ON_DISK
    copier: Callable[[Any, bool], Any] | None = None

    @property
    def is_in_memory(self) -> bool:
        return self.value is not _ON_DISK


class Data:
    def __init__(self, workspace: Workspace, plan: Plan, store: Store, code: CodeFingerprints) -> None:
        self._workspace, self._catalog = workspace, workspace.catalog
        self._plan, self._store, self._code = plan, store, code
        self._held: dict[str, Held] = {}
        # Within a run, every consumer reads one version, whatever another process saves meanwhile.
        # `name@one` and `name@other` share theirs.
        self._files: dict[tuple[str, Path], Path] = {}

    def local(self, name: str) -> FileDataset | None:
        """The dataset, if it is a file that can be checked in place."""
        dataset = self._catalog.get(name)
        return dataset if isinstance(dataset, FileDataset) and not dataset.remote else None

    def _file(self, name: str, dataset: FileDataset) -> Path:
        if version := self._pin(name):
            return dataset.locate(version)
        return self._files.get((stem(name), dataset.path)) or dataset.locate()

    def _pin(self, name: str) -> str | None:
        return self._catalog.pinned(name, self._plan.versions)

    def _settle(self, name: str, file: Path) -> None:
        """The file that consumers read, unless they are pinned to another."""
        if dataset := self.local(name):
            self._files[stem(name), dataset.path] = file

    def identify(self, name: str) -> Held:
        """Raises DatasetError if a dataset that has to be loaded for this cannot be."""
        if name in self._held:
            return self._held[name]
        if dataset := self.local(name):
            file = self._file(name, dataset)
            digest = self._store.files.of(file)
            if digest != MISSING and not self._pin(name):
                self._settle(name, file)
            return Held(self._store.made(file, digest) or Output(digest, digest), {})
        self._held[name] = held = self._fetch(name)
        return held

    def known(self, name: str) -> Path | Held:
        """What another process needs to read the same data."""
        dataset = self.local(name)
        return self._file(name, dataset) if dataset else self.identify(name)

    def take(self, name: str, known: Path | Held) -> None:
        if isinstance(known, Held):
            self._held[name] = known
        elif not self._pin(name):
            self._settle(name, known)

    def _fetch(self, name: str) -> Held:
        if is_parameter(name):
            value = self._workspace.parameter(name)
            content = digest_plain(value) if type(value) in ATOMS else self._code.of(value).digest()
            return Held(Output(content), {}, value, copies.private)
        if name in self._plan.as_stored and not self._workspace.is_catalogued(name):
            producer = self._plan.as_stored[name]
            record = self._store.latest(self._workspace.slot(producer))
            if (
                not record
                or name not in record.outputs
                or self.objection(producer, name, record.outputs[name])
            ):
                raise DatasetError(f"Nothing is stored for `{name}`. Run its node `{producer.name}` first.")
            return Held(record.outputs[name], self._workspace.home(producer))
        if self._is_out_of_reach(name):
            raise DatasetError(_UNCHECKED.format(name))
        return self._loaded(name, self._pin(name))

    def _loaded(self, name: str, version: str | None) -> Held:
        """No database or server says whether its data changed, so it is loaded, once, and hashed."""
        with self._catalog.handling(name, "load") as dataset:
            value = dataset.load_version(version) if version else dataset.load()
            output = describe(dataset.comparable(value), {})[0]
        return Held(output._replace(checksum=output.content), {}, value, self._copier(name))

    def _newest(self, name: str) -> Output:
        """What its node last saved to a dataset that is no local file. A pin is for consumers alone."""
        return (self._loaded(name, None) if self._pin(name) else self.identify(name)).output

    def _is_out_of_reach(self, name: str) -> bool:
        return self._workspace.offline and self._catalog[name].remote

    def load(self, name: str, last: bool) -> Any:
        """What the consumer may do with as it likes. `last` says that nothing else will ask for it."""
        if dataset := self.local(name):
            file = self._file(name, dataset)
            return self._catalog.load(name, file.parent.name if dataset.versioned and file.exists() else None)
        held = self.identify(name)
        if held.value is not _ON_DISK:
            if not last and isinstance(held.value, Iterator) and not hasattr(held.value, "read"):
                held.value, twin = itertools.tee(held.value)
                return twin
            return held.copier(held.value, last) if held.copier else held.value
        if not held.output.checksum:
            raise Lost(name, "lived only for one run")
        try:
            return self._store.values.get(held.output, held.home)
        except Unreadable as error:
            raise Lost(name, str(error)) from error

    def release(self, name: str) -> None:
        if held := self._held.get(name):
            if name in self._plan.pipeline.producers and not self._workspace.is_catalogued(name):
                held.value = _ON_DISK
            elif not is_parameter(name):
                del self._held[name]

    def adopt(self, node: Node, outputs: dict[str, Output]) -> None:
        """Take a recorded result as the node's."""
        for name, output in outputs.items():
            if not self._workspace.is_catalogued(name):
                self._held[name] = Held(output, self._workspace.home(node))

    def objection(self, node: Node, name: str, output: Output) -> str | None:
        """Why a recorded output cannot stand in for running the node."""
        if not output.checksum:
            if self._saves_lazily(name):
                return f"the functions that give the partitions of `{name}` ran unwatched"
            return f"its output `{name}` cannot be stored"
        if not self._workspace.is_catalogued(name):
            if name in self._workspace.overwritten:
                return f"its output `{name}` was overwritten with catalog.save"
            if not self._store.values.has(output):
                return f"its stored `{name}` is missing or damaged"
        elif self._is_out_of_reach(name):
            return _UNCHECKED.format(name)
        else:
            what = self._catalog[name].location() or f"`{name}`"
            try:
                dataset = self.local(name)
                file = dataset and dataset.locate()
                found = self._store.files.of(file) if file else self._newest(name).checksum
            except DatasetError:
                found = MISSING
            if found != output.checksum:
                return f"its output {what} {'is missing' if found == MISSING else 'was changed since it ran'}"
            if file:
                self._settle(name, file)
        for reference in output.references:
            if _has_moved(reference, self._workspace.home(node)):
                moved = reference.partition(":")[2]
                return f"its output `{name}` holds `{moved}`, which is now defined elsewhere"
        return None

    def _saves_lazily(self, name: str) -> bool:
        return name in self._catalog and self._catalog[name].save_lazily

    def computed(self, name: str, value: Any) -> Any:
        """An output whose lazy partitions have been called. It is for while their node is watched."""
        if not self._is_pending(name, value):
            return value
        with watching(Observed()):
            spool = lazy.Spool()
        return Chunks(map(spool.computed, value)) if isinstance(value, Chunks) else spool.computed(value)

    def _is_pending(self, name: str, value: Any) -> bool:
        chunks = value if isinstance(value, Chunks) else [value]
        return self._saves_lazily(name) and any(map(lazy.is_pending, chunks))

    def save(self, node: Node, name: str, value: Any, guard: Guard, hold: bool) -> Output:
        """`hold` keeps the value in memory for the run, since the store failed to give it back before."""
        home = self._workspace.home(node)
        self._held.pop(name, None)
        if node.task:
            return self._adopt_product(name)
        if self._workspace.is_catalogued(name):
            dataset = None if value is None else self.local(name)
            output = (
                self._publish(name, dataset, value, home, guard)
                if dataset
                else self._send(name, value, guard)
            )
            return output._replace(checksum="") if self._is_pending(name, value) else output
        value = list(value) if isinstance(value, Chunks) else value
        self._workspace.overwritten.pop(name, None)
        copier = self._copier(name)
        with secrets.withheld():
            output = (
                self._store.values.put(value, home) if copier else Output(unique(), summary=summary(value))
            )
        held = self._held[name] = Held(output, home)
        if type(value) in ATOMS:
            held.value = value
        elif copies.copies_on_write(value):
            held.value, held.copier = value.copy(deep=False), copies.of_frame
        elif hold or not output.checksum:
            held.value, held.copier = value, copier
        return output

    def _adopt_product(self, name: str) -> Output:
        """The task has written it."""
        dataset = self.local(name)
        if dataset is None:
            return self.identify(name).output
        # A folder's files are noted one by one, since that is how they are guarded.
        for file in filter(Path.is_file, dataset.path.rglob("*")):
            self._note_made(file)
        return self._note_made(dataset.path)

    def _note_made(self, file: Path) -> Output:
        digest = self._store.files.of(file)
        self._store.note_made(file, output := Output(digest, digest))
        return output

    def _copier(self, name: str) -> Callable[[Any, bool], Any] | None:
        dataset = self._catalog.get(name)
        return None if isinstance(dataset, MemoryDataset) and dataset.shares else copies.private

    def _send(self, name: str, value: Any, guard: Guard) -> Output:
        """Save to what is no local file."""
        with self._catalog.handling(name, "save") as dataset, self._guarded(name, guard):
            if isinstance(value, Chunks):
                dataset.save_chunks(value)
            else:
                dataset.save(present(value))
        try:
            return self._newest(name)
        except DatasetError:
            return Output(unique())  # it can be written but not read

    def _guarded(self, name: str, guard: Guard) -> AbstractContextManager[None]:
        table = self._catalog[name]
        if not (isinstance(table, SQLTableDataset) and table.replaces):
            return kept_by(guard.overwriting)

        def stamps() -> dict[str, str]:
            self._held.pop(name, None)
            try:
                return {table.location(): self.identify(name).output.content} if table.exists() else {}
            except DatasetError:
                return {table.location(): unique()}

        return guard.overwriting(stamps, lambda _, copy: table.export(copy))

    def _publish(self, name: str, dataset: FileDataset, value: Any, home: Namespace, guard: Guard) -> Output:
        with self._catalog.handling(name, "save"):
            publish = dataset.publish_chunks if isinstance(value, Chunks) else dataset.publish
            file = publish(value, guard.before_replacing)
        self._settle(name, file)
        for each in dataset.written:
            if each != file:
                self._note_made(each)
        digest = self._store.files.of(file)
        output = Output(digest, digest, summary="" if isinstance(value, Chunks) else summary(value))
        if not dataset.stable_bytes and not isinstance(value, Chunks):
            # The file names classes by the module that they are in now.
            described = describe(value, home)[0]
            references = tuple(f"{home['__name__']}{r}" if r[0] == ":" else r for r in described.references)
            content = digest_plain((described.content, self._code.of(self._catalog.entry(name)).digest()))
            output = described._replace(content=content, checksum=digest, references=references)
        self._store.note_made(file, output)
        return output


def _has_moved(reference: str, home: Namespace) -> bool:
    try:
        found = pickling.lookup(reference, home)
    except LookupError:
        return True
    # A file written by an exported module names that module's class, where the notebook has its own.
    own = home.get(reference.partition(":")[2], found)
    return own is not found and getattr(own, "__module__", None) == home.get("__name__")

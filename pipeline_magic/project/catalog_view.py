"""`context.catalog`: whatever is stored under a name, in the catalog or as a node's output."""

from __future__ import annotations

import builtins
import copy
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

from pipeline_magic.catalog import AbstractDataset, DataCatalog, FileDataset, MemoryDataset
from pipeline_magic.catalog.base import DatasetAlreadyExistsError
from pipeline_magic.catalog.custom import LambdaDataset
from pipeline_magic.catalog.data_catalog import as_dataset
from pipeline_magic.engine.plan import Plan
from pipeline_magic.engine.status import surveying
from pipeline_magic.engine.workspace import Workspace
from pipeline_magic.errors import DatasetError, DefinitionError, suggest
from pipeline_magic.graph import Node, is_parameter
from pipeline_magic.project.request import Request
from pipeline_magic.project.snapshot import Snapshot
from pipeline_magic.store import Record
from pipeline_magic.store.values import Unreadable

if TYPE_CHECKING:
    from pipeline_magic.project.context import Context


@dataclass(frozen=True)
class DatasetRow:
    name: str
    #: Empty for what has no catalog entry.
    type: str
    location: str
    made_by: str


def dataset_row(catalog: DataCatalog, name: str, maker: Node | None) -> DatasetRow:
    kind = location = ""
    if name in catalog:
        kind = "faulty entry"
        with suppress(DefinitionError):
            kind, location = catalog.type_of(name), catalog[name].location()
    return DatasetRow(name, kind, location, maker.name if maker else "")


class TooLarge(Exception):
    def __init__(self, size: int) -> None:
        self.size = size


class _Lookup:
    """One question about one moment. A module that does not import must not keep anyone from their data."""

    def __init__(self, now: Snapshot, workspace: Workspace) -> None:
        self.now, self.workspace = now, workspace
        self.fault: DefinitionError | None = None
        self.makers: dict[str, Node] = {}
        try:
            self.makers = {name: each.producers[name][0] for name, each in now.makers.items()}
        except DefinitionError as error:
            self.fault = error

    def in_store(self, name: str) -> bool:
        return name in self.makers and not self.workspace.is_catalogued(name)

    def require(self, name: str) -> None:
        if name not in self.makers and not self.workspace.provides(name):
            near = suggest(name, [*self.makers, *self.workspace.names()])
            raise self.fault or DatasetError(
                f"There is no dataset `{name}`.{near or ' Add it to the catalog.'}"
            )

    def judge(self, name: str) -> tuple[Record | None, builtins.list[str]]:
        """The record that holds the dataset, and why that is out of date."""
        node = self.makers[name]
        try:
            plan: Plan = self.now.asking(pipeline=self.now.makers[name], nodes=[node.name]).plan(
                self.workspace
            )
            with surveying(self.workspace, plan) as survey:
                report, verdict = survey.reports[node.name], survey.verdicts.get(node.name)
                if verdict:
                    return verdict.record or verdict.latest, report.reasons * (report.state != "fresh")
                reasons = report.reasons
        except DefinitionError as error:
            reasons = [error.problems[0].rstrip(".")]
        with closing(self.workspace.open_store()) as store:
            return store.latest(self.workspace.slot(node)), reasons

    def read(self, name: str, version: str | None, most_bytes: float = math.inf) -> tuple[Any, str | None]:
        self.require(name)
        workspace = self.workspace
        if is_parameter(name):
            return copy.deepcopy(workspace.parameter(name)), None
        record, reasons = self.judge(name) if name in self.makers and not version else (None, [])
        if (size := self._size(name, record)) > most_bytes:
            raise TooLarge(size)
        if not self.in_store(name):
            if reasons and not workspace.catalog.exists(name):
                raise _not_made(name, self.makers[name])
            value = workspace.catalog.load(name, version)
        elif version:
            raise _unversioned(name)
        elif name in workspace.overwritten:
            value = copy.deepcopy(workspace.overwritten[name])
        else:
            value = _stored(workspace, self.makers[name], name, record)
        if not reasons:
            return value, None
        return value, (
            f"`{name}` is out of date. Its node `{self.makers[name].name}` would run: "
            f"{'; '.join(reasons)}. context.compute({name!r}) brings it up to date."
        )

    def _size(self, name: str, record: Record | None) -> int:
        dataset = self.workspace.catalog.get(name)
        if isinstance(dataset, FileDataset) and not dataset.remote:
            return file.stat().st_size if (file := dataset.locate()).is_file() else 0
        return record.outputs[name].size if record and name in record.outputs else 0


class CatalogView:
    """Loads and saves datasets by name. It never runs a node: `context.compute` does that."""

    hidden_from_nodes = True

    def __init__(self, context: Context, request: Request | None = None) -> None:
        """`request` may name notebooks and an environment."""
        self.context = context
        self._request = request or Request()

    @contextmanager
    def _lookup(self, offline: bool = False) -> Iterator[_Lookup]:
        with self.context.snapshot(self._request) as now:
            yield _Lookup(now, self.context.workspace(now, offline))

    def load(self, name: str, version: str | None = None) -> Any:
        """What is stored under this name. Says so if that is out of date."""
        with self._lookup() as lookup:
            value, warning = lookup.read(name, version)
        if warning:
            self.context.front.say(warning)
        return value

    def glimpse(self, name: str, most_bytes: int) -> tuple[Any, str | None]:
        """For a preview: the value, and why it is out of date. Raises `TooLarge`."""
        with self._lookup(offline=True) as lookup:
            return lookup.read(name, None, most_bytes)

    def save(self, name: str, data: Any) -> None:
        """Saving over a node's output makes that node stale."""
        with self._lookup() as lookup:
            lookup.require(name)
            catalog = lookup.workspace.catalog
            if is_parameter(name):
                raise _is_a_parameter(name)
            if lookup.in_store(name):
                self.context.overwritten[name] = copy.deepcopy(data)
                return
            catalog.save(name, data)
            if isinstance(catalog[name], MemoryDataset):
                self[name] = catalog[name]

    def exists(self, name: str) -> bool:
        """Whether `load` has something to give."""
        with self._lookup() as lookup:
            workspace = lookup.workspace
            if not lookup.in_store(name):
                return workspace.provides(name) if is_parameter(name) else workspace.catalog.exists(name)
            record = lookup.judge(name)[0]
            output = record and record.outputs.get(name)
            with closing(workspace.open_store()) as store:
                return name in workspace.overwritten or bool(
                    output and output.checksum and store.values.has(output)
                )

    def list(self, pattern: str = "") -> builtins.list[str]:
        """The catalog's entries and the nodes' outputs whose names match a regular expression."""
        with self._lookup() as lookup:
            names = dict.fromkeys([*lookup.workspace.catalog.list(), *lookup.makers])
        return [name for name in names if re.search(pattern, name, re.IGNORECASE)]

    def keys(self) -> builtins.list[str]:
        return self.list()

    _ipython_key_completions_ = keys

    def filter(
        self, name_regex: Any = None, type_regex: Any = None, by_type: Any = None
    ) -> builtins.list[str]:
        """The names that meet every condition. Only a catalog entry has a type."""
        if not (type_regex or by_type):
            return [name for name in self if re.search(name_regex or "", name)]
        with self._lookup() as lookup:
            return lookup.workspace.catalog.filter(name_regex, type_regex, by_type)

    def versions(self, name: str) -> builtins.list[str]:
        """The saved versions of a versioned dataset, oldest first."""
        with self._lookup() as lookup:
            lookup.require(name)
            if name not in lookup.workspace.catalog:
                raise _unversioned(name)
            return lookup.workspace.catalog.versions(name)

    def rows(self) -> builtins.list[DatasetRow]:
        """Entries, what the nodes make or read through a pattern, and the patterns themselves."""
        with self._lookup() as lookup:
            catalog, makers = lookup.workspace.catalog, lookup.makers
            pipelines = [] if lookup.fault else lookup.now.pipelines.values()
            read = sorted(name for each in pipelines for name in each.inputs() if name in catalog)
            names = dict.fromkeys([*catalog, *read, *makers])
            return [
                *(dataset_row(catalog, name, makers.get(name)) for name in names),
                *(DatasetRow(name, catalog.type_of(name), "", "") for name in catalog.patterns()),
            ]

    def __getitem__(self, name: str) -> AbstractDataset:
        """The dataset itself. `load` gives its data."""
        with self._lookup() as lookup:
            lookup.require(name)
            if name in lookup.workspace.catalog:
                return lookup.workspace.catalog[name]
        return LambdaDataset(partial(self.load, name), partial(self.save, name), partial(self.exists, name))

    def get(self, name: str) -> AbstractDataset | None:
        return self[name] if name in self else None  # noqa: SIM401

    def __setitem__(self, name: str, dataset: Any) -> None:
        """Add a dataset, or a value as a memory dataset, for as long as this process lives."""
        if is_parameter(name):
            raise _is_a_parameter(name)
        self.context.session_datasets[name] = as_dataset(dataset)

    def add(self, name: str, dataset: Any, replace: bool = True) -> None:
        """It replaces by default, so that a cell can be run again."""
        if not replace and name in self.list():
            raise DatasetAlreadyExistsError(f"The catalog has `{name}` already. Pass replace=True.")
        self[name] = dataset

    def add_all(self, datasets: Mapping[str, Any], replace: bool = True) -> None:
        for name, dataset in datasets.items():
            self.add(name, dataset, replace)

    add_feed_dict = add_all

    def __iter__(self) -> Iterator[str]:
        return iter(self.list())

    def __contains__(self, name: object) -> bool:
        with self._lookup() as lookup:
            return name in lookup.makers or name in lookup.workspace.catalog

    def __repr__(self) -> str:
        return f"<Catalog of {self.context.root}>"


def _is_a_parameter(name: str) -> DatasetError:
    return DatasetError(f"`{name}` is a parameter. Edit it in %%params or conf/, or pass params= to run.")


def _unversioned(name: str) -> DatasetError:
    return DatasetError(f"`{name}` has no versions. Add it to the catalog with `versioned: true`.")


def _not_made(name: str, node: Node) -> DatasetError:
    return DatasetError(
        f"Nothing is stored for `{name}` yet. context.compute({name!r}) runs `{node.name}` and returns it."
    )


def _stored(workspace: Workspace, node: Node, name: str, record: Record | None) -> Any:
    if record is None or name not in record.outputs:
        raise _not_made(name, node)
    again = f"context.compute({name!r}) makes it again."
    if not record.outputs[name].checksum:
        raise DatasetError(f"`{name}` could not be stored, so it lived only for its run. {again}")
    with closing(workspace.open_store()) as store:
        try:
            store.values.has(record.outputs[name])
            return store.values.get(record.outputs[name], workspace.home(node))
        except Unreadable as error:
            raise DatasetError(f"The stored `{name}` {error}. {again}") from None

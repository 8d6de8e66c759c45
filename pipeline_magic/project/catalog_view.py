"""`context.catalog`: whatever is stored under a name, in the catalog or as a node's output."""

import builtins
import copy
import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from pipeline_magic.catalog import AbstractDataset, DataCatalog, MemoryDataset
from pipeline_magic.catalog.base import DatasetAlreadyExistsError
from pipeline_magic.catalog.custom import LambdaDataset
from pipeline_magic.catalog.data_catalog import as_dataset
from pipeline_magic.errors import DatasetError, DefinitionError
from pipeline_magic.graph import Node, is_parameter
from pipeline_magic.project.request import Request
lazy from pipeline_magic.project.context import Context
lazy from pipeline_magic.project.lookup import Lookup, unversioned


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


class CatalogView:
    """Loads and saves datasets by name. It never runs a node: `context.compute` does that."""

    hidden_from_nodes = True

    def __init__(self, context: Context, request: Request | None = None) -> None:
        """`request` may name notebooks and an environment."""
        self.context = context
        self._request = request or Request()

    @contextmanager
    def _lookup(self, offline: bool = False) -> Iterator[Lookup]:
        with self.context.snapshot(self._request) as now:
            yield Lookup(now, self.context.workspace(now, offline))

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
                raise unversioned(name)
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
        return self[name] if name in self else None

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

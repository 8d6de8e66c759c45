"""Everything around the nodes that a run needs."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from pipeline_magic.catalog import DataCatalog, MemoryDataset
from pipeline_magic.engine.figures import Screen
from pipeline_magic.engine.hooks import Hooks
from pipeline_magic.fingerprint.pieces import Namespace
from pipeline_magic.fingerprint.setup import LiveNotebook
from pipeline_magic.graph import Node, is_parameter
from pipeline_magic.store.store import DEFAULT_SIZE_CAP, Store

_EXPORTED = re.compile(r"^\w+\.nodes\.")


@dataclass(frozen=True)
class Workspace:
    root: Path
    catalog: DataCatalog
    params: Mapping[str, Any] = field(default_factory=dict)
    size_cap: int = DEFAULT_SIZE_CAP
    notebook: LiveNotebook | None = None
    screen: Screen = field(default_factory=Screen)
    #: Outputs outside the catalog that `catalog.save` replaced by hand. Their nodes are stale.
    overwritten: dict[str, Any] = field(default_factory=dict)
    #: For looking only: remote datasets are not loaded to check them, and their nodes count as stale.
    offline: bool = False
    #: The working folder when the run was asked for.
    folder: str = field(default_factory=os.getcwd)
    hooks: Hooks = field(default_factory=Hooks)

    def open_store(self) -> Store:
        return Store(self.root, self.size_cap)

    def slot(self, node: Node) -> str:
        """Where a node's latest record is kept. A notebook and the module exported from it share theirs."""
        if node.origin:
            return f"{node.origin.notebook}:{node.name}"
        module = str(getattr(node.written_function, "__module__", ""))
        return f"{_EXPORTED.sub('', module)}:{node.name}"

    def home(self, node: Node) -> Namespace:
        if node.origin and self.notebook:
            return self.notebook.namespace
        return getattr(node.written_function, "__globals__", {})

    def folder_of(self, node: Node) -> str:
        """A notebook's relative paths start where its kernel is, and a module's at the root."""
        live = self.notebook and self.home(node) is self.notebook.namespace
        return self.folder if live else str(self.root)

    def is_catalogued(self, output: str) -> bool:
        """Whether a node's output goes to a dataset. A memory dataset's goes to the store, as others do."""
        return output in self.catalog and not isinstance(self.catalog[output], MemoryDataset)

    def parameter(self, name: str) -> Any:
        """Raises KeyError."""
        return self._params if name == "parameters" else _nested(self._params, name.removeprefix("params:"))

    @cached_property
    def _params(self) -> Mapping[str, Any]:
        """A catalog made in Python may hold parameters too, as Kedro's does. The configuration's win."""
        fed = {name: self.catalog.load(name) for name in self.catalog if is_parameter(name)}
        if not fed:
            return self.params
        whole = fed.pop("parameters", {})
        return {
            **whole,
            **{name.removeprefix("params:"): value for name, value in fed.items()},
            **self.params,
        }

    def provides(self, name: str) -> bool:
        if not is_parameter(name):
            return name in self.catalog
        return name == "parameters" or has_parameter(self._params, name.removeprefix("params:"))

    def names(self) -> list[str]:
        return [*self.catalog.list(), "parameters", *_parameter_names(self._params, "params:")]


def has_parameter(values: Mapping[Any, Any], path: str) -> bool:
    try:
        _nested(values, path)
    except KeyError:
        return False
    return True


def _nested(values: Any, path: str) -> Any:
    """A key may itself hold dots, or be a number."""
    if isinstance(values, Mapping):
        if path in values:
            return values[path]
        for key, value in values.items():
            if str(key) == path:
                return value
            if path.startswith(f"{key}."):
                try:
                    return _nested(value, path.removeprefix(f"{key}."))
                except KeyError:
                    continue
    raise KeyError(path)


def _parameter_names(values: Mapping[Any, Any], prefix: str) -> Iterator[str]:
    for key, value in values.items():
        yield f"{prefix}{key}"
        if isinstance(value, Mapping):
            yield from _parameter_names(value, f"{prefix}{key}.")

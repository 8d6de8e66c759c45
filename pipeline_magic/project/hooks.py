"""Finding a project's hooks, and what they are shown of the project."""

import copy
import importlib
import re
from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from pipeline_magic.catalog import DataCatalog, MemoryDataset
from pipeline_magic.catalog.custom import LambdaDataset
from pipeline_magic.engine.hooks import Hooks
from pipeline_magic.engine.workspace import Workspace
from pipeline_magic.errors import DatasetError
from pipeline_magic.graph import Node, is_parameter
from pipeline_magic.project.config import Config
from pipeline_magic.project.layout import Layout
from pipeline_magic.project.request import Request


def project_plugins(layout: Layout) -> list[object]:
    """`HOOKS` in `settings.py`, or else whatever `hooks.py` defines."""
    settings = _globals(layout, "settings", b"HOOKS")
    if "HOOKS" in settings:
        return list(settings["HOOKS"]) if isinstance(settings["HOOKS"], list | tuple) else [settings["HOOKS"]]
    found = _globals(layout, "hooks", b"hook_impl").values()
    kinds = [kind for kind in found if isinstance(kind, type) and _implements_hooks(kind)]
    made = {type(each): each for each in found if _implements_hooks(type(each))}
    # A class stands for itself unless it has an instance or a subclass there.
    alone = [kind for kind in kinds if not any(kind in other.__mro__[1:] for other in [*kinds, *made])]
    return [*made.values(), *(kind() for kind in alone if kind not in made)]


def _globals(layout: Layout, module: str, mark: bytes) -> dict[str, Any]:
    """Kedro's template has `HOOKS` in a comment, beside imports that need Kedro."""
    file = layout.code / f"{module}.py"
    if not (file.is_file() and re.search(rb"^[^#\n]*\b%s\b" % mark, file.read_bytes(), re.MULTILINE)):
        return {}
    return vars(importlib.import_module(f"{layout.package}.{module}"))


def _implements_hooks(kind: type) -> bool:
    return any(hasattr(member, "kedro_impl") for base in kind.__mro__ for member in vars(base).values())


class CatalogWithParameters:
    """A run's catalog as hooks see it. Like Kedro's, it holds `parameters` and each `params:a.b`."""

    def __init__(self, catalog: DataCatalog, parameters: Mapping[str, Any]) -> None:
        self._catalog = catalog
        self._parameters = DataCatalog({name: MemoryDataset(value) for name, value in parameters.items()})

    def _holder(self, name: str) -> DataCatalog:
        return self._parameters if is_parameter(name) else self._catalog

    def __getattr__(self, method: str) -> Any:
        if method in ("load", "save", "exists", "get", "add", "release"):
            return lambda name, *args, **options: getattr(self._holder(name), method)(name, *args, **options)
        return getattr(object.__getattribute__(self, "_catalog"), method)

    def __getitem__(self, name: str) -> Any:
        return self._holder(name)[name]

    def __setitem__(self, name: str, dataset: Any) -> None:
        self._holder(name)[name] = dataset

    def __contains__(self, name: str) -> bool:
        return name in self._holder(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def keys(self) -> list[str]:
        return [*self._catalog, *self._parameters]

    def add_all(self, datasets: Mapping[str, Any], replace: bool = False) -> None:
        for name, dataset in datasets.items():
            self.add(name, dataset, replace)

    add_feed_dict = add_all


@dataclass(frozen=True)
class HookedWorkspace(Workspace):
    """Parameters are read from the catalog that hooks see, where a hook may have set them."""

    def __post_init__(self) -> None:
        self.hooks.dataset_of = self._dataset

    def _dataset(self, maker: Node, name: str) -> object:
        def load() -> Any:
            with closing(self.open_store()) as store:
                record = store.latest(self.slot(maker))
                if not (record and record.outputs[name].checksum):
                    raise DatasetError(f"`{name}` could not be stored. Take it in after_node_run.")
                return store.values.get(record.outputs[name], self.home(maker))

        return self.hooks.shared["catalog"][name] if self.is_catalogued(name) else LambdaDataset(load, None)

    def _holds(self, name: str) -> bool:
        # `in` would match a pattern too.
        return is_parameter(name) and name in self.hooks.shared["catalog"].keys()  # noqa: SIM118

    def parameter(self, name: str) -> Any:
        return self.hooks.shared["catalog"][name].load() if self._holds(name) else super().parameter(name)

    def provides(self, name: str) -> bool:
        return self._holds(name) or super().provides(name)


def announce(hooks: Hooks, context: object, config: Config, request: Request) -> None:
    """Tell a run's hooks of its context and catalog."""
    # Copies, since the configuration's values are shared with the parser's cache.
    params = copy.deepcopy(config.params)
    fed = {"parameters": params, **dict(_by_path(params, "params:"))}
    hooks.shared["catalog"] = CatalogWithParameters(config.catalog, fed)
    hooks.call("after_context_created", context=context)
    if hooks.implementations("after_catalog_created"):
        hooks.call(
            "after_catalog_created",
            conf_catalog=copy.deepcopy(config.values("catalog")),
            conf_creds=copy.deepcopy(config.values("credentials")),
            parameters=fed,
            feed_dict=fed,
            save_version=None,
            load_versions=dict(request.load_versions),
        )


def _by_path(values: Mapping[Any, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        yield f"{prefix}{key}", value
        if isinstance(value, Mapping):
            yield from _by_path(value, f"{prefix}{key}.")

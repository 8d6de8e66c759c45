"""Kedro's settings, configuration, catalog, hooks and pipelines, loaded afresh for each snapshot.

This does what `KedroSession` does before a run. A session itself would register the telemetry plugin.
"""

import logging
import os
import re
import sys
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any
lazy from importlib.metadata import entry_points

lazy from omegaconf import OmegaConf

from pipeline_magic.catalog import DataCatalog
from pipeline_magic.errors import DefinitionError
from pipeline_magic.project import modules, registry
from pipeline_magic.project.config import Config, ConfigText
from pipeline_magic.project.from_kedro import needs_kedro
from pipeline_magic.project.layout import Layout
from pipeline_magic.project.nested import overridden
lazy from pipeline_magic.project.from_kedro.cells import lay_over
lazy from pipeline_magic.project.from_kedro.datasets import Datasets
lazy from pipeline_magic.project.from_kedro.hooks import KedroHooks

_TELEMETRY = "kedro_telemetry"
_LOGGING = "KEDRO_LOGGING_CONFIG"


class KedroConfig(Config):
    """Which names the files define is still read from their text, so registering a cell loads nothing."""

    def __init__(
        self,
        layout: Layout,
        env: str | None = None,
        cells: Sequence[ConfigText] = (),
        notebooks: Collection[str] = (),
        overrides: Mapping[str, Any] | None = None,
    ) -> None:
        self.layout, self.env = layout, env or os.environ.get("KEDRO_ENV")
        # With CONF_SOURCE, the environment is elsewhere. Kedro says so if it is missing.
        is_here = (layout.root / "conf" / str(self.env)).is_dir()
        super().__init__(layout, self.env if is_here else "local", cells, notebooks, overrides)
        self._laid_over = (cells, notebooks)
        self._runtime_params = overridden({}, overrides or {})
        #: Hooks beside the project's own, and the versions that they are told of.
        self.plugins: Sequence[object] = ()
        self.load_versions: Mapping[str, str] = {}
        #: What Kedro only warns of, such as a pipeline that it left out.
        self.warnings: list[str] = []

    @cached_property
    def _project(self) -> Any:
        """The module `kedro.framework.project`, set to this project as it is on disk now."""
        _require_kedro(self.layout)
        project = _imported_quietly()
        # OmegaConf's warning to Kedro, about which its user can do nothing.
        warnings.filterwarnings("ignore", "register_new_resolver", module="kedro")
        logging.getLogger("kedro.validation.type_extractor").addFilter(_is_news)
        modules.activate(self.layout.root, [self.layout.src])
        modules.refresh()
        with _explained(self.layout):
            project.configure_project(self.layout.package)
            project.validate_settings()
        return project

    @cached_property
    def registered(self) -> dict[str, Any]:
        """Kedro's pipelines by name."""
        project = self._project
        with _explained(self.layout), warnings.catch_warnings(record=True) as caught:
            warnings.filterwarnings("always", message="(?s).*find_pipelines")
            found = dict(project.pipelines)
        self.warnings += [str(each.message) for each in caught if "find_pipelines" in str(each.message)]
        return found

    @cached_property
    def _manager(self) -> Any:
        settings = self._project.settings

        from kedro.framework.hooks.manager import _create_hook_manager, _register_hooks

        with _explained(self.layout):
            disabled = {_TELEMETRY, *map(_normalised, settings.DISABLE_HOOKS_FOR_PLUGINS)}
            installed = [
                entry.load()
                for entry in entry_points(group="kedro.hooks")
                if not (entry.dist and _normalised(entry.dist.name) in disabled)
            ]
            hooks = [*settings.HOOKS, *installed, *self.plugins]
            manager = _create_hook_manager()
            _register_hooks(manager, [each for each in hooks if not _is_telemetry(each)])
        return manager

    @cached_property
    def _context(self) -> Any:

        settings, manager, root = self._project.settings, self._manager, self.layout.root
        self.registered  # noqa: B018 (Kedro reads them to check parameters, and would not say what it left out)
        with _explained(self.layout):
            # Kedro keeps the first resolver of a name for the life of the process.
            for name in settings.CONFIG_LOADER_ARGS.get("custom_resolvers") or ():
                OmegaConf.clear_resolver(name)
            source = root / settings.CONF_SOURCE
            shared = {"env": self.env, "runtime_params": self._runtime_params}
            loader = settings.CONFIG_LOADER_CLASS(
                conf_source=str(source), **shared, **settings.CONFIG_LOADER_ARGS
            )
            _order_files(loader)
            lay_over(loader, self.layout, *self._laid_over)
            context = settings.CONTEXT_CLASS(
                package_name=self.layout.package,
                project_path=root,
                config_loader=loader,
                hook_manager=manager,
                **shared,
            )
            manager.hook.after_context_created(context=context)
        files = [*source.rglob("*.*"), *self.layout.code.rglob("*.py")] if self._runtime_params else []
        self.reads_overrides |= any(
            b"runtime_params" in each.read_bytes() for each in files if each.is_file()
        )
        return context

    @cached_property
    def _datasets(self) -> Datasets:
        context, kind = self._context, self._project.settings.DATA_CATALOG_CLASS
        with _explained(self.layout):
            return Datasets(context._get_catalog(kind, load_versions=dict(self.load_versions)))

    @cached_property
    def catalog(self) -> DataCatalog:
        return DataCatalog.over(self._datasets, self.layout.root)

    @cached_property
    def params(self) -> dict[str, Any]:
        return dict(self._datasets.catalog["parameters"].load())

    @cached_property
    def hooks(self) -> KedroHooks:
        return KedroHooks(self._manager, self._datasets, self.catalog)


def config_type(layout: Layout) -> type[Config]:
    return KedroConfig if needs_kedro(layout) else Config


def _require_kedro(layout: Layout) -> None:
    other = "or change the project's `kedro` imports to `pipeline_magic`."
    if not layout.is_for_kedro:
        raise DefinitionError(
            "This project imports Kedro, but `kedro_init_version` in its pyproject.toml is not 1.x. "
            f"Only a project of Kedro 1 runs as it is. Upgrade it, {other}"
        )
    if not find_spec("kedro"):
        raise DefinitionError(
            "This project imports Kedro, which needs the `kedro` extra. "
            f"Run `pip install 'pipeline-magic[kedro]'`, {other}"
        )


def _order_files(loader: Any) -> None:
    """Kedro merges a folder's files in the order of a set, so `parameters` would differ in each process."""
    check = getattr(loader, "_check_duplicates", None)

    def in_order(kind: str, by_file: dict[Path, Any]) -> None:
        for file in sorted(by_file):
            by_file[file] = by_file.pop(file)
        check(kind, by_file)  # type: ignore[misc]

    if check:
        loader._check_duplicates = in_order


def _imported_quietly() -> Any:
    """Left alone, the import replaces the process's logging handlers and tracebacks."""
    name, before = "kedro.framework.project", os.environ.get(_LOGGING)
    if name in sys.modules:
        return sys.modules[name]
    os.environ[_LOGGING] = str(Path(__file__).with_name("logging.yml"))
    try:
        return import_module(name)
    finally:
        del os.environ[_LOGGING]
        if before is not None:
            os.environ[_LOGGING] = before


_said: set[str] = set()


def _is_news(record: logging.LogRecord) -> bool:
    """Kedro warns of a node's type hints each time it loads the project, which here is at every call."""
    text = re.sub(r"0x\w+", "", record.getMessage())
    is_new = text not in _said
    _said.add(text)
    return is_new


def _normalised(distribution: str) -> str:
    return re.sub(r"[-_.]+", "_", distribution).lower()


def _is_telemetry(hook: object) -> bool:
    return any(kind.__module__.partition(".")[0] == _TELEMETRY for kind in type(hook).__mro__)


@contextmanager
def _explained(layout: Layout) -> Iterator[None]:
    try:
        with registry.importing(layout), registry.finding(layout):
            yield
    except DefinitionError:
        raise
    except Exception as error:
        raise DefinitionError(f"Kedro cannot load this project: {type(error).__name__}: {error}") from None

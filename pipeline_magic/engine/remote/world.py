"""The user's modules, notebook and setup, rebuilt in a worker for one run. Libraries stay imported."""

import ast
import importlib
import importlib.util
import io
import os
import pickle
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, chdir, contextmanager, redirect_stderr, redirect_stdout
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any
lazy import builtins

lazy from IPython.core.interactiveshell import InteractiveShell
lazy from traitlets.config import Config

from pipeline_magic.engine.figures import Keep, Screen, recording_displays
from pipeline_magic.engine.remote.packing import MAIN, ModuleText, Preparation, show_as, unpack
from pipeline_magic.engine.settings import own_settings
from pipeline_magic.fingerprint import habits, workers
from pipeline_magic.fingerprint.ownership import is_user_file
from pipeline_magic.fingerprint.setup import LiveNotebook

_WITH_SETTINGS = {"matplotlib", "numpy", "pandas", "sklearn"}


class Console(io.TextIOBase):
    """It lasts as long as the process, since logging handlers hold on to it."""

    encoding = "utf-8"
    send: Callable[[tuple[str, Any]], None] | None = None

    def __init__(self, kind: str, descriptor: int) -> None:
        self._kind, self._descriptor = kind, descriptor

    def write(self, text: str) -> int:
        if Console.send:
            Console.send((self._kind, text))
        return len(text)

    def fileno(self) -> int:
        return self._descriptor


_OUT, _ERRORS = Console("stdout", 1), Console("stderr", 2)


class _Screen(Screen):
    def __init__(self, shell: Any) -> None:
        self._shell = shell

    @contextmanager
    def recording(self, keep: Keep) -> Iterator[None]:
        with ExitStack() as stack:
            if self._shell:
                stack.enter_context(recording_displays(self._shell, _both(keep), show=False))
            yield

    def figure(self, figure: Any, keep: Keep) -> None:
        super().figure(figure, _both(keep))


def _both(keep: Keep) -> Keep:
    def keep_and_send(item: tuple[str, Any]) -> None:
        keep(item)
        if Console.send:
            Console.send(item)

    return keep_and_send


class _Importer:
    def __init__(self, modules: Mapping[str, ModuleText]) -> None:
        self._modules = modules

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if (module := self._modules.get(name)) is None:
            return None
        spec = ModuleSpec(name, self, origin=module.file)  # type: ignore[arg-type]
        spec.has_location, spec.submodule_search_locations = bool(module.file), module.folders
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        file, text, _ = self._modules[module.__name__]
        if file:
            show_as(
                file, text.splitlines(keepends=True) if "\f" not in text else io.StringIO(text).readlines()
            )
            exec(compile(text, file, "exec", dont_inherit=True), vars(module))


class World:
    def __init__(self, run: str, packed: bytes) -> None:
        self.run = run
        self._preparation: Preparation = pickle.loads(packed)
        self._main = ModuleType(MAIN)
        self.notebook = LiveNotebook(vars(self._main)) if self._preparation.in_notebook else None
        self.screen = Screen()
        self._settings: ExitStack | None = None
        self._imported: set[str] = set()

    @contextmanager
    def entered(self, variables: Mapping[str, str]) -> Iterator[None]:
        """A cluster's worker has other work too, so it gets its own state back after each node."""
        preparation, importer = self._preparation, _Importer(self._preparation.modules)
        main, path, environment = sys.modules[MAIN], list(sys.path), dict(os.environ)
        known = set(sys.modules)
        os.environ.update(variables)
        sys.path[:] = dict.fromkeys([*filter(_is_users, preparation.path), *path])
        sys.meta_path.insert(0, importer)
        try:
            with chdir(preparation.folder), redirect_stdout(_OUT), redirect_stderr(_ERRORS):
                sys.modules[MAIN] = self._main
                if self._settings is None:
                    self._prepare()
                yield
        finally:
            self._imported |= sys.modules.keys() - known
            sys.meta_path.remove(importer)
            sys.modules[MAIN], sys.path[:] = main, path
            for name in os.environ.keys() - environment.keys():
                del os.environ[name]
            os.environ.update(environment)

    def _prepare(self) -> None:
        preparation, namespace = self._preparation, vars(self._main)
        for name in preparation.modules:
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        for name in sorted(preparation.packages & _WITH_SETTINGS):
            importlib.import_module(name)
        self._settings = ExitStack()
        self._settings.enter_context(own_settings({habits.SEEDS, habits.DRAWS, habits.SETS_OPTIONS}))
        self.screen = _Screen(_shell() if preparation.in_notebook else None)
        sys.modules[MAIN] = self._main
        _execute(preparation.imports, namespace)
        namespace.update(unpack(preparation.names))
        _execute(preparation.setup, namespace)

    def close(self) -> None:
        if self._settings:
            self._settings.close()
        for name in self._imported | self._preparation.modules.keys():
            file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__") or ""
            if name in self._preparation.modules or (file.endswith(".py") and is_user_file(file)):
                sys.modules.pop(name, None)
        workers.retire_warm_workers()


def _is_users(folder: str) -> bool:
    return is_user_file(folder + os.sep) and not folder.endswith(".zip")


def _execute(statements: list[ast.stmt], namespace: dict[str, Any]) -> None:
    for statement in statements:
        exec(compile(ast.Module([statement], []), "<setup>", "exec", dont_inherit=True), namespace)


def _shell() -> Any:
    """For `display`, and for magics inside a cell."""
    shell = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    vars(builtins).setdefault("get_ipython", shell.get_ipython)
    return shell

"""The user's code as bytes: modules as their text, and a notebook's objects as they stand."""

import ast
import functools
import importlib
import io
import linecache
import marshal
import pickle
import sys
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from types import CodeType, FunctionType, ModuleType
from typing import Any, ForwardRef, NamedTuple, TypeAliasType

import cloudpickle

from pipeline_magic.engine.remote.messages import Unfit
from pipeline_magic.fingerprint import seeds
from pipeline_magic.fingerprint.code import resolve
from pipeline_magic.fingerprint.deferred import hints_of
from pipeline_magic.fingerprint.ownership import is_user_module
from pipeline_magic.fingerprint.pieces import Namespace
from pipeline_magic.fingerprint.setup import LiveNotebook, setup_statements

MAIN = "__main__"
_CACHED = type(functools.cache(print))


class ModuleText(NamedTuple):
    #: None for a package that is only a folder.
    file: str | None
    text: str
    #: None unless it is a package.
    folders: list[str] | None


@dataclass(frozen=True)
class Preparation:
    """What a worker does once in each run."""

    modules: dict[str, ModuleText]
    path: list[str]
    folder: str
    #: The libraries that the run's nodes reach.
    packages: frozenset[str]
    in_notebook: bool
    imports: list[ast.stmt]
    setup: list[ast.stmt]
    #: The globals that `setup` uses, packed.
    names: bytes


def user_modules() -> dict[str, ModuleText]:
    found = {}
    for name, module in list(sys.modules.items()):
        if not is_user_module(module) or (spec := vars(module).get("__spec__")) is None or spec.name != name:
            continue
        file, folders = vars(module).get("__file__"), vars(module).get("__path__")
        if file or folders is not None:
            linecache.checkcache(file or "")
            text = "".join(linecache.getlines(file)) if file else ""
            found[name] = ModuleText(file, text, None if folders is None else list(folders))
    return found


def statements_of(main: Namespace, notebook: LiveNotebook | None) -> tuple[list[ast.stmt], list[ast.stmt]]:
    """The imports and the setup of a notebook or a script."""
    if notebook is None:
        return [], setup_statements(main, None)
    imports: list[ast.stmt] = [s for s in notebook.exported if isinstance(s, ast.Import | ast.ImportFrom)]
    return imports, [*notebook.untagged, *setup_statements(main, notebook)]


class Packer:
    def __init__(self, main: Namespace, modules: Mapping[str, ModuleText]) -> None:
        self.main = main
        self._modules = modules
        self._names = {id(vars(sys.modules[name])): name for name in modules} | {id(main): MAIN}

    def name_of(self, namespace: Namespace) -> str | None:
        return self._names.get(id(namespace))

    def pack(self, whole: Any, parts: Iterable[tuple[str, Any]]) -> bytes:
        """Raises Unfit, with the label of the first of `parts` that cannot be pickled."""
        try:
            return self._dumps(whole)
        except Exception as error:
            label = next((label for label, part in parts if not self._pickles(part)), "its code")
            raise Unfit(f"{label} cannot be pickled ({error})") from None

    def _pickles(self, value: Any) -> bool:
        with suppress(Exception):
            return bool(self._dumps(value))
        return False

    def _dumps(self, value: Any) -> bytes:
        file = io.BytesIO()
        pickler = _Pickler(file, self._modules)
        # cloudpickle would give functions a private copy of their globals.
        pickler.globals_ref.update({key: _Globals(name) for key, name in self._names.items()})
        pickler.dump(value)
        pickle.dump(pickler.lines, file)
        return file.getvalue()


class _Globals(dict[str, Any]):
    def __init__(self, module: str) -> None:
        self._module = module

    def __reduce__(self) -> tuple[Any, ...]:
        return globals_of, (self._module,)


def globals_of(module: str) -> Namespace:
    return vars(importlib.import_module(module))


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, modules: Mapping[str, ModuleText]) -> None:
        super().__init__(file, protocol=5)
        self._modules = modules
        #: The text of the cells, for tracebacks and fingerprints.
        self.lines: dict[str, list[str]] = {}

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, CodeType):
            self.lines[value.co_filename] = linecache.getlines(value.co_filename)
            return marshal.loads, (marshal.dumps(value),)  # cloudpickle drops the file's name
        if isinstance(value, ModuleType) and value.__name__ in self._modules:
            return importlib.import_module, (value.__name__,)
        if isinstance(value, type | FunctionType) and value.__module__ in self._modules:
            with suppress(LookupError):
                if resolve(value.__module__, value.__qualname__) is value:
                    return resolve, (value.__module__, value.__qualname__)
        elif type(value) is _CACHED and value.__module__ == MAIN:
            return _cached, (value.__wrapped__, value.cache_parameters())
        elif library := seeds.library_of(value):
            return seeds.global_generator, (library,)
        elif type(value) is ForwardRef:
            return ForwardRef, (value.__forward_arg__,)  # without all of its module
        elif type(value) is TypeAliasType and value.__module__ == MAIN:
            return _alias, (value.__name__, value.__value__, value.__type_params__)
        elif type(value) is sentinel and value.__module__ == MAIN:
            return _sentinel, (value.__name__,)
        return self._with_hints(value)

    def _with_hints(self, value: Any) -> Any:
        """cloudpickle fails at a function's hint that names something undefined, and drops a class's."""
        try:
            reduced = super().reducer_override(value)
        except NameError:
            value.__annotations__ = hints_of(value)
            return super().reducer_override(value)
        if isinstance(value, type) and reduced is not NotImplemented and "__annotate_func__" in vars(value):
            members, _ = reduced[2]
            members["__annotations__"] = hints_of(value)
        return reduced


def _alias(name: str, value: Any, parameters: Any) -> Any:
    make: Any = TypeAliasType
    return make(name, value, type_params=parameters)


@functools.cache
def _sentinel(name: str) -> Any:
    made = sentinel(name)
    made.__module__ = MAIN
    return made


def _cached(function: FunctionType, options: dict[str, Any]) -> Any:
    return functools.lru_cache(**options)(function)


def unpack(packed: bytes) -> Any:
    file = io.BytesIO(packed)
    value = pickle.load(file)
    for name, lines in pickle.load(file).items():
        show_as(name, lines)
    return value


def show_as(file: str, lines: list[str]) -> None:
    linecache.cache[file] = (sum(map(len, lines)), None, lines, file)

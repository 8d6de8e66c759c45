"""Whose code is it? The user's is fingerprinted; a library's is known by its version."""

import importlib.util
import os
import sys
from functools import cache
from types import ModuleType
from typing import Any

lazy import psutil

STDLIB = os.path.dirname(os.__file__) + os.sep
OURS = os.path.dirname(os.path.dirname(os.path.abspath(__file__))) + os.sep
_INSTALLED = (f"{os.sep}site-packages{os.sep}", f"{os.sep}dist-packages{os.sep}")
_EXTENSIONS = (".so", ".pyd")
# Flags of a class.
_IMMUTABLE = 1 << 8
_MADE_AT_RUN_TIME = 1 << 9


@cache
def is_installed(path: str) -> bool:
    return any(folder in path for folder in _INSTALLED) or path.startswith(OURS)


@cache
def is_stdlib(path: str) -> bool:
    return path.startswith(("<frozen ", STDLIB)) and not is_installed(path)


@cache
def is_user_file(path: str) -> bool:
    return not is_installed(path) and not is_stdlib(path)


def is_user_namespace(namespace: dict[str, Any]) -> bool:
    """Whether these globals are a notebook's, a script's, or a module's that is not installed."""
    if namespace.get("__name__") == "__main__":
        return True
    file = namespace.get("__file__")
    if isinstance(file, str):
        return is_user_file(file) and not file.endswith(_EXTENSIONS)
    if folders := list(namespace.get("__path__", ())):
        return all(is_user_file(folder + os.sep) for folder in folders)
    # With no file: built in, made by a library, or made by the user's `exec`.
    top = str(namespace.get("__name__", "")).partition(".")[0]
    if top in sys.stdlib_module_names or top.startswith("namedtuple_"):
        return False
    package = getattr(sys.modules.get(top), "__dict__", namespace)
    return package is namespace or "__file__" not in package or is_user_namespace(package)


def is_user_module(module: Any) -> bool:
    return isinstance(module, ModuleType) and is_user_namespace(vars(module))


def module_of(value: Any) -> str:
    if isinstance(value, ModuleType):
        return value.__name__
    if isinstance(value, type) and value.__module__ == "builtins" and value.__flags__ & _MADE_AT_RUN_TIME:
        return _extension_with(value)
    return str(getattr(value, "__module__", None) or type(getattr(value, "__self__", value)).__module__)


@cache
def _extension_with(kind: type) -> str:
    """Classes written in Rust often say that they are built in."""
    for name, module in list(sys.modules.items()):
        held = vars(module) if isinstance(module, ModuleType) else {}
        if held.get(kind.__name__) is kind and str(held.get("__file__")).endswith(_EXTENSIONS):
            return name
    return "builtins"


def is_librarys(value: Any) -> bool:
    module = sys.modules.get(module_of(value))
    return module is not None and not is_user_module(module)


def is_sealed(kind: type) -> bool:
    """Whether it is immutable, as only a native class can be."""
    return bool(kind.__flags__ & _IMMUTABLE)


def is_user_class(kind: type) -> bool:
    name = kind.__module__
    if name in ("types", "abc") and getattr(sys.modules[name], kind.__name__, None) is not kind:
        # Classes made by a call, such as `make_dataclass`, name these modules.
        return not is_sealed(kind)
    module = sys.modules.get(name)
    return is_user_module(module) if module else str(name).partition(".")[0] not in sys.modules


def is_user_package(name: str) -> bool:
    """Tells without importing it. Raises ModuleNotFoundError."""
    if name in sys.modules:
        return is_user_module(sys.modules[name])
    spec = importlib.util.find_spec(name)
    if spec is None:
        raise ModuleNotFoundError(name)
    places = [spec.origin] if spec.has_location else [f"{p}/" for p in spec.submodule_search_locations or ()]
    return any(place and is_user_file(place) for place in places)


@cache
def process_start() -> float:

    return psutil.Process().create_time()

"""One named piece of the user's code or data: its digest, and the globals that it leads to."""

from __future__ import annotations

import builtins
import functools
import importlib
import importlib.util
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from types import BuiltinFunctionType, FunctionType, MethodType, ModuleType
from typing import Any, TypeAlias

from pipeline_magic.fingerprint import habits, natives, seeds
from pipeline_magic.fingerprint.functions import Facts, facts_of
from pipeline_magic.fingerprint.ownership import (
    is_user_class,
    is_user_module,
    is_user_namespace,
    is_user_package,
)
from pipeline_magic.fingerprint.values import ATOMS, Opaque, ValueHasher, is_importable
from pipeline_magic.source.scope import Chain, Import
from pipeline_magic.source.strings import marked_names

Namespace: TypeAlias = dict[str, Any]
Global: TypeAlias = tuple[Namespace, str]

# What Python records about where a class stands, and what it caches on one.
_CLASS_BOOKKEEPING = {
    *("__doc__", "__module__", "__dict__", "__weakref__", "__firstlineno__", "__static_attributes__"),
    *("__slotnames__", "_abc_impl", "_value2member_map_", "__signature__", "__annotate_func__"),
    *("__pydantic_core_schema__", "__pydantic_validator__", "__pydantic_serializer__"),
    *("__pydantic_parent_namespace__", "__pydantic_setattr_handlers__", "__annotations_cache__"),
}
_LOCATION = {"__name__", "__file__", "__doc__", "__package__", "__spec__", "__builtins__"}


@dataclass
class Piece:
    label: str = ""
    digest: str = ""
    #: The text of the functions in it, for showing what changed.
    sources: list[str] = field(default_factory=list)
    leads_to: list[Global] = field(default_factory=list)
    namespaces: list[Namespace] = field(default_factory=list)
    packages: set[str] = field(default_factory=set)
    habits: set[str] = field(default_factory=set)
    texts: list[str] = field(default_factory=list)
    #: Library functions that may open files from native code.
    readers: list[Global] = field(default_factory=list)
    generators: list[Any] = field(default_factory=list)
    #: Empties each `lru_cache` in it, and each private dict that was empty.
    cache_clearers: list[Callable[[], None]] = field(default_factory=list)
    empty_dicts: list[dict[Any, Any]] = field(default_factory=list)
    #: The type of the first thing in it that has no identity.
    opaque: str | None = None
    forbidden: bool = False
    mutable: bool = False
    assigns: list[Global] = field(default_factory=list)


class PieceHasher(ValueHasher):
    """Hashes the user's functions and classes by their code, and notes their globals without entering them."""

    def __init__(self) -> None:
        super().__init__()
        self.piece = Piece(packages=self.packages, texts=self.texts)

    def finish(self, label: str, value: Any) -> Piece:
        piece = self.piece
        try:
            piece.digest = self.digest(value)
        except (Opaque, RecursionError) as error:
            piece.opaque = str(error) if isinstance(error, Opaque) else type(value).__name__
        piece.label, piece.mutable = label, self.mutable
        return piece

    def code(self, value: Any) -> None:
        if isinstance(value, ModuleType):
            self._module(value, ())
        elif isinstance(value, type):
            if is_user_class(value):
                self._class(value)
            else:
                self.named(value.__module__, value.__qualname__)
        elif is_user_namespace(value.__globals__):
            self._function(value)
        else:
            self._library_function(value)

    def instance(self, value: Any) -> None:
        kind = type(value)
        if getattr(kind, "hidden_from_nodes", False):
            self.piece.forbidden = True
        elif str(kind.__module__).startswith(
            ("IPython.core.interactiveshell", "IPython.terminal", "ipykernel.z")
        ):
            raise Opaque(value)
        elif seeds.is_generator(value):
            self.write("generator", seeds.origin(value))
            self.piece.generators.append(value)
        elif isinstance(value, property):
            self.feed((value.fget, value.fset, value.fdel))
        elif isinstance(value, staticmethod | classmethod):
            self.feed((kind, value.__func__))
        elif isinstance(value, functools.cached_property | functools.singledispatchmethod):
            self.feed((kind, value.func, getattr(value, "dispatcher", None)))
        elif kind is MethodType:
            self.feed((value.__func__, value.__self__))
        elif callable(value) and "__wrapped__" in getattr(value, "__dict__", ()) and not is_user_class(kind):
            self._wrapper(value)
        else:
            if kind is BuiltinFunctionType and value.__name__ in habits.CLOCKS:
                self.piece.habits.add(habits.ASKS_THE_DATE)
            super().instance(value)

    def _wrapper(self, value: Any) -> None:
        """A library's decorator object. Beyond its settings, what it holds is its own machinery."""
        if hasattr(value, "cache_clear") and not _is_librarys(value.__wrapped__):
            self.piece.cache_clearers.append(value.cache_clear)
        settings = {k: v for k, v in vars(value).items() if k[0] != "_" and type(v) in (bool, int, str)}
        self.feed((type(value), value.__wrapped__, tuple(settings.items())))

    def _function(self, func: FunctionType) -> None:
        if not self.first_visit(func, mutable=False):
            return
        self.facts(facts_of(func.__code__), func.__globals__)
        self.write(func.__name__)
        for value in _held(func):
            if type(value) is dict and not value:
                self.piece.empty_dicts.append(value)
            self.feed(value)
        if func.__closure__:
            self.mutable = True  # through `nonlocal`

    def _library_function(self, func: FunctionType) -> None:
        if is_importable(func) and _is_librarys(func):
            self.named(func.__module__, func.__qualname__)
        elif self.first_visit(func, mutable=False):
            # Made by a library's decorator or factory, around things of the user's.
            self.named(func.__globals__.get("__name__"), func.__code__.co_qualname)
            for value in _held(func):
                self._leniently(value)

    def _leniently(self, value: Any) -> None:
        with suppress(Opaque):
            self.feed(value)

    def _class(self, kind: type) -> None:
        if not self.first_visit(kind, mutable=False):
            return
        self.write("class", kind.__name__)
        self.feed((kind.__bases__, type(kind)))
        for name, value in list(vars(kind).items()):
            if name not in _CLASS_BOOKKEEPING:
                self.write(name)
                machinery = name.startswith("_") and name.endswith("_") and type(value) is not FunctionType
                if machinery or type(value).__name__ in ("member_descriptor", "getset_descriptor"):
                    self._leniently(value)
                else:
                    self.feed(value)
        self.mutable = True

    def facts(self, facts: Facts, namespace: Namespace) -> None:
        piece = self.piece
        self.write(facts.digest)
        piece.sources.append(facts.text)
        piece.namespaces.append(namespace)
        piece.habits |= facts.habits
        piece.texts += facts.texts
        piece.assigns += [(namespace, name) for name in sorted(facts.assigns)]
        for chain in facts.chains:
            self._follow(namespace, chain)
        if habits.QUERIES in facts.habits:
            for name in sorted({name for text in facts.texts for name in marked_names(text)}):
                self._follow(namespace, (name,))
        for item in facts.imports:
            self._import(item, namespace)

    def _follow(self, namespace: Namespace, chain: Chain) -> None:
        name, rest = chain[0], chain[1:]
        value = namespace.get(name)
        if name in _LOCATION:
            return
        if name not in namespace or _is_ipythons(value):
            if hasattr(builtins, name):
                self.piece.habits.update(habits.of_library(("builtins", name)))
        elif isinstance(value, ModuleType):
            self._module(value, rest)
        else:
            self.piece.leads_to.append((namespace, name))
            if callable(value) and _is_librarys(value) and isinstance(real := _name_of(value), str):
                self._library((*_module_of(value).split("."), real, *rest))
                natives.note(self.piece, namespace, name, _module_of(value))

    def _module(self, module: ModuleType, chain: Chain) -> None:
        namespace = vars(module)
        if not is_user_module(module):
            self.named(module.__name__, "")
            self._library((*module.__name__.split("."), *chain))
            natives.note_chain(self.piece, module, chain)
            return
        self.piece.namespaces.append(namespace)
        if chain and (chain[0] in namespace or chain[0] in _LOCATION):
            self._follow(namespace, chain)
        elif self.first_visit(module, mutable=False):
            # Passed around whole, or asked for what it does not hold yet: any of it may be used.
            for name in sorted(namespace):
                if not name.startswith("__") or name == "__getattr__":
                    self._follow(namespace, (name,))

    def _library(self, chain: Chain) -> None:
        self.packages.add(chain[0])
        self.piece.habits.update(habits.of_library(chain))

    def _import(self, item: Import, namespace: Namespace) -> None:
        """An import inside a function. The user's modules are imported to be read; libraries are not."""
        up = item.chain.count("..")
        chain = item.chain[up:]
        try:
            name = importlib.util.resolve_name("." * item.level + item.module, namespace.get("__package__"))
            owner = name.rsplit(".", up)[0]
            if not is_user_package(name.partition(".")[0]):
                self._library((*owner.split("."), *chain))
                natives.note_import(self.piece, name, owner, chain)
                return
            module = importlib.import_module(name)
            if chain and hasattr(module, "__path__") and not up and not hasattr(module, chain[0]):
                importlib.import_module(f"{name}.{chain[0]}")
        except ImportError:
            self.write("not importable")
        except Exception as error:
            # The node meets the same error when it runs, and reports it with the user's lines.
            raise Opaque(error) from error
        else:
            self._module(sys.modules[owner], chain)


def _held(func: FunctionType) -> list[Any]:
    """Its defaults, closure and attributes."""
    values = [*(func.__defaults__ or ()), *(func.__kwdefaults__ or {}).items()]
    for cell in func.__closure__ or ():
        with suppress(ValueError):  # not assigned yet
            values.append(cell.cell_contents)
    return values + [value for name, value in vars(func).items() if name != "__signature__"]


def _name_of(value: Any) -> Any:
    return None if type(value) in ATOMS or is_user_class(type(value)) else getattr(value, "__name__", None)


def _module_of(value: Any) -> str:
    return str(getattr(value, "__module__", None) or type(getattr(value, "__self__", value)).__module__)


def _is_librarys(value: Any) -> bool:
    module = sys.modules.get(_module_of(value))
    return module is not None and not is_user_module(module)


def _is_ipythons(value: Any) -> bool:
    """A kernel has its own `open` and a built-in `display`; a module has Python's, and an import."""
    return type(value) is FunctionType and str(value.__globals__.get("__name__")).startswith("IPython.")

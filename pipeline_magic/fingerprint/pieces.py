"""One named piece of the user's code or data: its digest, and the globals that it leads to."""

from __future__ import annotations

import builtins
import enum
import functools
import importlib
import importlib.util
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from types import BuiltinFunctionType, DynamicClassAttribute, FunctionType, MethodType, ModuleType
from typing import Any, TypeAlias

from pipeline_magic.fingerprint import habits, natives, seeds
from pipeline_magic.fingerprint.functions import Facts, facts_of, held_by
from pipeline_magic.fingerprint.ownership import (
    is_librarys,
    is_user_class,
    is_user_module,
    is_user_namespace,
    is_user_package,
    module_of,
)
from pipeline_magic.fingerprint.values import ATOMS, Opaque, ValueHasher, is_importable
from pipeline_magic.source.scope import Chain, Import

Namespace: TypeAlias = dict[str, Any]
Global: TypeAlias = tuple[Namespace, str]
#: A name, with the id of the globals or the function that holds it.
Place: TypeAlias = tuple[int, str]

# What Python records about where a class stands, and what it caches on one.
_CLASS_BOOKKEEPING = {
    *("__doc__", "__module__", "__dict__", "__weakref__", "__firstlineno__", "__static_attributes__"),
    *("__slotnames__", "_abc_impl", "_value2member_map_", "__signature__", "__annotate_func__"),
    *("__pydantic_core_schema__", "__pydantic_validator__", "__pydantic_serializer__"),
    *("__pydantic_parent_namespace__", "__pydantic_setattr_handlers__", "__annotations_cache__"),
}
_SHELLS = ("IPython.core.interactiveshell", "IPython.terminal", "ipykernel.z")
_MEMO_NAME = re.compile(r"^_|cache|memo", re.IGNORECASE)
_LOCATION = {
    *("__name__", "__file__", "__doc__", "__package__", "__spec__", "__builtins__"),
    *("__loader__", "__cached__", "__path__", "__warningregistry__"),
}
# What libraries' decorators note for themselves: `singledispatch` the first two, and tenacity the last.
_DECORATOR_BOOKKEEPING = {"cache_token", "funcname", "statistics"}


@dataclass
class Piece:
    label: str = ""
    digest: str = ""
    #: The text of the functions in it, for showing what changed.
    sources: list[str] = field(default_factory=list)
    docstrings: list[str] = field(default_factory=list)
    leads_to: list[Global] = field(default_factory=list)
    namespaces: list[Namespace] = field(default_factory=list)
    packages: set[str] = field(default_factory=set)
    habits: set[str] = field(default_factory=set)
    texts: list[str] = field(default_factory=list)
    #: Library functions that may open files from native code.
    readers: list[Global] = field(default_factory=list)
    generators: list[Any] = field(default_factory=list)
    #: Empties each `lru_cache` in it.
    cache_clearers: list[Callable[[], None]] = field(default_factory=list)
    #: Each hand-written cache that was empty when the piece was hashed, with what empties it again.
    memos: dict[Place, Callable[[], None]] = field(default_factory=dict)
    #: The globals of its functions that evaluate queries, in which `@name` is a variable.
    query_scopes: list[Namespace] = field(default_factory=list)
    #: The type of the first thing in it that has no identity.
    opaque: str | None = None
    forbidden: bool = False
    mutable: bool = False
    assigns: list[Global] = field(default_factory=list)

    @property
    def memo_clearers(self) -> list[Callable[[], None]]:
        return list(self.memos.values())


class PieceHasher(ValueHasher):
    """Hashes the user's functions and classes by their code. Their globals are noted, not entered."""

    def __init__(self) -> None:
        super().__init__()
        self.piece = Piece(packages=self.packages, texts=self.texts)
        self._lenient = False

    def finish(self, label: str, value: Any) -> Piece:
        piece = self.piece
        try:
            piece.digest = self.digest(value)
        except Exception:  # too deep, or a proxy that raises at every look
            piece.opaque = type(value).__name__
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
        try:
            self._instance(value)
        except Opaque as error:
            self._doubt(str(error))

    def _doubt(self, kind: str) -> None:
        """What lies beside an opaque thing is still hashed, for setup, which no node runs again."""
        self.write("opaque", kind)
        if not self._lenient:
            self.piece.opaque = self.piece.opaque or kind

    def _leniently(self, value: Any) -> None:
        """For machinery, in which a lock or a descriptor is no reason to doubt what lies beside it."""
        before, self._lenient = self._lenient, True
        try:
            self.feed(value)
        finally:
            self._lenient = before

    def _instance(self, value: Any) -> None:
        kind = type(value)
        if getattr(kind, "hidden_from_nodes", False):
            self.piece.forbidden = True
        elif str(kind.__module__).startswith(_SHELLS) or _hides_a_function(value):
            raise Opaque(value)
        elif seeds.is_generator(value):
            self.write("generator", seeds.origin(value))
            self.piece.generators.append(value)
        elif isinstance(value, property | DynamicClassAttribute):
            self.feed((value.fget, value.fset, value.fdel))
        elif isinstance(value, functools.partial):
            self.feed((kind, value.func, value.args, value.keywords))
        elif isinstance(value, staticmethod | classmethod):
            self.feed((kind, value.__func__))
        elif isinstance(value, functools.cached_property | functools.singledispatchmethod):
            self.feed((kind, value.func, getattr(value, "dispatcher", None)))
        elif kind.__name__ == "Decorator" and kind.__module__.startswith("pydantic."):
            self.feed((value.func, value.info))  # it also holds its class's address
        elif kind is MethodType:
            self.feed((value.__func__, value.__self__))
        elif is_user_class(kind):
            self._users_instance(value)
        elif callable(value) and "__wrapped__" in getattr(value, "__dict__", ()):
            self._wrapper(value)
        else:
            if kind is BuiltinFunctionType and value.__name__ in habits.CLOCKS:
                self.piece.habits.add(habits.ASKS_THE_DATE)
            super().instance(value)

    def _users_instance(self, value: Any) -> None:
        kind, attributes = type(value), getattr(value, "__dict__", {})
        if "__wrapped__" in attributes:
            # A decorator's object copies the module and docstring of the function that it wraps.
            if self.first_visit(value):
                own = {k: v for k, v in attributes.items() if k not in functools.WRAPPER_ASSIGNMENTS}
                self.feed((kind, own))
            return
        is_new = not self.has_seen(value)
        super().instance(value)
        if is_new and _chooses_its_state(kind):
            self.first_visit(value)
            # A flag remembers its complement once it is asked for it.
            self._leniently((kind, {k: v for k, v in attributes.items() if k != "_inverted_"}))

    def singleton(self, value: Any, name: str) -> None:
        if is_librarys(value) or type(value) is BuiltinFunctionType:
            super().singleton(value, name)
        else:
            self.write("singleton", name)  # such as a TypeVar, which knows the module that it is in

    def _wrapper(self, value: Any) -> None:
        """A library's decorator object. Beyond its settings, what it holds is its own machinery."""
        if hasattr(value, "cache_clear") and not is_librarys(value.__wrapped__):
            self.piece.cache_clearers.append(value.cache_clear)
        if self.first_visit(value, mutable=False):
            self.feed((type(value), value.__wrapped__))
            self._leniently(tuple(item for item in vars(value).items() if _is_setting(*item)))

    def _function(self, func: FunctionType) -> None:
        if not self.first_visit(func, mutable=False):
            return
        code = func.__code__
        facts = facts_of(code)
        self.facts(facts, func.__globals__)
        self.write(func.__name__)
        self.piece.docstrings.append(str(func.__doc__))
        held = held_by(func)
        # What the user's own function holds is data, even inside a library's machinery.
        before, self._lenient = self._lenient, False
        try:
            for name, value in held:
                if name in facts.memos and type(value) is dict and not value:
                    self.piece.memos[id(func), name] = value.clear
                self.feed((name, value))
        finally:
            self._lenient = before
        for name in facts.memos.difference(code.co_varnames, code.co_freevars, code.co_cellvars):
            self._note_memo(func.__globals__, name)
        if func.__closure__:
            self.mutable = True  # through `nonlocal`

    def _note_memo(self, namespace: Namespace, name: str) -> None:
        if name in namespace and _MEMO_NAME.search(name):
            value = namespace[name]
            if value is None:
                self.piece.memos[id(namespace), name] = functools.partial(namespace.__setitem__, name, None)
            elif type(value) is dict and not value:
                self.piece.memos[id(namespace), name] = value.clear

    def _library_function(self, func: FunctionType) -> None:
        if is_importable(func) and is_librarys(func):
            self.named(func.__module__, func.__qualname__)
        elif self.first_visit(func, mutable=False):
            # Made by a library's decorator or factory, around things of the user's.
            self.named(func.__globals__.get("__name__"), func.__code__.co_qualname)
            self._leniently(tuple(item for item in held_by(func) if item[0] not in _DECORATOR_BOOKKEEPING))

    def _class(self, kind: type) -> None:
        if not self.first_visit(kind, mutable=False):
            return
        self.write("class", kind.__name__)
        self.piece.docstrings.append(str(kind.__doc__))
        self.feed((kind.__bases__, type(kind)))
        for name, value in _members(kind):
            machinery = name.startswith("_") and name.endswith("_") and type(value) is not FunctionType
            if machinery or type(value).__name__ in ("member_descriptor", "getset_descriptor"):
                self._leniently((name, value))
            else:
                self.feed((name, value))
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
            piece.query_scopes.append(namespace)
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
            if callable(value) and is_librarys(value) and isinstance(real := _name_of(value), str):
                self._library((*module_of(value).split("."), real, *rest))
                natives.note(self.piece, namespace, name, module_of(value))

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
        elif self.first_visit(module):
            # Passed around whole, or asked for what it does not hold yet: any of it may be used.
            for name in sorted(namespace):
                if name not in _LOCATION:
                    self._follow(namespace, (name,))
                    self.write(name)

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
            self._doubt(type(error).__name__)
        else:
            self._module(sys.modules[owner], chain)


def _members(kind: type) -> list[tuple[str, Any]]:
    """Data in its own order, which code may rely on, then methods by name."""
    members = {name: value for name, value in vars(kind).items() if name not in _CLASS_BOOKKEEPING}
    if not members.get("__annotations__"):
        members.pop("__annotations__", None)  # asking for them makes an empty dict
    if members.get("__init__") is object.__init__:
        del members["__init__"]  # put there when a class that implements a protocol is first called
    methods = (FunctionType, property, staticmethod, classmethod)
    return sorted(members.items(), key=lambda item: item[0] if isinstance(item[1], methods) else "")


def _chooses_its_state(kind: type) -> bool:
    """Whether pickle would leave out some of what an instance holds."""
    hooks = ("__getstate__", "__reduce__", "__reduce_ex__")
    return issubclass(kind, enum.Enum) or any(
        hook in vars(base) for base in filter(is_user_class, kind.__mro__) for hook in hooks
    )


def _is_setting(name: str, value: Any) -> bool:
    """Of a library's decorator object. joblib's notes when it was made."""
    if isinstance(value, functools.partial):
        return True
    if name.startswith("_") or name == "timestamp":
        return False
    items = value.values() if type(value) is dict else value if type(value) in (list, tuple, set) else [value]
    return all(type(item) in ATOMS or isinstance(item, type | FunctionType) for item in items)


def _hides_a_function(value: Any) -> bool:
    """A Polars expression keeps a Python function in native memory, and pickles only its name."""
    kind = type(value)
    return str(kind.__module__).startswith("polars.expr.") and "python_udf" in str(value)


def _name_of(value: Any) -> Any:
    return None if type(value) in ATOMS or is_user_class(type(value)) else getattr(value, "__name__", None)


def _is_ipythons(value: Any) -> bool:
    """A kernel has its own `open` and a built-in `display`; a module has Python's, and an import."""
    return type(value) is FunctionType and str(value.__globals__.get("__name__")).startswith("IPython.")

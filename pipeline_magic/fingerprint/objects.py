"""The user's functions, classes and instances, hashed by their code and by what they hold."""

import enum
import functools
import re
import sys
import typing
from contextlib import suppress
from types import BuiltinFunctionType, DynamicClassAttribute, FunctionType, MethodType, ModuleType
from typing import Any

from pipeline_magic.fingerprint import habits, memos, seeds
from pipeline_magic.fingerprint.deferred import global_of, hints_of
from pipeline_magic.fingerprint.functions import facts_of, held_by
from pipeline_magic.fingerprint.names import NameFollower
from pipeline_magic.fingerprint.ownership import is_librarys, is_user_class, is_user_module, is_user_namespace
from pipeline_magic.fingerprint.values import ATOMS, Opaque, is_importable

# What Python records about where a class stands, and what it caches on one.
_CLASS_BOOKKEEPING = {
    *("__doc__", "__module__", "__dict__", "__weakref__", "__firstlineno__", "__static_attributes__"),
    *("__slotnames__", "_abc_impl", "_value2member_map_", "__signature__", "__annotate_func__"),
    *("__pydantic_core_schema__", "__pydantic_validator__", "__pydantic_serializer__"),
    *("__pydantic_parent_namespace__", "__pydantic_setattr_handlers__", "__annotations_cache__"),
    *("__annotations__", "__annotate__"),
}
_DOTTED = re.compile(r"\w+(?:\.\w+)*")
_SHELLS = ("IPython.core.interactiveshell", "IPython.terminal", "ipykernel.z")
# What libraries' decorators note for themselves: `singledispatch` the first two, and tenacity the last.
_DECORATOR_BOOKKEEPING = {"cache_token", "funcname", "statistics"}


class PieceHasher(NameFollower):
    def __init__(self) -> None:
        super().__init__()
        #: By the class's id.
        self._lazy: dict[int, set[str]] = {}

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

    def _leniently(self, value: Any) -> None:
        """For machinery, in which a lock or a descriptor is no reason to doubt what lies beside it."""
        before, self._lenient = self._lenient, True
        try:
            self.feed(value)
        finally:
            self._lenient = before

    def _instance(self, value: Any) -> None:
        kind = type(value)
        self._note_memos(value, kind)
        if getattr(kind, "hidden_from_nodes", False):
            self.piece.forbidden = True
        elif str(kind.__module__).startswith(_SHELLS) or _hides_a_function(value):
            raise Opaque(value)
        elif seeds.is_generator(value):
            self.write("generator", seeds.origin(value))
            self.piece.generators += (value,)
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
        elif kind is typing.TypeAliasType:
            self._alias(value)
        elif kind is typing.ForwardRef:
            # It holds all of its module. In a class's machinery, the class's hints stand for it.
            self._doubt("hint given as text")
            self.write(value.__forward_arg__)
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

    def _note_memos(self, holder: Any, kind: type) -> None:
        if id(kind) not in self._lazy:
            self._lazy[id(kind)] = memos.lazy_attributes(kind)
        if names := self._lazy[id(kind)]:
            self.piece.memos.update(memos.of_attributes(holder, names))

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
        if hasattr(value, "cache_clear") and not (is_librarys(value) and is_importable(value)):
            self.piece.cache_clearers += (value.cache_clear,)
        if self.first_visit(value, mutable=False):
            self.feed((type(value), value.__wrapped__))
            self._leniently(tuple(item for item in vars(value).items() if _is_setting(*item)))

    def _function(self, func: FunctionType) -> None:
        if not self.first_visit(func, mutable=False):
            return
        code = func.__code__
        facts = facts_of(code)
        self.facts(facts, func.__globals__, code.co_varnames + code.co_cellvars + code.co_freevars)
        self.write(func.__name__)
        self.piece.docstrings.append(str(func.__doc__))
        # What the user's own function holds is data, even inside a library's machinery.
        before, self._lenient = self._lenient, False
        try:
            for item in held_by(func):
                self.feed(item)
        finally:
            self._lenient = before
        if facts.memos:
            self.piece.memos.update(memos.of_function(func, facts.memos))
        if func.__closure__:
            self.mutable = True  # through `nonlocal`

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
        self._note_memos(kind, kind)
        self._follow_annotations(kind)
        self.mutable = True

    def _follow_annotations(self, kind: type) -> None:
        """Libraries that build nested objects also look up what a hint names in text."""
        namespace = getattr(sys.modules.get(kind.__module__), "__dict__", {})
        hints = hints_of(kind)
        self._leniently(tuple(hints.items()))
        for dotted in _DOTTED.findall(" ".join(map(_quoted, hints.values()))):
            chain = tuple(dotted.split("."))
            found = global_of(namespace, chain[0])
            is_type = isinstance(found, type) and found is not kind and is_user_class(found)
            if is_type or isinstance(found, typing.TypeAliasType) or (is_user_module(found) and chain[1:]):
                self._follow(namespace, chain)

    def _alias(self, alias: typing.TypeAliasType) -> None:
        """It pickles as its name alone."""
        if self.first_visit(alias, mutable=False):
            self.write("alias", alias.__name__)
            with suppress(NameError):
                self._leniently(alias.__value__)


def _members(kind: type) -> list[tuple[str, Any]]:
    """Data in its own order, which code may rely on, then methods by name."""
    members = {name: value for name, value in vars(kind).items() if name not in _CLASS_BOOKKEEPING}
    if members.get("__init__") is object.__init__:
        del members["__init__"]  # put there when a class that implements a protocol is first called
    methods = (FunctionType, property, staticmethod, classmethod)
    return sorted(members.items(), key=lambda item: item[0] if isinstance(item[1], methods) else "")


def _quoted(hint: Any) -> str:
    """The parts of a type hint that are text, as in `list["Item"]`."""
    if isinstance(text := getattr(hint, "__forward_arg__", hint), str):
        return text
    return " ".join(map(_quoted, typing.get_args(hint)))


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

"""The identity of a value: its type and content, wherever and however it was built."""

import copyreg
import enum
import gc
import logging
import marshal
import os
import sys
import weakref
from collections.abc import Iterator, Sequence
from itertools import batched, chain
from pathlib import PurePath
from types import FunctionType, MappingProxyType, ModuleType
from typing import Any

from pipeline_magic.fingerprint import frames
from pipeline_magic.fingerprint.hashing import MARSHAL_VERSION, Hasher, digest_plain

ATOMS = frozenset({type(None), bool, int, float, complex, str, bytes})
_PLAIN = ATOMS | {list, tuple, dict}
_FEW = 200
_BATCH = 1000
_DEEPEST = 20
# Texts are kept since they may be paths.
_MOST_TEXTS = 2000
_LONG = 4000
_CACHES = (weakref.WeakKeyDictionary, weakref.WeakValueDictionary, weakref.WeakSet)
_REPORTERS = ("loguru.", "structlog.", "rich.console")


class Opaque(Exception):
    """The value has no identity that can be compared: a connection, a lock, a lazy plan."""

    def __init__(self, value: Any) -> None:
        super().__init__(type(value).__name__)


class TooLarge(Exception):
    """The value has more objects than are worth walking."""


class ValueHasher:
    """Walks a value as pickle would, but in an order that depends on content alone.

    Functions, classes and modules go to `code`, which knows them only by name; subclasses say more.
    """

    def __init__(self, budget: float = float("inf")) -> None:
        self._hasher = Hasher()
        # The object is held too, so that its id is not given to another.
        self._seen: dict[int, tuple[int, Any]] = {}
        self._budget = budget
        #: Top-level modules of the types met.
        self.packages: set[str] = set()
        #: Short texts met, which may be paths.
        self.texts: list[str] = []
        #: Whether anything met can change in place.
        self.mutable = False

    def digest(self, value: Any) -> str:
        self.feed(value)
        return self._hasher.hexdigest()

    def write(self, *plain: Any) -> None:
        self._hasher.update(marshal.dumps(plain, MARSHAL_VERSION))

    def feed(self, value: Any) -> None:
        kind = type(value)
        if kind in ATOMS:
            self._atoms("atom", (value,))
            return
        self._budget -= 1
        if self._budget < 0:
            raise TooLarge
        if kind is tuple:
            self._items("tuple", value)
        elif kind in (set, frozenset):
            self._set(value)
        elif isinstance(value, type | ModuleType) or kind is FunctionType:
            self.code(value)
        elif kind is list:
            if self.first_visit(value):
                self._items("list", value)
        elif kind is dict or kind is MappingProxyType:
            if self.first_visit(value):
                self._items("keys", list(value))
                self._items("values", list(value.values()))
        else:
            self.instance(value)

    def first_visit(self, value: Any, mutable: bool = True) -> bool:
        """One list held twice differs from two equal lists, as soon as a node changes it."""
        self.mutable |= mutable
        if seen := self._seen.get(key := id(value)):
            self.write("again", seen[0])
            return False
        self._seen[key] = (len(self._seen), value)
        return True

    def has_seen(self, value: Any) -> bool:
        return id(value) in self._seen

    def _atoms(self, tag: str, values: Any) -> None:
        self.write(tag, values)
        if len(values) <= _FEW and len(self.texts) < _MOST_TEXTS:
            self.texts += [value for value in values if type(value) is str and len(value) < _LONG]

    def _items(self, tag: str, items: Any) -> None:
        if ATOMS.issuperset(map(type, items)):
            self._atoms(tag, items)
            return
        self.write(tag, len(items))
        for batch in batched(items, _BATCH, strict=False):
            if len(batch) <= _FEW or not self._in_bulk(batch):
                for item in batch:
                    self.feed(item)

    def _in_bulk(self, items: Sequence[Any]) -> bool:
        """Lists, tuples and dicts of atoms need no walk in Python, unless a list or dict is held twice."""
        level, changeable, texts = items, dict[int, Any](), list[str]()
        budget = self._budget
        for _ in range(_DEEPEST):
            kinds = set(map(type, level))
            if not kinds <= _PLAIN:
                return False
            if str in kinds and len(self.texts) < _MOST_TEXTS:
                texts += [each for each in level if type(each) is str and len(each) < _LONG]
            if kinds <= ATOMS:
                break
            inner = level if kinds.isdisjoint(ATOMS) else [each for each in level if type(each) not in ATOMS]
            if (budget := budget - len(inner)) < 0:
                raise TooLarge
            new = [each for each in inner if type(each) is not tuple] if tuple in kinds else inner
            expected = len(changeable) + len(new)
            changeable.update(zip(map(id, new), new, strict=True))
            if len(changeable) < expected:
                return False
            values = [each.values() for each in new if type(each) is dict] if dict in kinds else ()
            level = list(chain.from_iterable([*inner, *values]))
        else:
            return False
        if not self._seen.keys().isdisjoint(changeable):
            return False
        self._seen.update(zip(changeable, enumerate(changeable.values(), len(self._seen)), strict=True))
        self._budget, self.mutable = budget, self.mutable or bool(changeable)
        self.texts += list(dict.fromkeys(texts))[:_MOST_TEXTS]
        self.write("plain", items)
        return True

    def _set(self, items: Any) -> None:
        self.mutable |= type(items) is set
        outer, seen, digests = self._hasher, self._seen, []
        try:
            for item in items:
                if type(item) in ATOMS:
                    digests.append(digest_plain(item))
                else:
                    self._hasher, self._seen = Hasher(), dict(seen)
                    digests.append(self.digest(item))
        finally:
            self._hasher, self._seen = outer, seen
        self.write(type(items).__name__, sorted(digests))

    def code(self, value: Any) -> None:
        if isinstance(value, ModuleType):
            self.named(value.__name__, "")
        elif is_importable(value) or (isinstance(value, type) and "<" not in value.__qualname__):
            self.named(value.__module__, value.__qualname__)
        else:
            raise Opaque(value)

    def named(self, module: str | None, name: str) -> None:
        self.packages.add(str(module).partition(".")[0])
        self.write("named", module, name)

    def instance(self, value: Any) -> None:
        kind = type(value)
        if frames.is_lazy(kind):
            raise Opaque(value)
        if isinstance(value, PurePath):
            self._atoms("path", (str(value),))
        elif _is_ambient(value):
            self.write("ambient")
        elif isinstance(value, enum.Enum):
            self.feed((kind, value.name, value.value))
        elif kind.__name__ == "ufunc" and value.__name__.endswith("(vectorized)"):
            # What `np.frompyfunc` makes shows its function to the garbage collector alone.
            self.feed((value.nin, value.nout, *filter(callable, gc.get_referents(value))))
        elif (pieces := frames.pieces(value)) is not None:
            self.mutable = True
            self.named(kind.__module__.partition(".")[0], kind.__name__.removeprefix("Range"))
            self._pieces(value, pieces)
        else:
            self._reduced(value)

    def _pieces(self, value: Any, pieces: Iterator[Any]) -> None:
        try:
            for piece in pieces:
                if type(piece) is memoryview:
                    self._hasher.update(piece)
                else:
                    self.feed(piece)
        except (ValueError, TypeError, OverflowError, NotImplementedError) as error:
            raise Opaque(value) from error  # a column type that its library cannot convert

    def singleton(self, value: Any, name: str) -> None:
        """A value that pickles as its name."""
        self.named(getattr(value, "__module__", None) or type(value).__module__, name)

    def _reduced(self, value: Any) -> None:
        if self.has_seen(value):
            self.first_visit(value)
            return
        try:
            reducer = copyreg.dispatch_table.get(type(value))
            reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception as error:
            raise Opaque(value) from error
        if isinstance(reduced, str):
            self.singleton(value, reduced)
            return
        make, args, state, items, pairs = (*reduced, None, None, None)[:5]
        # What has no state, such as a date, is the same whether it is shared or not.
        if state is not None or items is not None or pairs is not None or hasattr(value, "__setitem__"):
            self.first_visit(value)
        if isinstance(value, set | frozenset):
            args = (frozenset(value),)
        self.feed((make, args, state, items and list(items), pairs and list(pairs)))


def _is_ambient(value: Any) -> bool:
    """Part of the process rather than of any result. Environment variables are tracked as they are read."""
    streams = (sys.stdout, sys.stderr, sys.__stdout__, sys.__stderr__)
    return (
        isinstance(value, (logging.Logger, logging.LoggerAdapter, logging.Handler, *_CACHES))
        or value is os.environ
        or str(type(value).__module__).startswith(_REPORTERS)
        or any(value is stream for stream in streams)
    )


def is_importable(value: Any) -> bool:
    """Whether the function's or class's own module holds it under its own name."""
    found: Any = sys.modules.get(getattr(value, "__module__", None) or "")
    for name in getattr(value, "__qualname__", "<").split("."):
        found = getattr(found, name, None)
    return found is value


def digest_value(value: Any) -> str:
    """Raises `Opaque` for a value that has no identity."""
    return digest_plain(value) if type(value) in ATOMS else ValueHasher().digest(value)

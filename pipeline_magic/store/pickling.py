"""Values to bytes and back. The user's classes go by name, so that they come back as they are today."""

import io
import pickle
import sys
from contextvars import ContextVar
from dataclasses import dataclass, field
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle

from pipeline_magic.fingerprint import frames
from pipeline_magic.fingerprint.code import resolve
from pipeline_magic.fingerprint.ownership import is_user_module, is_user_namespace
from pipeline_magic.fingerprint.pieces import Namespace
from pipeline_magic.fingerprint.values import ATOMS

_home: ContextVar[Namespace] = ContextVar("home")


@dataclass
class Pickled:
    #: The pickle, then the buffers that it refers to. They share the value's memory.
    segments: list[Any]
    references: set[str] = field(default_factory=set)
    packages: set[str] = field(default_factory=set)
    lazy: bool = False


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def __init__(self, file: io.BytesIO, home: Namespace, found: Pickled) -> None:
        # A method as the callback would make a cycle, which keeps the value alive until a collection.
        super().__init__(file, protocol=5, buffer_callback=lambda buffer: found.segments.append(buffer.raw()))
        self._home = home
        self._found = found

    def reducer_override(self, value: Any) -> Any:
        if frames.is_lazy(type(value)):
            self._found.lazy = True
        if is_user_module(value):
            self._found.references.add(f"{value.__name__}:")
        elif isinstance(value, type | FunctionType) or "__wrapped__" in getattr(value, "__dict__", ()):
            if reference := self._reference(value):
                self._found.references.add(reference)
                return _todays, (reference,)
        return super().reducer_override(value)

    def _reference(self, value: Any) -> str | None:
        module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", "")
        at_home = module == self._home.get("__name__")
        namespace = self._home if at_home else getattr(sys.modules.get(module or ""), "__dict__", None)
        if namespace is None or not is_user_namespace(namespace):
            self._found.packages.add(str(module).partition(".")[0])
            return None
        try:
            found = resolve("", name, namespace)
        except LookupError:
            return None
        # An instance may outlive the class it was made from, when a cell is run again.
        if found is not value and not (isinstance(found, type) and isinstance(value, type)):
            return None
        return f"{'' if at_home else module}:{name}"


def lookup(reference: str, home: Namespace) -> Any:
    """Raises LookupError if nothing has that name any more."""
    module, _, name = reference.partition(":")
    found = resolve(module, name, None if module else home)
    if not (callable(found) or isinstance(found, ModuleType)):
        raise LookupError(name)
    return found


def _todays(reference: str) -> Any:
    return lookup(reference, _home.get())


def dumps(value: Any, home: Namespace) -> Pickled:
    """`home` is the producer's globals, whose name differs between a kernel and an exported module."""
    if type(value) in ATOMS:
        return Pickled([pickle.dumps(value, 5)])
    file = io.BytesIO()
    found = Pickled([])
    _Pickler(file, home, found).dump(value)
    found.segments.insert(0, file.getvalue())
    found.packages -= {"pipeline_magic", "cloudpickle"}
    return found


def loads(segments: list[Any], home: Namespace) -> Any:
    token = _home.set(home)
    try:
        return pickle.loads(segments[0], buffers=segments[1:])
    finally:
        _home.reset(token)

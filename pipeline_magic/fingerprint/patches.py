"""Seeing what raises no audit event, by wrapping the functions involved while a run lasts."""

from __future__ import annotations

import functools
import glob
import importlib
import os
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from types import FunctionType
from typing import Any

from pipeline_magic.fingerprint import habits, natives, reads, workers
from pipeline_magic.fingerprint.callers import Caller
from pipeline_magic.fingerprint.observed import Observed
from pipeline_magic.fingerprint.watch import Handler, path_of, report

_ASKS_PRESENCE = {"exists", "lexists", "isfile", "isdir", "islink", "is_file", "is_dir", "is_symlink"}
_ASKS_FOR_ITSELF = {"makedirs", "mkdir", "realpath", "resolve", "glob", "_select_from", "tempfile", "shutil"}
_DESCRIPTOR_SETS = ("supports_dir_fd", "supports_fd", "supports_follow_symlinks", "supports_effective_ids")


class _Patches:
    """Counts its users, since runs and imports nest and overlap."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.users = 0
        self.undo: list[tuple[Any, str, Any]] = []
        self.done: set[tuple[int, str]] = set()
        self.modules_seen = 0

    def replace(self, owner: Any, name: str, wrap: Callable[[Any], Any]) -> None:
        if (id(owner), name) not in self.done and name in vars(owner):
            self.done.add((id(owner), name))
            self.undo.append((owner, name, vars(owner)[name]))
            setattr(owner, name, wrap(vars(owner)[name]))

    def restore(self) -> None:
        while self.undo:
            setattr(*self.undo.pop())
        self.done.clear()
        self.modules_seen = 0


_patches = _Patches()


@contextmanager
def patched() -> Iterator[None]:
    with _patches.lock:
        _patches.users += 1
        for name in ("stat", "lstat", "access"):
            _patches.replace(os, name, _stat_reporting)
        environ = type(os.environ)
        _patches.replace(environ, "__getitem__", lambda func: _reporting(func, _variable))
        _patches.replace(environ, "__iter__", lambda func: _reporting(func, _variable))
        _patches.replace(importlib, "import_module", lambda func: _reporting(func, _import))
    try:
        yield
    finally:
        with _patches.lock:
            _patches.users -= 1
            if not _patches.users:
                _patches.restore()


def patch_libraries() -> None:
    """Cover the libraries that are imported by now. Call it inside `patched`, before each node."""
    if len(sys.modules) == _patches.modules_seen:
        return
    with _patches.lock:
        _patches.modules_seen = len(sys.modules)
        for module, kind, pattern in natives.ALWAYS_WATCHED:
            if owner := _loaded(module, kind):
                for name in filter(re.compile(pattern).fullmatch, list(vars(owner))):
                    _patches.replace(owner, name, _native)
        for module, kind, names in workers.POOLS:
            if owner := _loaded(module, kind):
                for name in names:
                    _patches.replace(owner, name, workers.sending_watched)


def _loaded(module: str, kind: str) -> Any:
    found = sys.modules.get(module)
    return found and (vars(found).get(kind) if kind else found)


@contextmanager
def watching_readers(readers: Iterable[tuple[dict[str, Any], str]]) -> Iterator[None]:
    """Wrap the library functions that one node names, wherever it finds them: a module or its own globals."""
    wrapped = []
    for owner, name in readers:
        value = owner.get(name)
        if isinstance(value, type):
            initialiser = next(base for base in value.__mro__ if "__init__" in vars(base))
            if type(vars(initialiser)["__init__"]) is FunctionType:
                with _patches.lock:
                    _patches.replace(initialiser, "__init__", _native)
        elif callable(value) and getattr(value, "__code__", None) is not _WRAPPER_CODE:
            owner[name] = _native(value)
            wrapped.append((owner, name, value))
    try:
        yield
    finally:
        for owner, name, value in wrapped:
            owner[name] = value


def _reporting(func: Callable[..., Any], handler: Handler) -> Callable[..., Any]:
    @functools.wraps(func)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        report(handler, args, kwargs)
        return func(*args, **kwargs)

    return wrapper


_WRAPPER_CODE = _reporting(len, print).__code__


@functools.cache
def _stat_reporting(func: Callable[..., Any]) -> Callable[..., Any]:
    wrapper = _reporting(func, _stat)
    # shutil and others look functions up in these sets, to learn what they can do.
    for abilities in (getattr(os, name) for name in _DESCRIPTOR_SETS):
        if func in abilities:
            abilities.add(wrapper)
    return wrapper


def _stat(observed: Observed, by: Caller, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    if by.is_user and args and by.standard.isdisjoint(_ASKS_FOR_ITSELF):
        if path := path_of(observed, by, args[0]):
            only_presence = len(args) > 1 or not by.standard.isdisjoint(_ASKS_PRESENCE)
            observed.glance(reads.PRESENCE if only_presence else reads.STATUS, path)


def _variable(observed: Observed, by: Caller, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    if by.is_user and by.standard.isdisjoint(
        {"subprocess", "tempfile", "shutil", "multiprocessing", "gettext"}
    ):
        name = args[1] if len(args) > 1 else reads.ALL_VARIABLES
        if isinstance(name, str):
            observed.glance(reads.VARIABLE, name)


def _import(observed: Observed, by: Caller, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    if by.is_user and args and isinstance(name := args[0], str):
        package = args[1] if len(args) > 1 else kwargs.get("package")
        observed.code.add(f"{package}{name}:" if name.startswith(".") else f"{name}:")


def _native(func: Callable[..., Any]) -> Callable[..., Any]:
    writes = bool(natives.WRITES.search(getattr(func, "__name__", "")))

    def touch(observed: Observed, by: Caller, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        for argument in [*args, *kwargs.values()]:
            for given in argument[:10_000] if type(argument) in (list, tuple) else [argument]:
                if isinstance(given, str | os.PathLike):
                    _touch(observed, by, os.fsdecode(given), writes)

    return _reporting(func, touch)


def _touch(observed: Observed, by: Caller, text: str, writes: bool) -> None:
    text = os.path.expanduser(text.removeprefix("file://"))
    if re.search(r"(^|['\"])\w+://", text):
        observed.habits.add(habits.CONNECTS)
        return
    for given in re.findall(r"'([^'\n]+\.\w+)'", text) or [text]:
        looks_like_path = "." in given.strip(".") or os.sep in given.strip(os.sep) or os.path.exists(given)
        if not (looks_like_path and len(given) < 1000 and (path := path_of(observed, by, given))):
            continue
        if glob.has_magic(given) and not os.path.exists(path):
            observed.glance(reads.MATCHES, path)
            for match in glob.glob(path, recursive=True):
                observed.touches(match)
        else:
            if writes and path not in observed.touched:
                observed.protect(path)
            observed.touches(path)

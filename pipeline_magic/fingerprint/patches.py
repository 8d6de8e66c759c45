"""Seeing what raises no audit event, by wrapping the functions involved while a run lasts."""

import functools
import importlib
import importlib.util
import os
import re
import sys
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import FunctionType, ModuleType
from typing import Any

from pipeline_magic.fingerprint import natives, reads, workers
from pipeline_magic.fingerprint.callers import USERS_THREADS, Caller
from pipeline_magic.fingerprint.observed import Observed
from pipeline_magic.fingerprint.ownership import is_user_file, is_user_module, is_user_package
from pipeline_magic.fingerprint.readers import Reader, watched
from pipeline_magic.fingerprint.watch import Handler, path_of, report, runs_file

_ASKS_PRESENCE = {"exists", "lexists", "isfile", "isdir", "islink", "is_file", "is_dir", "is_symlink"}
_ASKS_FOR_ITSELF = {"makedirs", "mkdir", "realpath", "resolve", "glob", "_select_from", "tempfile", "shutil"}
_READ_FOR_THEMSELVES = {
    "subprocess",
    "tempfile",
    "shutil",
    "multiprocessing",
    "gettext",
    "getproxies_environment",
}
# Their job is to read the user's settings.
_READ_SETTINGS = {"pydantic_settings", "omegaconf", "dynaconf", "decouple", "environs", "environ"}
_DESCRIPTOR_SETS = ("supports_dir_fd", "supports_fd", "supports_follow_symlinks", "supports_effective_ids")


class _Patches:
    """Counts its users, since runs and imports nest and overlap."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.users = 0
        self.first_module = 0
        self.undo: dict[tuple[int, str], tuple[Any, str, Any]] = {}
        #: By the other's id.
        self.stand_ins: dict[int, Any] = {}
        self.originals: dict[int, Any] = {}

    def replace(self, owner: Any, name: str, wrap: Callable[[Any], Any]) -> None:
        if (id(owner), name) not in self.undo and name in vars(owner):
            original = vars(owner)[name]
            stand_in = self.stand_ins.get(id(original)) or wrap(original)
            self.stand_ins[id(original)], self.originals[id(stand_in)] = stand_in, original
            self.undo[id(owner), name] = (owner, name, original)
            setattr(owner, name, stand_in)

    def restore(self) -> None:
        """The user's modules that loaded meanwhile may have imported stand-ins, which hash differently."""
        for patch in self.undo.values():
            setattr(*patch)
        for module in filter(is_user_module, list(sys.modules.values())[self.first_module :]):
            names = vars(module)
            names.update({k: self.originals[id(v)] for k, v in names.items() if id(v) in self.originals})
        for known in (self.undo, self.stand_ins, self.originals):
            known.clear()


_patches = _Patches()
# Nodes in threads share a wrapped reader, and the last of them to end puts the original back.
_readers: dict[tuple[int, str], tuple[dict[str, Any], Any]] = {}
_reader_users: Counter[tuple[int, str]] = Counter()


_LIBRARIES = [
    *((module, kind, pattern, watched) for module, kind, pattern in natives.ALWAYS_WATCHED),
    *((module, kind, pattern, workers.sending_watched) for module, kind, pattern in workers.POOLS),
    *((module, kind, "__init__", workers.starting_watched) for module, kind in workers.INITIALISED_POOLS),
]
_MODULES = {module for module, *_ in _LIBRARIES}


class _LateImports:
    """Patches a library that is first imported in the middle of a node."""

    @staticmethod
    def find_spec(name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in _MODULES else None
        if spec is None or not isinstance(loader := spec.loader, SourceFileLoader):
            return None

        def load_and_patch(module: ModuleType) -> None:
            del vars(loader)["exec_module"]
            loader.exec_module(module)
            _patch_library(name)

        vars(loader)["exec_module"] = load_and_patch
        return spec


@contextmanager
def patched() -> Iterator[None]:
    with _patches.lock:
        _patches.users += 1
        if _patches.users == 1:
            # The latest module may be the one whose body is about to run.
            _patches.first_module = len(sys.modules) - 1
            _patch_python()
            sys.meta_path.insert(0, _LateImports)
            for name in _MODULES & sys.modules.keys():
                _patch_library(name)
    try:
        yield
    finally:
        with _patches.lock:
            _patches.users -= 1
            if not _patches.users:
                sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not _LateImports]
                _patches.restore()


def _patch_python() -> None:
    for name in ("stat", "lstat", "access"):
        _patches.replace(os, name, _stat_reporting)
    for owner, name, handler in (
        (os, "readlink", _link),
        (os, "getcwd", _folder),
        (type(os.environ), "__getitem__", _variable),
        (type(os.environ), "__iter__", _variable),
        (importlib, "import_module", _import),
        (threading.Thread, "start", _thread),
    ):
        _patches.replace(owner, name, functools.partial(_reporting, handler=handler))
    _patches.replace(_definer(SourceFileLoader, "get_code"), "get_code", _compiling_afresh)


def _definer(kind: type, name: str) -> type:
    return next(base for base in kind.__mro__ if name in vars(base))


def _patch_library(name: str) -> None:
    module = sys.modules[name]
    with _patches.lock:
        for _, kind, pattern, wrap in (row for row in _LIBRARIES if row[0] == name and _patches.users):
            if owner := module and (vars(module).get(kind) if kind else module):
                for attribute in filter(re.compile(pattern).fullmatch, list(vars(owner))):
                    _patches.replace(owner, attribute, wrap)


@contextmanager
def watching_readers(readers: Iterable[tuple[dict[str, Any], str]]) -> Iterator[None]:
    """Wrap the library functions that one node names, wherever it finds them: a module or its own globals."""
    used = []
    with _patches.lock:
        for owner, name in readers:
            value, place = owner.get(name), (id(owner), name)
            if isinstance(value, type):
                initialiser = _definer(value, "__init__")
                if type(vars(initialiser)["__init__"]) is FunctionType:
                    _patches.replace(initialiser, "__init__", watched)
            elif place in _readers:
                used.append(place)
            elif callable(value) and not isinstance(value, Reader) and id(value) not in _patches.originals:
                owner[name] = _patches.stand_ins.get(id(value)) or Reader(value)
                _readers[place] = (owner, value)
                used.append(place)
        _reader_users.update(used)
    try:
        yield
    finally:
        with _patches.lock:
            _reader_users.subtract(used)
            for place in {place for place in used if not _reader_users[place]}:
                owner, value = _readers.pop(place)
                owner[place[1]] = value
                del _reader_users[place]


def _reporting(func: Callable[..., Any], handler: Handler) -> Callable[..., Any]:
    @functools.wraps(func)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        report(handler, args, kwargs)
        return func(*args, **kwargs)

    return wrapper


@functools.cache
def _stat_reporting(func: Callable[..., Any]) -> Callable[..., Any]:
    wrapper = _reporting(func, _stat)
    # shutil and others look functions up in these sets, to learn what they can do.
    for abilities in (getattr(os, name) for name in _DESCRIPTOR_SETS):
        if func in abilities:
            abilities.add(wrapper)
    return wrapper


def _stat(observed: Observed, by: Caller, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    if not args or not isinstance(args[0], str | bytes | os.PathLike):
        return
    # A library's own questions count only when they are about a path that it was given.
    asked = by.is_user or by.was_given(os.path.abspath(os.fsdecode(args[0])))
    if asked and by.standard.isdisjoint(_ASKS_FOR_ITSELF) and (path := path_of(observed, by, args[0])):
        only_presence = not by.is_user or len(args) > 1 or not by.standard.isdisjoint(_ASKS_PRESENCE)
        observed.glance(reads.PRESENCE if only_presence else reads.STATUS, path)


def _link(observed: Observed, by: Caller, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    if args and (path := path_of(observed, by, args[0])):
        observed.glance(reads.LINK, path)


def _folder(observed: Observed, by: Caller, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    observed.used_relative_path |= by.is_user and by.standard.isdisjoint({"multiprocessing", "tempfile"})


def _variable(observed: Observed, by: Caller, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    for_the_user = by.is_user or (by.has_user_frame and by.libraries[0] in _READ_SETTINGS)
    if for_the_user and by.standard.isdisjoint(_READ_FOR_THEMSELVES):
        name = args[1] if len(args) > 1 else reads.ALL_VARIABLES
        if isinstance(name, str | bytes):
            observed.glance(reads.VARIABLE, os.fsdecode(name))


def _import(observed: Observed, by: Caller, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    given = dict(zip(("name", "package"), args, strict=False)) | kwargs
    with suppress(ImportError, ValueError, TypeError, AttributeError):  # the call itself reports these
        name = importlib.util.resolve_name(given.get("name", ""), given.get("package"))
        # A library imports the user's code where configuration names it, as Hydra does.
        if by.is_user or (
            by.has_user_frame and name != "__main__" and is_user_package(name.partition(".")[0])
        ):
            observed.code.add(f"{name}:")


def _thread(observed: Observed, by: Caller, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
    if by.is_user and by.standard <= {"threading", "start"}:
        USERS_THREADS.add(args[0])


def _compiling_afresh(get_code: Callable[..., Any]) -> Callable[..., Any]:
    """For `runpy.run_module` and `spec_from_file_location`, which read a file as an import does, unseen."""

    @functools.wraps(get_code)
    def wrapper(loader: Any, name: str) -> Any:
        __tracebackhide__ = True
        path = getattr(loader, "path", None)
        if not isinstance(path, str) or not is_user_file(os.path.abspath(path)):
            return get_code(loader, name)
        report(runs_file, path, surely=True)
        # Cached bytecode is trusted by size and whole seconds, which a quick edit gets past.
        return loader.source_to_code(loader.get_data(path), path)

    return wrapper

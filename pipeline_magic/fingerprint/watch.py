"""Seeing what running code reads and writes, through Python's audit events."""

import ast
import glob
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import PurePath
from types import CodeType
from typing import Any

from pipeline_magic.fingerprint import habits, reads
from pipeline_magic.fingerprint.callers import Caller, caller
from pipeline_magic.fingerprint.files import visible
from pipeline_magic.fingerprint.observed import Observed
from pipeline_magic.fingerprint.ownership import is_user_module
from pipeline_magic.fingerprint.syntax import Syntax

Handler = Callable[..., None]

# Programs that these start only describe the machine, or are worker processes.
_INTROSPECTORS = {
    *("joblib", "loky", "multiprocessing", "concurrent", "platform", "ctypes", "uuid", "threadpoolctl"),
    *("matplotlib", "sklearn", "numpy", "scipy", "pandas", "torch", "psutil", "cpuinfo"),
}

# An audit hook belongs to the process and cannot be removed, so its state is the module's.
_watchers: dict[int, list[Observed]] = {}
_busy = threading.local()
_installed = False


@contextmanager
def watching(observed: Observed) -> Iterator[Observed]:
    """What this thread does, and threads that work for it, is noted in `observed`."""
    global _installed
    if not _installed:
        _installed = True
        sys.addaudithook(_audit)
    thread = threading.get_ident()
    _watchers.setdefault(thread, []).append(observed)
    try:
        yield observed
    finally:
        _watchers[thread].pop()
        if not _watchers[thread]:
            del _watchers[thread]


def report(handler: Handler, *args: Any, surely: bool = False) -> None:
    """Call `handler(observed, caller, *args)` for each watcher that the current call concerns.

    `surely` takes the call for the user's own, whatever the stack says.
    """
    if not _watchers or getattr(_busy, "flag", False):
        return
    _busy.flag = True
    try:
        if (by := Caller(has_user_frame=True) if surely else caller(sys._getframe(1))) is None:
            return
        if own := _watchers.get(threading.get_ident()):
            handler(own[-1], by, *args)
        elif by.has_user_frame:
            # A pool's thread. Which node it works for is unknown, so each takes note.
            for stack in list(_watchers.values()):
                for observed in stack[-1:]:
                    handler(observed, by, *args)
    finally:
        _busy.flag = False


def _audit(event: str, args: tuple[Any, ...]) -> None:
    if _watchers and event in _HANDLERS:
        report(_HANDLERS[event], *args)


def path_of(observed: Observed, by: Caller, given: Any) -> str | None:
    """The absolute path, if it is one that the node's result may depend on."""
    if not isinstance(given, str | bytes | os.PathLike):
        return None
    text = os.fsdecode(given)
    if "\0" in text or not by.cares_about(path := _absolute(text)):
        return None
    observed.used_relative_path |= not os.path.isabs(text)
    if path != os.path.abspath(text):
        for link in filter(os.path.islink, PurePath(text).parents):
            observed.glance(reads.LINK, os.path.abspath(link))
    return path


def _absolute(text: str) -> str:
    """`link/..` is the parent of where the link leads, which `abspath` does not know."""
    start, up, rest = text.rpartition(f"{os.sep}{os.pardir}{os.sep}")
    return os.path.abspath(os.path.join(os.path.realpath(start + up), rest) if up else text)


def _open(observed: Observed, by: Caller, given: Any, mode: str | None, flags: int) -> None:
    if "tempfile" in by.standard or "rmtree" in by.standard or not (path := path_of(observed, by, given)):
        return
    if os.path.isdir(path):
        return
    if not flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
        observed.opens(path)
    if flags & os.O_APPEND:
        observed.kept.add(path)
    elif flags & (os.O_WRONLY | os.O_RDWR):
        observed.writes(path)


def _list(observed: Observed, by: Caller, given: Any) -> None:
    # A glob is known by its matches, so that other files in the folder do not matter.
    globbing = not by.standard.isdisjoint({"glob", "rglob", "_select_from", "rmtree"})
    if not globbing and (path := path_of(observed, by, "." if given is None else given)):
        observed.glance(reads.LISTING, path)


def _scan(observed: Observed, by: Caller, given: Any) -> None:
    _list(observed, by, given)
    # Its entries tell their size and time without an event, and the user's code may ask them.
    if by.is_user and not by.standard and (path := path_of(observed, by, given or ".")):
        for name in visible(os.listdir(path)) if os.path.isdir(path) else ():
            observed.glance(reads.STATUS, os.path.join(path, name))


def _glob(observed: Observed, by: Caller, pattern: Any, _: Any, root: Any, *rest: Any) -> None:
    _matches(observed, by, root or "", pattern)


def _matches(observed: Observed, by: Caller, folder: Any, pattern: Any) -> None:
    pattern = os.fsdecode(pattern)  # it may be a path
    if path_of(observed, by, os.path.join(os.fsdecode(folder), pattern)):
        start = glob.escape(os.path.abspath(os.fsdecode(folder)))
        only_folders = os.sep * pattern.endswith(os.sep)
        observed.glance(reads.MATCHES, os.path.normpath(os.path.join(start, pattern)) + only_folders)


def _rename(observed: Observed, by: Caller, source: Any, target: Any, *rest: Any) -> None:
    if path := path_of(observed, by, source):
        observed.opens(path)
    if path := path_of(observed, by, target):
        observed.writes(path)


def _remove(observed: Observed, by: Caller, given: Any, *rest: Any) -> None:
    if by.standard.isdisjoint({"tempfile", "rmtree", "move"}) and (path := path_of(observed, by, given)):
        observed.removes(path)


def _remove_tree(observed: Observed, by: Caller, given: Any, *rest: Any) -> None:
    if by.standard.isdisjoint({"tempfile", "move"}) and (path := path_of(observed, by, given)):
        for folder, _, names in os.walk(path):
            for name in names:
                observed.removes(os.path.join(folder, name))


def _mkdir(observed: Observed, by: Caller, given: Any, *rest: Any) -> None:
    if "tempfile" not in by.standard and (path := path_of(observed, by, given)):
        observed.kept.add(path)


def _temporary(observed: Observed, by: Caller, path: Any) -> None:
    # One that the user's own code makes and leaves is an output like any other.
    if not by.is_user:
        observed.temporary.add(os.path.abspath(os.fsdecode(path)))
    elif "mkdtemp" in by.standard:
        observed.scratch.add(os.path.abspath(os.fsdecode(path)))
    else:
        observed.written.add(os.path.abspath(os.fsdecode(path)))


def _program(observed: Observed, by: Caller, *rest: Any) -> None:
    if _INTROSPECTORS.isdisjoint([*by.libraries[:1], *by.standard - {"concurrent"}]):
        observed.habits.add(habits.STARTS_A_PROGRAM)


def _sets_variable(observed: Observed, by: Caller, *rest: Any) -> None:
    # Later nodes would see it only in the runs where this one is not reused.
    if by.is_user:
        observed.habits.add(habits.SETS_A_VARIABLE)


def _connection(observed: Observed, by: Caller, *rest: Any) -> None:
    if {"multiprocessing", "socketpair"}.isdisjoint(by.standard):
        observed.habits.add(habits.CONNECTS)


def _database(observed: Observed, by: Caller, database: Any) -> None:
    if database not in ("", ":memory:") and (by.is_user or path_of(observed, by, database)):
        observed.habits.add(habits.CONNECTS)


def runs_file(observed: Observed, by: Caller, given: Any) -> None:
    """A file that runs as code leads to what it imports, though that was imported long ago."""
    if not (path := path_of(observed, by, given)):
        return
    observed.opens(path)
    with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        nodes = list(ast.walk(Syntax(file.read(), path).tree))
        for node in nodes:
            if isinstance(node, ast.Import):
                observed.code.update(f"{alias.name}:" for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                observed.code.update(f"{node.module}:{alias.name.strip('*')}" for alias in node.names)
        observed.habits |= habits.in_syntax(nodes) & {habits.ASKS_THE_DATE}


def _exec(observed: Observed, by: Caller, code: CodeType) -> None:
    if "run_path" in by.standard and os.path.isfile(code.co_filename):
        runs_file(observed, by, code.co_filename)


def _unpickles(observed: Observed, by: Caller, module: str, name: str) -> None:
    if module not in sys.modules or is_user_module(sys.modules[module]):
        observed.code.add(f"{module}:{name}")


_HANDLERS: dict[str, Handler] = {
    "open": _open,
    "os.listdir": _list,
    "os.scandir": _scan,
    "glob.glob/2": _glob,
    "pathlib.Path.glob": _matches,
    "pathlib.Path.rglob": lambda observed, by, folder, pattern: _matches(
        observed, by, folder, f"**/{pattern}"
    ),
    "os.rename": _rename,
    "os.remove": _remove,
    "shutil.rmtree": _remove_tree,
    "os.mkdir": _mkdir,
    "tempfile.mkstemp": _temporary,
    "tempfile.mkdtemp": _temporary,
    "subprocess.Popen": _program,
    "os.system": _program,
    "os.posix_spawn": _program,
    "os.spawn": _program,
    "os.putenv": _sets_variable,
    "os.unsetenv": _sets_variable,
    "socket.connect": _connection,
    "socket.getaddrinfo": _connection,
    "socket.sendto": _connection,
    "http.client.send": _connection,
    "sqlite3.connect": _database,
    "pickle.find_class": _unpickles,
    "exec": _exec,
}

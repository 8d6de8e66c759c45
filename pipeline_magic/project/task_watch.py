"""Watching a task, in the process where it runs."""

import builtins
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any
lazy from urllib.parse import unquote, urlsplit

from pipeline_magic.fingerprint import habits, natives, reads
from pipeline_magic.fingerprint.callers import Caller
from pipeline_magic.fingerprint.hashing import digest_plain
from pipeline_magic.fingerprint.observed import Observed
from pipeline_magic.fingerprint.ownership import is_installed, is_user_module, is_user_namespace
from pipeline_magic.fingerprint.patches import watching_readers
from pipeline_magic.fingerprint.pieces import Piece
from pipeline_magic.fingerprint.scripts import command_habits
from pipeline_magic.fingerprint.watch import path_of, report
from pipeline_magic.project import modules
from pipeline_magic.tasks.scripts.job import Cells

_WORD = re.compile(r"\w+")
_products: ContextVar[Sequence[Path] | None] = ContextVar("products", default=None)


@dataclass(frozen=True)
class ScriptWatch:
    #: Wraps a function so that what it reads is reported to the running node.
    watched: Callable[[Any], Callable[[], None]]
    #: The modules that are in the task's fingerprint already.
    known: frozenset[str]
    #: For `databases_watched`.
    products: Sequence[Path] | None
    #: As a later check will find them. The shell and the script set more.
    variables: Mapping[str, str] = field(default_factory=lambda: dict(os.environ), repr=False)

    def __call__(self, cells: Cells) -> Callable[[], None]:
        return self.watched(partial(self._run, cells))

    def _run(self, cells: Cells) -> None:
        modules.install()
        _watch_commands()
        before = set(sys.modules)
        with _imports_watched(cells.code, self.known), databases_watched(self.products):
            cells()
        report(self._note_modules)
        report(_note_libraries, before)
        report(self._note_variables)

    def _note_modules(self, observed: Observed, by: Caller) -> None:
        imported = dict(modules.imported())
        for while_importing in imported.values():
            observed.merge(while_importing)
        # Code that was found by name, by `%run` or through an edited `sys.path` may call anything.
        named = (sys.modules.get(target.partition(":")[0]) for target in observed.code)
        is_clear = (
            self.known.issuperset(imported)
            and not any(getattr(module, "__file__", None) in imported for module in named)
            and not any(path.endswith((".py", ".ipy", ".ipynb")) for path in observed.opened)
        )
        observed.code.clear()
        for path in () if is_clear else imported:
            observed.opens(path)

    def _note_variables(self, observed: Observed, by: Caller) -> None:
        """What the script sets ends with its process."""
        observed.habits.discard(habits.SETS_A_VARIABLE)
        for kind, name in observed.glances:
            if kind == reads.VARIABLE:
                is_all = name == reads.ALL_VARIABLES
                value = sorted(self.variables.items()) if is_all else self.variables.get(name)
                observed.glances[kind, name] = digest_plain(value)


def _watch_commands() -> None:
    """IPython starts `!command` and `%cat` through a terminal, and `%%bash` from a thread of its own."""

    def watched(start: Callable[..., Any], command: Any, *rest: Any, **options: Any) -> Any:
        report(lambda observed, by: observed.habits.update(command_habits(str(command))))
        return start(command, *rest, **options)

    for module, name in [("ipykernel.zmqshell", "system"), ("asyncio", "create_subprocess_exec")]:
        owner = vars(sys.modules[module])
        owner[name] = partial(watched, owner[name])


@contextmanager
def databases_watched(products: Sequence[Path] | None) -> Iterator[None]:
    """A SQLite file is no download, so it counts as read unless it is one of `products`. None: none does."""
    _listen_for_databases()
    token = _products.set(products)
    try:
        yield
    finally:
        _products.reset(token)


@cache
def _listen_for_databases() -> None:
    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event == "sqlite3.connect" and (products := _products.get()) is not None:
            report(note, os.fsdecode(args[0]), products)

    def note(observed: Observed, by: Caller, name: str, products: Sequence[Path]) -> None:
        file = unquote(urlsplit(name).path) if name.startswith("file:") else name
        path = path_of(observed, by, file) if file not in ("", ":memory:") else None
        if path and not any(map(Path(path).is_relative_to, products)):
            observed.opens(path)
            observed.glance(reads.STATUS, f"{path}-wal")

    sys.addaudithook(audit)


def _note_libraries(observed: Observed, by: Caller, before: set[str]) -> None:
    """No import statement need name one: `frame.plot()` loads Matplotlib."""
    for name in sys.modules.keys() - before:
        file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__") if "." not in name else None
        if isinstance(file, str) and is_installed(file):
            observed.code.add(f"{name}:")
    if "matplotlib" in sys.modules:  # it reads this as it is imported
        observed.opens(os.path.abspath("matplotlibrc"))


@contextmanager
def _imports_watched(code: str, known: frozenset[str]) -> Iterator[None]:
    """Wrap the native readers that the user's code names, as soon as it imports their library.

    Loading a `known` module is no read of its file: the fingerprint has what matters of it.
    """
    original, words = builtins.__import__, set(_WORD.findall(code))
    read: set[str] = set()

    def importing(name: str, globals: Any = None, *rest: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        if type(globals) is not dict or not is_user_namespace(globals):
            return original(name, globals, *rest, **options)
        unread = set(known)
        report(lambda observed, by: unread.difference_update(observed.opened))
        module = original(name, globals, *rest, **options)
        report(note, module, globals.get("__file__"), unread)
        return module

    def note(observed: Observed, by: Caller, module: ModuleType, file: Any, unread: set[str]) -> None:
        for path in unread:
            observed.opened.pop(path, None)
        if isinstance(file, str) and file not in read and os.path.isfile(file):
            read.add(file)
            with open(file, encoding="utf-8", errors="replace") as source:
                words.update(_WORD.findall(source.read()))
        found = Piece()
        _find_readers(found, module, words, set())
        observed.habits |= found.habits
        observed.readers += [(owner["__name__"], name) for owner, name in found.readers]
        stack.enter_context(watching_readers(found.readers))

    with ExitStack() as stack:
        builtins.__import__ = importing
        stack.callback(setattr, builtins, "__import__", original)
        yield


def _find_readers(found: Piece, module: Any, words: set[str], seen: set[str]) -> None:
    if isinstance(module, ModuleType) and module.__name__ not in seen and not is_user_module(module):
        seen.add(module.__name__)
        for name in words & vars(module).keys():
            value = vars(module)[name]
            if not isinstance(value, ModuleType):
                natives.note(found, vars(module), name, module.__name__)
            elif value.__name__.startswith(f"{module.__name__}."):
                _find_readers(found, value, words, seen)

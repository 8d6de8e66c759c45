"""Watching a script task, in the process where it runs."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from pipeline_magic.fingerprint import habits
from pipeline_magic.fingerprint.callers import Caller
from pipeline_magic.fingerprint.observed import Observed
from pipeline_magic.fingerprint.watch import report
from pipeline_magic.project import modules


@dataclass(frozen=True)
class ScriptWatch:
    #: Wraps a function so that what it reads is reported to the running node.
    watched: Callable[[Any], Callable[[], None]]
    #: The modules that are in the task's fingerprint already.
    known: frozenset[str]

    def __call__(self, run_cells: Callable[[], None]) -> Callable[[], None]:
        return self.watched(partial(self._run, run_cells))

    def _run(self, run_cells: Callable[[], None]) -> None:
        modules.install()
        try:
            run_cells()
        finally:
            report(self._note_imports)

    def _note_imports(self, observed: Observed, by: Caller) -> None:
        for path, while_importing in modules.imported():
            observed.merge(while_importing)
            if path not in self.known:  # found by name, or through an edited `sys.path`
                observed.opens(path)
        # The process ends with the task, and its variables with it.
        observed.habits.discard(habits.SETS_A_VARIABLE)
        observed.code.clear()

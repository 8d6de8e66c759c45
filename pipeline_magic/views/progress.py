"""A run as it happens. Subclasses draw the bar and the summary."""

import os
import sys
import time
from collections.abc import Callable
from typing import Any, TextIO

lazy from rich import progress
lazy from rich.console import Console

from pipeline_magic.engine.events import (
    Event,
    NodeFinished,
    NodeProgress,
    NodeStarted,
    Notice,
    RunFinished,
    RunResult,
    RunStarted,
)
from pipeline_magic.views.reports import added_line, run_table
from pipeline_magic.views.table import Table


class Progress:
    def __init__(self, tabulate: Callable[[RunResult], Table] = run_table) -> None:
        self.tabulate = tabulate
        self.total = 0
        self.done: set[str] = set()
        #: Each running node, with how far it is.
        self.running: dict[str, str] = {}
        self.added: list[str] = []

    def __call__(self, event: Event) -> None:
        match event:
            case NodeFinished(report):
                self.done.add(report.name)
                self.running.pop(report.name, None)
            case NodeStarted(name):
                self.running[name] = ""
                self.advance(name, True)
            case NodeProgress(name, done, total):
                self.running[name] = f" (cell {done}/{total})"
                self.advance(name, done == total)
            case RunStarted(nodes, added):
                self.total, self.added = len(nodes), added
                self.start()
            case Notice(text):
                print(text, file=sys.stderr)
            case RunFinished(result):
                self.finish(result)

    @property
    def activity(self) -> str:
        return ", ".join(name + cells for name, cells in list(self.running.items()))

    def summary(self, result: RunResult) -> Table:
        table = self.tabulate(result)
        table.footer[:0] = [added_line(self.added)] if self.added else []
        return table

    def start(self) -> None:
        """The run's nodes are known."""

    def advance(self, name: str, is_milestone: bool) -> None:
        """A milestone is a node's start, or the end of its last cell."""
        self.draw()

    def draw(self) -> None:
        """What is running has changed."""

    def finish(self, result: RunResult) -> None:
        """The run is over, in whatever way."""


def has_colour(stream: TextIO) -> bool:
    return stream.isatty() and "NO_COLOR" not in os.environ


class TerminalProgress(Progress):
    """A live bar on a terminal. In a log file, a line now and then."""

    _LINE_SECONDS = 1.0

    def __init__(self, tabulate: Callable[[RunResult], Table] = run_table) -> None:
        super().__init__(tabulate)
        self._bar: Any = None
        self._errors = sys.stderr
        self._last_line = 0.0
        self._numbers: dict[str, int] = {}

    def start(self) -> None:
        if not self._errors.isatty():
            return

        self._bar = progress.Progress(
            progress.SpinnerColumn(),
            progress.BarColumn(),
            progress.MofNCompleteColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.description}", markup=False),
            console=Console(file=self._errors, soft_wrap=True),
            transient=True,
            # Text bound for a pipe must not be drawn above the bar instead.
            redirect_stdout=sys.stdout.isatty(),
        )
        self._task = self._bar.add_task("", total=self.total)
        self._bar.start()

    def advance(self, name: str, is_milestone: bool) -> None:
        if self._bar:
            self._bar.update(self._task, completed=len(self.done), description=self.activity)
            return
        number = self._numbers.setdefault(name, len(self.done) + len(self.running))
        if (is_milestone and self.total <= 100) or time.monotonic() - self._last_line > self._LINE_SECONDS:
            self._last_line = time.monotonic()
            print(f"[{number}/{self.total}] {name}{self.running[name]}", file=self._errors)

    def finish(self, result: RunResult) -> None:
        if self._bar:
            self._bar.stop()
        print(self.summary(result).text(has_colour(sys.stdout)))

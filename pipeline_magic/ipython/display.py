"""Runs, tables and stored output, as a kernel or a terminal IPython shows them."""

import html
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Any

from IPython.display import display

from pipeline_magic.engine.events import NodeReport, RunResult
from pipeline_magic.engine.figures import Keep, Screen, recording_displays
from pipeline_magic.store.records import Shown
from pipeline_magic.views.progress import Progress
from pipeline_magic.views.reports import duration, why
from pipeline_magic.views.table import LOOKS, Table, marked_up

_FEW_NODES = 50
_REDRAW_SECONDS = 0.1


def show_table(table: Table) -> None:
    display({"text/plain": table.text(), "text/html": table.html()}, raw=True)


def show_lines(lines: Iterable[str]) -> None:
    """Quietly, so that they do not pass for the cell's own output."""
    if lines := list(lines):
        style = f"color:{LOOKS['reused'].css};font-size:90%"
        rows = "".join(f"<div>{marked_up(line)}</div>" for line in lines)
        markup = f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{rows}</div>'
        display({"text/plain": "\n".join(lines), "text/html": markup}, raw=True)


def show_value(value: Any) -> None:
    """As a cell shows its last expression."""
    if value is not None:
        display(value)


def replay(shown: Iterable[Shown]) -> None:
    for kind, content in shown:
        if kind == "display":
            display(content["data"], metadata=content["metadata"], raw=True)
        else:
            print(content, end="", file=sys.stderr if kind == "stderr" else sys.stdout, flush=True)


def outcome(report: NodeReport) -> str:
    if report.state == "reused":
        return f"{report.name} was reused, which saved {duration(report.recorded_seconds)}."
    return f"{report.name} ran in {duration(report.seconds)}: {why(report)}."


class KernelScreen(Screen):
    def __init__(self, shell: Any) -> None:
        self._shell = shell

    def recording(self, keep: Keep) -> AbstractContextManager[None]:
        return recording_displays(self._shell, keep)

    def show(self, display: dict[str, Any]) -> None:
        replay([("display", display)])

    def figure(self, figure: Any, keep: Keep) -> None:
        if "inline" not in sys.modules["matplotlib"].get_backend():
            super().figure(figure, lambda item: replay([item]))
        else:
            display(figure)


class KernelProgress(Progress):
    """`conclude` shows the end. The bar stays hidden while only `quiet` nodes run."""

    def __init__(self, conclude: Callable[[Progress, RunResult], None], quiet: Iterable[str] = ()) -> None:
        super().__init__()
        self._conclude = conclude
        self._quiet = set(quiet)
        self._bar: Any = None
        self._drawn = 0.0

    def draw(self) -> None:
        if self._bar is None and self._quiet.issuperset(self.running):
            return
        if self.total > _FEW_NODES and time.monotonic() - self._drawn < _REDRAW_SECONDS:
            return
        self._drawn = time.monotonic()
        text = f"{len(self.done)}/{self.total}  {self.activity}"
        bar = (
            f'<progress max="{self.total}" value="{len(self.done)}" style="vertical-align:middle"></progress>'
        )
        bundle = {"text/plain": text, "text/html": f"{bar} {html.escape(text)}"}
        if self._bar is None:
            self._bar = display(bundle, raw=True, display_id=True)
        else:
            self._bar.update(bundle, raw=True)

    def finish(self, result: RunResult) -> None:
        if self._bar is not None:
            self._bar.update({"text/plain": "", "text/html": ""}, raw=True)
        self._conclude(self, result)

"""What the side panel is told: the messages of `labextension/src/protocol.ts`."""

import dataclasses
import os
import re
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

from pipeline_magic.catalog import FileDataset
from pipeline_magic.engine.capture import without_secrets
from pipeline_magic.engine.events import NodeReport, RunResult
from pipeline_magic.engine.runners import RUNNERS
from pipeline_magic.errors import PipelineMagicError
from pipeline_magic.graph import Node, is_parameter
from pipeline_magic.ipython.panel_failure import short_traceback
from pipeline_magic.project.context import Context
from pipeline_magic.project.registry import DEFAULT
from pipeline_magic.store.values import summary
from pipeline_magic.tasks.task import Task
from pipeline_magic.views.preview import output_of, preview
from pipeline_magic.views.reports import duration, headline, size
lazy from pipeline_magic.project.lookup import TooLarge
lazy from pipeline_magic.project.overview import Overview

Json = dict[str, Any]
_UNKNOWN = NodeReport("", "waiting")
_LARGEST_PREVIEW = 200 * 10**6
_MOST_ERRORS = 3
_TALLY_ORDER = ("failed", "blocked", "not reached", "ran", "reused")


class Statuses:
    """Each node's state: what a survey found, or what the latest run did since."""

    def __init__(self) -> None:
        self._surveyed: dict[str, NodeReport] = {}
        self._latest_run: dict[str, NodeReport] = {}
        #: Failures stand until the node is edited or runs again.
        self._failures: dict[str, NodeReport] = {}
        self._tracebacks: dict[str, str] = {}
        #: For each node that a failure upstream kept from running, the node that failed.
        self._blocked: dict[str, str] = {}

    def surveyed(self, reports: dict[str, NodeReport]) -> None:
        self._surveyed = dict(reports)
        for name, failure in list(self._failures.items()):
            if name not in reports or reports[name].signature != failure.signature:
                del self._failures[name]
        self._blocked = {name: cause for name, cause in self._blocked.items() if cause in self._failures}

    def run_started(self, names: list[str]) -> list[str]:
        """Returns the nodes whose status that changes."""
        changed = [*self._latest_run, *self._blocked]
        changed += [name for name in names if self._failures.pop(name, None)]
        self._latest_run = {}
        self._blocked = {name: cause for name, cause in self._blocked.items() if cause in self._failures}
        for name in names:
            self._blocked.pop(name, None)
        return changed

    def finished(self, report: NodeReport) -> None:
        if report.error:
            # A traceback keeps the node's inputs alive, so only its text is kept.
            text, *reasons = _masked([short_traceback(report.error), *report.reasons])
            self._failures[report.name] = dataclasses.replace(report, reasons=reasons, error=None)
            self._tracebacks[report.name] = text
        else:
            self._latest_run[report.name] = report
            self._surveyed[report.name] = dataclasses.replace(report, state="fresh", reasons=[])

    def run_finished(self, result: RunResult) -> None:
        """A run calls all that it did not reach blocked. Here, only what follows a failure is."""
        causes = {_blocked_by(name): name for name in result.failed}
        for report in result:
            if report.state == "blocked" and report.reasons[0] in causes:
                self._blocked[report.name] = causes[report.reasons[0]]

    def summary(self, result: RunResult) -> str:
        if not result.failed and not result.blocked:
            return headline(result).replace(". ", ".\n")
        unreached = set(result.blocked) - set(self._blocked)
        counts = Counter("not reached" if node.name in unreached else str(node.state) for node in result)
        tally = ", ".join(f"{counts[state]} {state}" for state in _TALLY_ORDER if counts[state])
        errors = [f"`{name}` failed: {self.status(name)['error']}" for name in result.failed[:_MOST_ERRORS]]
        lines = [error.splitlines()[0] for error in errors] or ["Stopped."]
        return "\n".join([*lines, f"{tally} in {duration(result.seconds)}."])

    def _report(self, name: str) -> NodeReport:
        if name in self._blocked:
            return NodeReport(name, "blocked", [_blocked_by(self._blocked[name])])
        return self._failures.get(name) or self._surveyed.get(name, _UNKNOWN)

    def status(self, name: str) -> Json:
        report, known = self._report(name), self._surveyed.get(name, _UNKNOWN)
        failed = report.state == "failed"
        return {
            "state": report.state,
            "reasons": report.reasons[:-1] if failed else report.reasons,
            "seconds": report.recorded_seconds or known.recorded_seconds or None,
            "lastRun": self._latest_run[name].state if name in self._latest_run else None,
            "error": report.reasons[-1].removeprefix("it raised ") if failed else None,
            "shapes": known.shapes,
        }

    def details(self, name: str) -> Json:
        failure, known = self._failures.get(name), self._surveyed.get(name, _UNKNOWN)
        return {
            "kind": "node",
            "diff": known.diff,
            "output": list(output_of(without_secrets((failure or known).shown))),
            "traceback": failure and self._tracebacks[name],
        }


def _blocked_by(name: str) -> str:
    """The scheduler's reason for a node that follows this one."""
    return f"`{name}` failed"


def _masked(texts: list[str]) -> list[str]:
    return [text for _, text in without_secrets([("stderr", text) for text in texts])]


def graph(overview: Overview, statuses: Statuses, sources: dict[str, str], folder: Path) -> Json:
    """`sources` has each cell's text by its id."""
    return {
        "nodes": [
            {
                "name": node.name,
                "inputs": list(dict.fromkeys(node.inputs)),
                "outputs": node.outputs,
                "tags": sorted(node.tags),
                "namespace": node.namespace,
                "pipelines": [name for name, members in overview.pipelines.items() if node.name in members],
                **_place(node, sources, folder),
                "status": statuses.status(node.name),
            }
            for node in overview.nodes
        ],
        "datasets": [
            {
                "name": name,
                "kind": "parameter" if is_parameter(name) else "dataset",
                "type": row.type or None,
                "location": row.location or None,
                "provided": name not in overview.missing,
            }
            for name, row in overview.datasets.items()
        ],
        "pipelines": [name for name in overview.pipelines if name != DEFAULT],
        "runners": list(RUNNERS),
        "problems": overview.problems,
    }


def _place(node: Node, sources: dict[str, str], folder: Path) -> Json:
    if node.origin:
        cell = node.origin.cell
        return {"cell": {"id": cell, "source": sources[cell]} if cell in sources else None, "file": None}
    if task := task_of(node):
        line = _line_of(task.function.rpartition(".")[2], task.source) if task.function else None
        return {"cell": None, "file": _file(task.source, folder, line, notebook=task.kind == "script")}
    code = getattr(node.written_function, "__code__", None)
    if code is None or not os.path.isfile(code.co_filename):
        return {"cell": None, "file": None}
    return {"cell": None, "file": _file(Path(code.co_filename), folder, code.co_firstlineno)}


def task_of(node: Node) -> Task | None:
    return getattr(node.func, "task", None) if node.task else None


def _file(path: Path, folder: Path, line: int | None, notebook: bool = False) -> Json:
    return {"path": Path(os.path.relpath(path, folder)).as_posix(), "line": line, "notebook": notebook}


def _line_of(function: str, file: Path) -> int | None:
    with suppress(OSError):
        text = file.read_text("utf-8", errors="replace")
        if found := re.search(rf"^def {re.escape(function)}\b", text, re.MULTILINE):
            return text.count("\n", 0, found.start()) + 1
    return None


def dataset_details(context: Context, name: str) -> Json:
    details: Json = {"kind": "dataset", "shape": None, "versions": [], "preview": None, "note": None}
    try:
        dataset = context.config.catalog.get(name)
        if isinstance(dataset, FileDataset):
            details["versions"] = dataset.versions()[::-1][:100]
        if dataset is not None and dataset.remote:
            return details | {"note": "Remote data is not loaded for a preview. Insert a cell to load it."}
        value, warning = context.catalog.glimpse(name, _LARGEST_PREVIEW)
        return details | {"shape": summary(value), "preview": preview(value), "note": warning}
    except TooLarge as error:
        note = f"At {size(error.size)}, it is too large for a preview. Insert a cell to load it."
    except PipelineMagicError as error:
        note = str(error)
    except Exception as error:  # from the value's own __repr__, say
        note = f"There is no preview: {type(error).__name__}."
    return details | {"note": note}

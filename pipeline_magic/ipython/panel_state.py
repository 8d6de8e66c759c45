"""What the side panel is told: the messages of `labextension/src/protocol.ts`."""

from __future__ import annotations

import dataclasses
import os
import traceback
from pathlib import Path
from typing import Any

from pipeline_magic.catalog import FileDataset
from pipeline_magic.engine.capture import without_secrets
from pipeline_magic.engine.events import NodeReport
from pipeline_magic.engine.runners import RUNNERS
from pipeline_magic.errors import PipelineMagicError
from pipeline_magic.graph import Node, is_parameter
from pipeline_magic.project.catalog_view import TooLarge
from pipeline_magic.project.context import Context
from pipeline_magic.project.overview import Overview
from pipeline_magic.project.registry import DEFAULT
from pipeline_magic.store.values import summary
from pipeline_magic.views.preview import output_of, preview
from pipeline_magic.views.reports import size

Json = dict[str, Any]
_UNKNOWN = NodeReport("", "waiting")
_LARGEST_PREVIEW = 200 * 10**6


class Statuses:
    """Each node's state: what a survey found, or what the latest run did since."""

    def __init__(self) -> None:
        self._surveyed: dict[str, NodeReport] = {}
        self._latest_run: dict[str, NodeReport] = {}
        #: Failures stand until the node is edited or runs again.
        self._failures: dict[str, NodeReport] = {}
        self._tracebacks: dict[str, str] = {}
        self._blocked: dict[str, NodeReport] = {}

    def surveyed(self, reports: dict[str, NodeReport]) -> None:
        self._surveyed = dict(reports)
        for name, failure in list(self._failures.items()):
            if name not in reports or reports[name].signature != failure.signature:
                del self._failures[name]
        if not self._failures:
            self._blocked = {}

    def run_started(self, names: list[str]) -> list[str]:
        """Returns the nodes whose status that changes."""
        changed = [*self._latest_run, *self._blocked]
        changed += [name for name in names if self._failures.pop(name, None)]
        self._latest_run = {}
        self._blocked = {name: report for name, report in self._blocked.items() if self._failures}
        for name in names:
            self._blocked.pop(name, None)
        return changed

    def finished(self, report: NodeReport) -> None:
        if report.state == "failed":
            # A traceback keeps the node's inputs alive, so only its text is kept.
            text, *reasons = _masked([_traceback(report.error), *report.reasons])
            self._failures[report.name] = dataclasses.replace(report, reasons=reasons, error=None)
            self._tracebacks[report.name] = text
        elif report.state == "blocked":
            if self._failures and self._surveyed.get(report.name, _UNKNOWN).state != "fresh":
                self._blocked[report.name] = report
        else:
            self._latest_run[report.name] = report
            self._surveyed[report.name] = dataclasses.replace(report, state="fresh", reasons=[])

    def _report(self, name: str) -> NodeReport:
        return self._failures.get(name) or self._blocked.get(name) or self._surveyed.get(name, _UNKNOWN)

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


def _traceback(error: BaseException | None) -> str:
    return str(error) if isinstance(error, PipelineMagicError) else "".join(traceback.format_exception(error))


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
    code = getattr(node.written_function, "__code__", None)
    if code is None or not os.path.isfile(code.co_filename):
        return {"cell": None, "file": None}
    path = Path(os.path.relpath(code.co_filename, folder)).as_posix()
    return {"cell": None, "file": {"path": path, "line": code.co_firstlineno}}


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

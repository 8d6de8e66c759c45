"""What a run would do, and what is stored, without running a node."""

import dataclasses
import os
import time
from collections.abc import Iterator
from contextlib import chdir, closing, contextmanager
lazy import difflib

from pipeline_magic.engine import reasons
from pipeline_magic.engine.assess import Assessor, Verdict
from pipeline_magic.engine.events import NodeReport, Status
from pipeline_magic.engine.plan import Plan
from pipeline_magic.engine.work import keep
from pipeline_magic.engine.workspace import Workspace
from pipeline_magic.errors import DatasetError, DefinitionError, quoted
from pipeline_magic.graph import Node
from pipeline_magic.store import Output


class Survey:
    """Every node of a plan, judged in order. A stale node's last result stands in for its next."""

    def __init__(self, assessor: Assessor, diff: bool) -> None:
        self.assessor = assessor
        self.verdicts: dict[str, Verdict] = {}
        self.reports: dict[str, NodeReport] = {}
        for node in assessor.plan.pipeline.nodes:
            self.reports[node.name] = report = self._judge(node)
            if diff and report.state == "stale" and node.name in self.verdicts:
                report.diff = self._diff(self.verdicts[node.name])

    @property
    def status(self) -> Status:
        return Status(list(self.reports.values()))

    def _judge(self, node: Node) -> NodeReport:
        assessor = self.assessor
        behind = [p for p in assessor.plan.pipeline.parents(node) if self.reports[p.name].state != "fresh"]
        waits = [f"it waits for {quoted(dict.fromkeys(parent.name for parent in behind))}"]
        assessor.data.adopt(node, dict.fromkeys(node.outputs, Output("unknown")))
        try:
            os.chdir(assessor.folders[node.name])
            verdict = assessor.assess(node, frozenset(name for parent in behind for name in parent.outputs))
        except DatasetError as error:
            return (
                NodeReport(node.name, "waiting", waits)
                if behind
                else NodeReport(node.name, "stale", [str(error)])
            )
        self.verdicts[node.name] = verdict
        report = NodeReport(node.name, "stale", verdict.reasons, signature=verdict.key)
        if record := verdict.record or verdict.latest:
            assessor.data.adopt(
                node, {name: out for name, out in record.outputs.items() if name in node.outputs}
            )
            report.seconds = report.recorded_seconds = record.seconds
            report.shown, report.shapes = record.shown, record.shapes
        if behind and not verdict.reasons:
            report.state, report.reasons = "waiting", waits
        elif verdict.record:
            report.state, report.reasons = "fresh", [*verdict.record.accepted]
        return report

    def _diff(self, verdict: Verdict) -> str:
        lines: list[str] = []
        for label, text in verdict.reach.sources.items():
            old = verdict.latest.parts.get(f"{reasons.CODE}:{label}") if verdict.latest else None
            if old and old != verdict.reach.parts[label]:
                before = self.assessor.store.source(old).splitlines()
                lines += difflib.unified_diff(
                    before, text.splitlines(), f"{label}, as it ran", f"{label}, now", lineterm=""
                )
        return "\n".join(lines)

    def accept(self, name: str) -> list[str]:
        """Record a node's last result under its edited code. Returns the changes that were waved through."""
        report, verdict = self.reports[name], self.verdicts.get(name)
        if report.state == "fresh":
            return []
        if obstacles := self._obstacles(report, verdict):
            raise DefinitionError(
                f"The result of `{name}` cannot be kept: {'; '.join(obstacles)}. Run it instead."
            )
        assert verdict and verdict.latest
        accepted = [f"kept by `cache accept`, although {reason}" for reason in report.reasons]
        record = dataclasses.replace(
            verdict.latest, key=verdict.key, parts=verdict.parts, accepted=accepted, finished=time.time()
        )
        keep(self.assessor, verdict, record)
        return report.reasons

    def _obstacles(self, report: NodeReport, verdict: Verdict | None) -> list[str]:
        """Only edits to code and changes of libraries can be harmless."""
        if verdict is None or verdict.latest is None or report.state == "waiting":
            return report.reasons
        node, old = verdict.node, verdict.latest.parts
        editable = {
            key for key in {**old, **verdict.parts} if key.startswith((reasons.CODE, reasons.LIBRARY))
        }
        parents = self.assessor.plan.pipeline.parents(node)
        return [
            *(
                f"`{parent.name}` is not up to date"
                for parent in parents
                if self.reports[parent.name].state != "fresh"
            ),
            *(reason for rule in reasons.ALWAYS for reason in rule(node, verdict.reach)),
            *self.assessor.changes(old, verdict.parts, editable),
            *self.assessor.objections(verdict, verdict.latest),
        ]


@contextmanager
def surveying(workspace: Workspace, plan: Plan, diff: bool = False) -> Iterator[Survey]:
    with closing(workspace.open_store()) as store, chdir(workspace.root):
        assessor = Assessor(workspace, plan, store)
        assessor.check()
        yield Survey(assessor, diff)

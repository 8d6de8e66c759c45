"""The one scheduler: judge each node when its inputs are ready, then reuse it or hand it to the executor."""

from __future__ import annotations

import heapq
import os
import time
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import ExitStack, chdir, closing
from typing import Any

from pipeline_magic.engine.assess import Assessor
from pipeline_magic.engine.capture import Capture
from pipeline_magic.engine.data import Lost
from pipeline_magic.engine.events import (
    Listener,
    NodeFinished,
    NodeProgress,
    NodeReport,
    NodeStarted,
    Notice,
    RunFinished,
    RunResult,
    RunStarted,
)
from pipeline_magic.engine.execute import execute
from pipeline_magic.engine.plan import Plan
from pipeline_magic.engine.runners import Runner
from pipeline_magic.engine.work import Work
from pipeline_magic.engine.workspace import Workspace
from pipeline_magic.errors import DatasetError
from pipeline_magic.fingerprint.ownership import OURS
from pipeline_magic.fingerprint.patches import patched
from pipeline_magic.fingerprint.workers import retire_if_environment_changed
from pipeline_magic.graph import Node
from pipeline_magic.store import Record, upkeep

# Records of quick nodes are written in batches. A crash then loses at most this much work.
_FLUSH_SECONDS = 0.1


def run(workspace: Workspace, plan: Plan, runner: Runner, listener: Listener) -> RunResult:
    """A node's failure is reported in the result. Only a faulty definition or an interrupt raises."""
    with ExitStack() as stack:
        store = stack.enter_context(closing(workspace.open_store()))
        stack.enter_context(chdir(workspace.root))
        if any(map(workspace.is_catalogued, plan.pipeline.producers)):
            waiting = Notice("Waiting for another run in this project to finish.")
            stack.enter_context(store.exclusive(lambda: listener(waiting)))
        assessor = Assessor(workspace, plan, store)
        assessor.check()
        retire_if_environment_changed()
        schedule = _Schedule(assessor, listener)
        listener(RunStarted([node.name for node in plan.pipeline.nodes], plan.added))
        try:
            with schedule.capture.installed(), patched(), runner.executor() as executor:
                schedule.run(executor, runner.workers)
        finally:
            store.flush()
            if store.values.grew or schedule.recorded:
                upkeep.enforce_cap(store, store.size_cap)
            if trouble := store.database.trouble:
                listener(
                    Notice(f"Results could not be stored in {store.folder} ({trouble}); they will run again.")
                )
            result = schedule.result()
            listener(RunFinished(result))
        return result


class _Schedule:
    def __init__(self, assessor: Assessor, listener: Listener) -> None:
        self._assessor, self._data, self._plan = assessor, assessor.data, assessor.plan
        self._listener = listener
        self._pipeline = self._plan.pipeline
        self._nodes = self._pipeline.nodes
        self._position = {node.name: position for position, node in enumerate(self._nodes)}
        self._reports: dict[str, NodeReport] = {}
        self._running: dict[Future[dict[str, Any]], Work] = {}
        self._lost: dict[str, str] = {}
        self._values: dict[str, tuple[Any, str]] = {}
        self._failed = False
        self._started = self._flushed = time.perf_counter()
        self.recorded: dict[str, tuple[Record, NodeReport]] = {}
        self.capture = Capture(assessor.workspace.screen)
        self._count()

    def _count(self) -> None:
        """Derive from the reports which nodes are ready, and how many still need each dataset."""
        busy = {work.job.node.name for work in self._running.values()}
        unfinished = [node for node in self._nodes if node.name not in self._reports]
        self._waiting = {
            node.name: {p.name for p in self._pipeline.parents(node) if not self._succeeded(p)}
            for node in unfinished
            if node.name not in busy
        }
        self._ready = sorted(self._position[name] for name, parents in self._waiting.items() if not parents)
        self._needed = Counter(name for node in unfinished for name in set(node.inputs))
        self._needed.update(self._plan.keep.keys())

    def _succeeded(self, node: Node) -> bool:
        return node.name in self._reports and self._reports[node.name].error is None

    def run(self, executor: Executor, workers: int) -> None:
        while True:
            while (
                self._ready and len(self._running) < workers and (self._plan.keep_going or not self._failed)
            ):
                self._start(self._nodes[heapq.heappop(self._ready)], executor)
            if self._running:
                self._collect()
            elif self._hand_back():
                return

    def _start(self, node: Node, executor: Executor) -> None:
        del self._waiting[node.name]
        reasons: list[str] = []
        key = ""
        try:
            os.chdir(self._assessor.folders[node.name])
            verdict = self._assessor.assess(node)
            earlier = self.recorded.get(node.name)
            if node.name in self._lost:
                verdict.reasons = [self._lost[node.name]]
            elif earlier and earlier[0].key == verdict.key:
                self._reuse(node, *earlier)
                return
            elif record := verdict.record:
                self._assessor.store.point(verdict.slot, record)
                report = NodeReport(node.name, "reused", record.accepted, 0.0, record.seconds, record.shown)
                self._reuse(node, record, report)
                return
            reasons, key = verdict.reasons, verdict.key
            self._listener(NodeStarted(node.name, reasons))
            work = Work(self._assessor, verdict, lambda text: self._listener(Notice(text)))
            work.job.progress = lambda done, total: self._listener(NodeProgress(node.name, done, total))
            work.gather(lambda name: self._needed[name] == 1)
            work.guard_earlier_outputs()
        except Lost as lost:
            self._recover(lost, node)
        except (DatasetError, OSError) as error:
            self._finish(node, NodeReport(node.name, "failed", reasons, error=error, signature=key))
        else:
            self._submit(work, executor)

    def _submit(self, work: Work, executor: Executor) -> None:
        try:
            self._running[executor.submit(execute, work.job, self.capture)] = work
        except KeyboardInterrupt:
            work.settle()
            raise

    def _reuse(self, node: Node, record: Record, report: NodeReport) -> None:
        self._data.adopt(node, record.outputs)
        report.shapes = record.shapes
        self._finish(node, report)

    def _collect(self) -> None:
        done = [future for future in self._running if future.done()]
        for future in done or wait(self._running, return_when=FIRST_COMPLETED).done:
            work = self._running.pop(future)
            node = work.job.node
            report = NodeReport(node.name, "ran", work.verdict.reasons, shown=work.job.transcript.items)
            report.signature = work.verdict.key
            try:
                work.settle()
                record = work.record(future.result(), hold=self._lost.pop(node.name, None) is not None)
                self.recorded[node.name] = (record, report)
                report.shapes = record.shapes
            except (Exception, SystemExit) as error:
                report.state, report.error = "failed", _from_users_frames(error)
            now = time.perf_counter()
            report.seconds = report.recorded_seconds = now - work.job.started
            if now - self._flushed > _FLUSH_SECONDS or any(map(self._data.local, node.outputs)):
                self._assessor.store.flush()
                self._flushed = time.perf_counter()
            self._finish(node, report)

    def _finish(self, node: Node, report: NodeReport) -> None:
        self._reports[node.name] = report
        if report.error:
            self._failed = True
            report.reasons = [*report.reasons, f"it raised {type(report.error).__name__}: {report.error}"]
        else:
            for child in self._pipeline.children(node):
                if node.name in (parents := self._waiting.get(child.name, set())):
                    parents.remove(node.name)
                    if not parents:
                        heapq.heappush(self._ready, self._position[child.name])
        self._needed.subtract(set(node.inputs))
        for name in node.inputs + node.outputs:
            if not self._needed[name]:
                self._data.release(name)
        self._listener(NodeFinished(report))

    def _recover(self, lost: Lost, consumer: Node | None) -> None:
        """Run the value's node again. It may give something else, so all that follows it is judged anew."""
        producers = self._pipeline.producers.get(lost.name)
        if not producers:
            error = DatasetError(f"`{lost.name}` cannot be read as it is: {lost}. Run its node first.")
            if consumer is None:
                raise error
            self._finish(consumer, NodeReport(consumer.name, "failed", error=error))
            return
        while self._running:
            self._collect()
        self._lost[producers[0].name] = str(lost)
        for node in self._pipeline.from_nodes(producers[0].name).nodes:
            if self._succeeded(node):
                del self._reports[node.name]
        self._count()

    def _hand_back(self) -> bool:
        """Load what the plan keeps. Returns False if a node has to run again first."""
        self._values = {}
        try:
            for name, known in self._plan.keep.items():
                if all(map(self._succeeded, self._pipeline.producers.get(name, ()))):
                    if (content := self._data.identify(name).output.content) != known:
                        self._values[name] = (self._data.load(name, last=True), content)
        except Lost as lost:
            self._recover(lost, None)
            return False
        return True

    def result(self) -> RunResult:
        causes = {name: name for name, report in self._reports.items() if report.error}
        stopped = (
            f"the run stopped when `{next(iter(causes))}` failed" if causes else "the run was interrupted"
        )
        for node in self._nodes:
            if node.name not in self._reports:
                cause = next((causes[p.name] for p in self._pipeline.parents(node) if p.name in causes), None)
                if cause:
                    causes[node.name] = cause
                self._reports[node.name] = NodeReport(
                    node.name, "blocked", [f"`{cause}` failed" if cause else stopped]
                )
        reports = [self._reports[node.name] for node in self._nodes]
        return RunResult(reports, time.perf_counter() - self._started, self._plan.force, self._values)


def _from_users_frames(error: BaseException) -> BaseException:
    """Start the traceback where the engine called the node."""
    frames = start = error.__traceback__
    while frames:
        code = frames.tb_frame.f_code
        frames = frames.tb_next
        if code.co_name == "execute" and code.co_filename.startswith(OURS):
            start = frames
            break
    return error.with_traceback(start)

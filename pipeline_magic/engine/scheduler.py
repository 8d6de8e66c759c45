"""The one scheduler: judge each node when its inputs are ready, then reuse it or hand it to the executor."""

import heapq
import os
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import ExitStack, chdir, closing, contextmanager

from pipeline_magic.engine import leftovers
from pipeline_magic.engine.assess import Assessor, Verdict
from pipeline_magic.engine.data import Lost
from pipeline_magic.engine.dispatch import dispatcher_for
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
from pipeline_magic.engine.executors.threads import InlineExecutor
from pipeline_magic.engine.plan import Plan
from pipeline_magic.engine.runners import Runner
from pipeline_magic.engine.work import Work
from pipeline_magic.engine.workspace import Workspace
from pipeline_magic.errors import DatasetError
from pipeline_magic.fingerprint.patches import patched
from pipeline_magic.fingerprint.workers import retire_if_environment_changed
from pipeline_magic.graph import Node
from pipeline_magic.store import Record, upkeep

# Records of quick nodes are written in batches. A crash then loses at most this much work.
_FLUSH_SECONDS = 0.1
_EXECUTE = os.path.join("pipeline_magic", "engine", "execute.py")
_WAITING = Notice("Waiting for another run in this project to finish.")


def run(workspace: Workspace, plan: Plan, runner: Runner, listener: Listener) -> RunResult:
    """A node's failure is reported in the result. Only a faulty definition or an interrupt raises."""
    hooks, pipeline = workspace.hooks, plan.pipeline
    with ExitStack() as stack:
        store = stack.enter_context(closing(workspace.open_store()))
        stack.enter_context(chdir(workspace.root))
        hooks.call("before_pipeline_run", pipeline=pipeline)
        if any(map(workspace.is_catalogued, [*pipeline.producers, *plan.as_stored])):
            stack.enter_context(store.exclusive(["the catalog"], lambda: listener(_WAITING)))
        assessor = Assessor(workspace, plan, store)
        assessor.check()
        retire_if_environment_changed()
        schedule = _Schedule(assessor, runner, listener, stack)
        listener(RunStarted([node.name for node in pipeline.nodes], plan.added))
        try:
            schedule.run()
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
        if result.error:
            hooks.call("on_pipeline_error", error=result.error, pipeline=pipeline)
        else:
            hooks.call("after_pipeline_run", run_result=result, pipeline=pipeline)
        return result


class _Schedule:
    def __init__(self, assessor: Assessor, runner: Runner, listener: Listener, locks: ExitStack) -> None:
        self._assessor, self._data, self._plan = assessor, assessor.data, assessor.plan
        self._runner, self._listener = runner, listener
        self._locks: ExitStack | None = locks
        self._patches = ExitStack()
        self._dispatcher = dispatcher_for(runner.executor(), assessor, self._say)
        self._running = self._dispatcher.running
        self._pipeline = self._plan.pipeline
        self._nodes = self._pipeline.nodes
        self._ranked = _ranked(assessor, self._dispatcher.executor)
        self._position = {node.name: position for position, node in enumerate(self._ranked)}
        self._reports: dict[str, NodeReport] = {}
        self._lost: dict[str, str] = {}
        self._failures: Counter[str] = Counter()
        self._values: dict[str, tuple[object, str]] = {}
        self._failed = False
        #: The working folder, unless a node has run since it was entered.
        self._folder = ""
        self._started = self._flushed = time.perf_counter()
        self.recorded: dict[str, tuple[Record, NodeReport]] = {}
        self._count()

    def _say(self, text: str) -> None:
        self._listener(Notice(text))

    def _count(self) -> None:
        """Derive from the reports which nodes are ready, and how many still need each dataset."""
        busy = {work.node.name for work in self._running.values()}
        unfinished = [node for node in self._nodes if node.name not in self._reports]
        succeeded = {name for name, report in self._reports.items() if report.error is None}
        self._waiting = {
            node.name: {p.name for p in self._pipeline.parents(node)} - succeeded
            for node in unfinished
            if node.name not in busy
        }
        self._ready = sorted(self._position[name] for name, parents in self._waiting.items() if not parents)
        inputs = [name for node in unfinished for name in set(node.inputs)]
        self._needed = dict(Counter([*inputs, *self._plan.keep]))

    def _succeeded(self, node: Node) -> bool:
        return node.name in self._reports and self._reports[node.name].error is None

    def run(self) -> None:
        with self._dispatcher.capture.installed(), self._patches, self._executing():
            while True:
                while self._ready and self._has_room() and self._start(self._ranked[self._ready[0]]):
                    pass
                if self._running:
                    self._collect()
                elif self._hand_back():
                    return

    @contextmanager
    def _executing(self) -> Iterator[None]:
        executor = self._dispatcher.executor
        try:
            yield
        except BaseException:
            executor.shutdown(wait=False, cancel_futures=True)
            leftovers.remove(self._assessor)
            raise
        executor.shutdown()
        if self._failures:
            leftovers.remove(self._assessor)

    def _has_room(self) -> bool:
        going = self._plan.keep_going or not self._failed
        return going and (not self._running or len(self._running) < self._runner.capacity())

    def _start(self, node: Node) -> bool:
        """Returns False if the node has to wait for those that are running."""
        folder = self._assessor.folders[node.name]
        if not self._dispatcher.may_enter(folder):
            return False
        try:
            if folder != self._folder:
                os.chdir(folder)
                self._folder = folder
            with self._assessor.lock:
                verdict = self._assessor.assess(node)
        except (DatasetError, OSError) as error:
            self._take(node)
            self._finish(node, NodeReport(node.name, "failed", error=error))
            return True
        if node.name in self._lost:
            verdict.reasons = [self._lost[node.name]]
        elif self._reused(verdict):
            return True
        if self._locks:
            self._lock(self._locks)
            self._patches.enter_context(patched())
        elif self._dispatcher.may_start(verdict.reach):
            self._submit(verdict)
        else:
            return False
        return True

    def _take(self, node: Node) -> None:
        heapq.heappop(self._ready)
        del self._waiting[node.name]

    def _lock(self, locks: ExitStack) -> None:
        """Before the first node runs: two runs of one notebook or module may write the same files."""
        assessor, self._locks = self._assessor, None
        slots = [assessor.workspace.slot(node) for node in self._nodes]

        def waiting() -> None:
            self._listener(_WAITING)
            assessor.store.forget(slots)

        locks.enter_context(assessor.store.exclusive({slot.partition(":")[0] for slot in slots}, waiting))
        leftovers.remove(assessor)

    def _submit(self, verdict: Verdict) -> None:
        node = verdict.node
        self._take(node)
        self._listener(NodeStarted(node.name, verdict.reasons))
        work = Work(self._assessor, verdict, self._say, hold=node.name in self._lost)
        work.job.progress = lambda done, total: self._listener(NodeProgress(node.name, done, total))
        if self._failures[node.name] >= node.retries:
            work.last = {name for name in node.inputs if self._needed[name] == 1}
        self._dispatcher.submit(work)
        self._folder = ""

    def _reused(self, verdict: Verdict) -> bool:
        node, earlier = verdict.node, self.recorded.get(verdict.node.name)
        if earlier and earlier[0].key == verdict.key:
            record, report = earlier
        elif verdict.record:
            record = verdict.record
            self._assessor.store.point(verdict.slot, record)
            report = NodeReport(node.name, "reused", [*record.accepted], 0.0, record.seconds, record.shown)
            self._assessor.workspace.hooks.call("on_node_reused", node=node)
        else:
            return False
        self._take(node)
        self._data.adopt(node, record.outputs)
        report.shapes = record.shapes
        self._finish(node, report)
        return True

    def _collect(self) -> None:
        work, error = self._dispatcher.next_done()
        node, self._folder = work.node, ""
        if isinstance(error, Lost):
            self._recover(error, node)
            return
        report = NodeReport(node.name, "ran", work.verdict.reasons, shown=work.job.transcript.items)
        report.signature = work.verdict.key
        if error is None:
            self._lost.pop(node.name, None)
            record = work.record()
            self.recorded[node.name], report.shapes = (record, report), record.shapes
        elif self._tries_again(node, error):
            return
        else:
            report.state, report.error = "failed", _from_users_frames(error)
        now = time.perf_counter()
        report.seconds = report.recorded_seconds = now - work.job.started
        if now - self._flushed > _FLUSH_SECONDS or any(map(self._data.local, node.outputs)):
            self._assessor.store.flush()
            self._flushed = time.perf_counter()
        self._finish(node, report)

    def _tries_again(self, node: Node, error: BaseException) -> bool:
        self._failures[node.name] += 1
        if (failures := self._failures[node.name]) > node.retries:
            return False
        self._say(
            f"`{node.name}` raised {type(error).__name__}: {error}. Retry {failures} of {node.retries}."
        )
        self._waiting[node.name] = set()
        heapq.heappush(self._ready, self._position[node.name])
        return True

    def _finish(self, node: Node, report: NodeReport) -> None:
        self._reports[node.name] = report
        if report.error:
            self._failed = True
            report.reasons = [*report.reasons, f"it raised {type(report.error).__name__}: {report.error}"]
        else:
            for child in self._pipeline.children(node):
                if (parents := self._waiting.get(child.name)) and node.name in parents:
                    parents.remove(node.name)
                    if not parents:
                        heapq.heappush(self._ready, self._position[child.name])
        for name in set(node.inputs):
            self._needed[name] -= 1
        for name in node.inputs + node.outputs:
            if not self._needed.get(name):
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


def _ranked(assessor: Assessor, executor: Executor) -> list[Node]:
    """The order in which ready nodes start: as defined, or with several workers, longest path first."""
    pipeline = assessor.plan.pipeline
    if isinstance(executor, InlineExecutor):
        return pipeline.nodes
    records = {node.name: assessor.store.latest(assessor.workspace.slot(node)) for node in pipeline.nodes}
    known = [record.seconds for record in records.values() if record]
    usual = sum(known) / len(known) if known else 1.0
    remaining: dict[str, float] = {}
    for node in reversed(pipeline.nodes):
        own = record.seconds if (record := records[node.name]) else usual
        remaining[node.name] = own + max((remaining[c.name] for c in pipeline.children(node)), default=0.0)
    return sorted(pipeline.nodes, key=lambda node: -remaining[node.name])


def _from_users_frames(error: BaseException) -> BaseException:
    """Start the traceback where the engine called the node."""
    frames = start = error.__traceback__
    while frames:
        code = frames.tb_frame.f_code
        frames = frames.tb_next
        if code.co_name == "execute" and code.co_filename.endswith(_EXECUTE):
            start = frames
            break
    return error.with_traceback(start)

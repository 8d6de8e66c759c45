"""Running one node, step by step: gather its inputs, call it, save its outputs, record the result."""

import os
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline_magic.engine import parsed, reasons
from pipeline_magic.engine.assess import Assessor, Verdict
from pipeline_magic.engine.capture import Capture, without_secrets
from pipeline_magic.engine.chunks import Chunks
from pipeline_magic.engine.execute import Job, execute
from pipeline_magic.engine.hook_effects import Effects
from pipeline_magic.engine.replaced import Guard
from pipeline_magic.errors import OutputError
from pipeline_magic.fingerprint import habits, reads
from pipeline_magic.fingerprint.garbage import collecting_rarely
from pipeline_magic.fingerprint.observed import Observed
from pipeline_magic.fingerprint.reads import Read
from pipeline_magic.fingerprint.watch import watching
from pipeline_magic.store import Output, Record


@dataclass(slots=True)
class Findings:
    """What running a node showed, wherever it ran."""

    reads: list[Read] = field(default_factory=list)
    habits: set[str] = field(default_factory=set)
    #: Why the result must not be reused.
    always: list[str] = field(default_factory=list)
    #: The labels of the globals that it changed.
    changed: list[str] = field(default_factory=list)
    outputs: dict[str, Output] = field(default_factory=dict)


class Work:
    """`hold` keeps the outputs in memory for the run, since the store failed to give one back before."""

    def __init__(
        self, assessor: Assessor, verdict: Verdict, say: Callable[[str], None], hold: bool = False
    ) -> None:
        self.verdict, self.node, self.hold = verdict, verdict.node, hold
        self.findings = Findings()
        #: The inputs that nothing else will ask for.
        self.last: set[str] = set()
        #: The inputs as hooks left them, once hooks have heard of the start.
        self.announced: dict[str, Any] | None = None
        self._assessor, self._hooks = assessor, assessor.workspace.hooks
        self._effects = Effects(assessor.hooks, verdict.node, verdict.folder)
        self._guard = Guard(assessor.store, say)
        observed = Observed(verdict.folder, self._guard.before_writing, self._guard.before_removing)
        self.job = Job(verdict.node, verdict.reach, observed, computed=assessor.data.computed)
        self.job.streams = any(map(assessor.workspace.is_catalogued, self.node.outputs))
        # In a notebook, a pattern may start at the root or where the kernel is.
        starts = dict.fromkeys([str(assessor.workspace.root), verdict.folder]) if self.node.reads else ()
        self._declared = [
            assessor.outside.read(
                reads.DECLARED,
                os.path.normpath(os.path.join(start, os.path.expanduser(pattern))),
                verdict.folder,
            )
            for pattern in self.node.reads
            for start in starts
        ]

    def perform(self, capture: Capture) -> None:
        """Every step but the record, in this thread."""
        self.gather()
        try:
            values = self.call(capture)
        except Exception as error:
            self.announce_failure(error)
            raise
        self.announce_end(values)
        for name, value in values.items():
            self.save(name, value)

    def gather(self) -> None:
        if self._hooks.manager and self.announced is None:
            self.announce_start(load=True)
        given, data = self.announced or {}, self._assessor.data
        for name in filter(data.local, self.node.inputs) if self.node.task else ():
            if isinstance(file := data.known(name), Path):
                self.job.files[name] = file
        self.job.inputs = {
            name: given[name] if name in given else self._load(name)
            for name in dict.fromkeys(self.node.inputs)
        }
        if not self._hooks.take_inputs:
            self.announced = self.announced and {}

    def _load(self, name: str) -> Any:
        data = self._assessor.data
        if self.node.task:
            return None
        if (dataset := data.local(name)) is None:
            return data.load(name, name in self.last)
        key = parsed.key_of(name, dataset, self.verdict.parts)
        if key and (value := parsed.recall(self._assessor.store, key)) is not None:
            return value
        # Only the classes that a pickle names matter here: the file itself is an input.
        with collecting_rarely(), watching(Observed()) as loading:
            value = data.load(name, name in self.last)
        self.job.observed.code |= loading.code
        if data.identify(name).output.content != self.verdict.parts[f"{reasons.INPUT}:{name}"]:
            self.findings.always.append(f"{dataset.location()} changed while it was being read")
        elif key:
            parsed.keep(self._assessor.store, key, value)
        return value

    def announce_start(self, load: bool) -> None:
        """Inputs that no hook looks at need not be loaded here."""
        node, inputs = self.node, {}
        for name in dict.fromkeys(node.inputs):
            self._hooks.call("before_dataset_loaded", dataset_name=name, node=node)
            if load:
                inputs[name] = self._load(name)
            self._announce_data("after_dataset_loaded", name, inputs.get(name))
        for answer in self._effects.call("before_node_run", inputs, inputs=dict(inputs)):
            if not isinstance(answer, dict) or not answer.keys() <= set(node.inputs):
                raise OutputError(
                    f"A before_node_run hook returned something other than inputs of `{node.name}`. "
                    "Return None, or a dict of values by dataset name."
                )
            inputs |= answer
        self.announced = inputs

    def _announce_data(self, event: str, name: str, value: Any) -> Any:
        """The value as hooks left it. They hear of each chunk of a generator by itself."""
        if not self._hooks.manager:
            return value
        if isinstance(value, Chunks) and self._hooks.implementations(event):
            return Chunks(self._announce_data(event, name, chunk) for chunk in value)
        self._effects.call(event, {name: value}, dataset_name=name, data=value)
        return value

    def announce_failure(self, error: BaseException) -> None:
        self._effects.unwrap()
        self._hooks.call("on_node_error", error=error, node=self.node, inputs=self.announced)

    def announce_end(self, values: dict[str, Any]) -> None:
        self._effects.unwrap()
        self._effects.call("after_node_run", values, inputs=self.announced, outputs=values)
        if not values:
            self._confirm()

    def _confirm(self) -> None:
        for name in self.node.confirms:
            with self._assessor.workspace.catalog.handling(name, "confirm") as dataset:
                dataset.confirm()  # type: ignore[attr-defined]

    def call(self, capture: Capture) -> dict[str, Any]:
        """The outputs by name."""
        assessor, observed, findings = self._assessor, self.job.observed, self.findings
        # A worker process or native code gives no warning before it writes these again.
        for read in self.verdict.latest.reads if self.verdict.latest else ():
            if read.kind == reads.WRITTEN:
                observed.protect(os.path.join(assessor.workspace.root, read.target))
        lock = nullcontext() if self.job.alone else assessor.lock
        try:
            values = execute(self.job, capture)
        finally:
            self._guard.settle(observed.all_written())
            with lock:
                findings.changed = assessor.code.changed_by_running(self.verdict.reach)
        with lock:
            findings.reads = observed.conclude(assessor.outside)
            if observed.code:
                found = assessor.found_by_name(observed.code)
                found.empty_caches()
                observed.habits |= found.habits & {habits.ASKS_THE_DATE, habits.CONNECTS}
        findings.habits = observed.habits
        return values

    def save(self, name: str, value: Any) -> None:
        """It only tells the hooks of an output that a worker process has saved."""
        value = self._announce_data("before_dataset_saved", name, value)
        if name not in self.findings.outputs:
            saved = self._assessor.data.save(self.node, name, value, self._guard, self.hold)
            self.findings.outputs[name] = saved
        self._announce_data("after_dataset_saved", name, value)
        if name == self.node.outputs[-1]:
            self._confirm()

    def record(self) -> Record:
        verdict, findings = self.verdict, self.findings
        connected = habits.CONNECTS in findings.habits or habits.CONNECTS in verdict.reach.habits
        record = Record(
            key=verdict.key,
            parts=verdict.parts,
            reads=self._declared + findings.reads + self._effects.reads(self._assessor.outside),
            outputs={name: findings.outputs[name] for name in self.node.outputs},
            seconds=time.perf_counter() - self.job.started,
            finished=time.time(),
            always=[
                *sorted(reasons.live(self.node, findings.habits)),
                *findings.always,
                *self._effects.always(self._assessor.lock),
                *map(reasons.changed_a_global, findings.changed),
            ],
            accepted=[reasons.snapshot_taken(time.localtime())] if self.node.task and connected else [],
            shown=without_secrets(self.job.transcript.items),
        )
        keep(self._assessor, verdict, record)
        return record


def keep(assessor: Assessor, verdict: Verdict, record: Record) -> None:
    assessor.store.add(verdict.slot, record)
    # Getting a text may mean parsing its file, and a node that has run before has left most of them.
    parts = verdict.reach.parts
    kept = assessor.store.sources_among(parts.values()) if verdict.latest else ()
    new = {label for label, digest in parts.items() if digest not in kept}
    for label, text in verdict.reach.sources_of(new).items():
        assessor.store.keep_source(parts[label], text)

"""The two halves of running a node that touch the store: gathering its inputs, and recording its result."""

from __future__ import annotations

import os
import time
from collections.abc import Callable
from typing import Any

from pipeline_magic.engine import reasons
from pipeline_magic.engine.assess import Assessor, Verdict
from pipeline_magic.engine.capture import without_secrets
from pipeline_magic.engine.execute import Job
from pipeline_magic.engine.replaced import Guard
from pipeline_magic.fingerprint import habits, reads
from pipeline_magic.fingerprint.observed import Observed
from pipeline_magic.fingerprint.watch import watching
from pipeline_magic.store import Record


class Work:
    def __init__(self, assessor: Assessor, verdict: Verdict, say: Callable[[str], None]) -> None:
        self.verdict = verdict
        self._assessor = assessor
        self._guard = Guard(assessor.store, say)
        self._always: list[str] = []
        observed = Observed(verdict.folder, self._guard.before_writing, self._guard.before_removing)
        self.job = Job(verdict.node, verdict.reach, observed)
        # In a notebook, a pattern may start at the root or where the kernel is.
        starts = dict.fromkeys([str(assessor.workspace.root), verdict.folder]) if verdict.node.reads else ()
        self._declared = [
            assessor.outside.read(
                reads.DECLARED,
                os.path.normpath(os.path.join(start, os.path.expanduser(pattern))),
                verdict.folder,
            )
            for pattern in verdict.node.reads
            for start in starts
        ]

    def guard_earlier_outputs(self) -> None:
        """A worker process or native code gives no warning before it writes these again."""
        for read in self.verdict.latest.reads if self.verdict.latest else ():
            if read.kind == reads.WRITTEN:
                self.job.observed.protect(os.path.join(self._assessor.workspace.root, read.target))

    def gather(self, is_last: Callable[[str], bool]) -> None:
        data = self._assessor.data
        for name in dict.fromkeys(self.verdict.node.inputs):
            dataset = data.local(name)
            if self.verdict.node.task:
                self.job.inputs[name] = None
                continue
            if dataset is None:
                self.job.inputs[name] = data.load(name, is_last(name))
                continue
            # Only the classes that a pickle names matter here: the file itself is an input.
            with watching(Observed()) as loading:
                self.job.inputs[name] = data.load(name, is_last(name))
            self.job.observed.code |= loading.code
            if data.identify(name).output.content != self.verdict.parts[f"{reasons.INPUT}:{name}"]:
                self._always.append(f"{dataset.location()} changed while it was being read")

    def settle(self) -> None:
        """What has to happen whether the function returned or raised."""
        self._guard.settle(self.job.observed.all_written())
        changed = self._assessor.code.changed_by_running(self.verdict.reach)
        self._always += map(reasons.changed_a_global, changed)

    def record(self, values: dict[str, Any], hold: bool) -> Record:
        assessor, verdict, job = self._assessor, self.verdict, self.job
        found = job.observed.conclude(assessor.outside)
        outputs = {
            name: assessor.data.save(verdict.node, name, value, self._guard, hold)
            for name, value in values.items()
        }
        connected = habits.CONNECTS in job.observed.habits or habits.CONNECTS in verdict.reach.habits
        record = Record(
            key=verdict.key,
            parts=verdict.parts,
            reads=self._declared + found,
            outputs=outputs,
            seconds=time.perf_counter() - job.started,
            finished=time.time(),
            always=sorted(reasons.live(verdict.node, job.observed.habits)) + self._always,
            accepted=[reasons.snapshot_taken(time.localtime())] if verdict.node.task and connected else [],
            shown=without_secrets(job.transcript.items),
        )
        keep(assessor, verdict, record)
        return record


def keep(assessor: Assessor, verdict: Verdict, record: Record) -> None:
    assessor.store.add(verdict.slot, record)
    for label, text in verdict.reach.sources.items():
        assessor.store.keep_source(verdict.reach.parts[label], text)

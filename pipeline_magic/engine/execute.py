"""Running one node's function, under watch."""

import os
import time
from collections.abc import Callable, Generator, Iterator
from contextlib import nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline_magic.engine.capture import Capture, Transcript
from pipeline_magic.engine.chunks import drained
from pipeline_magic.engine.figures import own_figures
from pipeline_magic.engine.settings import own_settings
from pipeline_magic.fingerprint import natives, workers
from pipeline_magic.fingerprint.code import Reach
from pipeline_magic.fingerprint.observed import Observed
from pipeline_magic.fingerprint.patches import watching_readers
from pipeline_magic.fingerprint.seeds import seeded
from pipeline_magic.fingerprint.watch import watching
from pipeline_magic.graph import Node


@dataclass(slots=True)
class Job:
    node: Node
    reach: Reach
    observed: Observed
    inputs: dict[str, Any] = field(default_factory=dict)
    #: For a task, which reads them by itself.
    files: dict[str, Path] = field(default_factory=dict)
    transcript: Transcript = field(default_factory=Transcript)
    started: float = field(default_factory=time.perf_counter)
    progress: Callable[[int, int], None] = lambda done, total: None
    #: Whether a generator's items are chunks to save, instead of a value to hand on.
    streams: bool = False
    #: Whether no other node runs in this process meanwhile.
    alone: bool = True
    #: Given an output's name and value, it calls what of the node's code the value has yet to run.
    computed: Callable[[str, Any], Any] = lambda name, value: value


_running: ContextVar[Job] = ContextVar("running")
_NOTHING = nullcontext()


def report_progress(done: int, total: int) -> None:
    """For the function of the running node to call."""
    _running.get().progress(done, total)


def mask_output(mask: Callable[[str], str]) -> None:
    """For a running task to call: what it prints and logs from now on goes through `mask`."""
    _running.get().transcript.mask = mask


def input_files() -> dict[str, Path]:
    """For a running task to call: each input that is a file, in the version that this run reads."""
    return _running.get().files


def execute(job: Job, capture: Capture) -> dict[str, Any]:
    """The node's outputs by name. What it read and showed is left in the job."""
    node, pieces, observed = job.node, job.reach.pieces, job.observed
    os.chdir(observed.folder)
    readers = [reader for piece in pieces for reader in piece.readers]
    _prepare(job, readers)
    args, kwargs = node.arguments(job.inputs)
    job.inputs = {}
    generators = [each for piece in pieces for each in piece.generators]
    token = _running.set(job)
    try:
        with (
            capture.into(job.transcript),
            # A node with no outputs always runs, so what it sets is always there for those after it.
            own_settings(job.reach.habits) if job.reach.habits and node.outputs else _NOTHING,
            seeded(node.name, job.reach.seed, generators) if generators or job.reach.seed else _NOTHING,
            own_figures(capture.screen, job.transcript.keep) if job.alone else _NOTHING,
            watching_readers(readers) if readers else _NOTHING,
            watching(observed),
        ):
            returned = node.func(*args, **kwargs)
            if isinstance(returned, Generator) and (job.streams or not isinstance(node.output_wiring, str)):
                outputs = drained(node, returned)
            else:
                outputs = node.results(returned)
            return {name: job.computed(name, value) for name, value in outputs.items()}
    finally:
        _running.reset(token)
        workers.collect(observed)


def _prepare(job: Job, readers: list[tuple[dict[str, Any], str]]) -> None:
    reach = job.reach
    job.observed.readers = [(owner.get("__name__", ""), name) for owner, name in readers]
    reach.empty_caches()
    if any(piece.cache_clearers or piece.memos for piece in reach.pieces):
        workers.retire_warm_workers()
    if not natives.all_transparent(frozenset().union(*(piece.packages for piece in reach.pieces))):
        job.observed.suspect(text for piece in reach.pieces for text in piece.texts)
        job.observed.suspect(_texts(job.inputs))
        # Setup may hand a library a file to read later, as in DuckDB's `create view`.
        queries = (piece for piece in reach.setup if piece.query_scopes)
        job.observed.suspect(text for piece in queries for text in piece.texts)


def _texts(value: Any, depth: int = 4) -> Iterator[str]:
    if isinstance(value, str | os.PathLike):
        yield os.fsdecode(value)[:4000]
    elif depth and isinstance(value, dict | list | tuple) and len(value) <= 1000:
        for item in value.values() if isinstance(value, dict) else value:
            yield from _texts(item, depth - 1)

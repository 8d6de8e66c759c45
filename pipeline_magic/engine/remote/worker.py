"""A node's run, in a worker. It reads its inputs from the store and saves its outputs there by itself."""

import atexit
import dataclasses
import os
import pickle
import platform
import sys
import threading
import time
import traceback
from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pipeline_magic.catalog import AbstractDataset, DataCatalog
from pipeline_magic.engine import reasons
from pipeline_magic.engine.assess import Assessor, Verdict
from pipeline_magic.engine.capture import Capture, without_secrets
from pipeline_magic.engine.data import Held, Lost
from pipeline_magic.engine.executors.threads import InlineExecutor, interrupt
from pipeline_magic.engine.plan import Plan
from pipeline_magic.engine.remote.messages import Errand, Unfit, WorkerError
from pipeline_magic.engine.remote.packing import MAIN, globals_of, unpack
from pipeline_magic.engine.remote.world import Console, World
from pipeline_magic.engine.work import Findings, Work
from pipeline_magic.engine.workspace import Workspace
from pipeline_magic.fingerprint import habits, seeds
from pipeline_magic.fingerprint.observed import Observed
from pipeline_magic.fingerprint.patches import patched
from pipeline_magic.fingerprint.watch import watching
from pipeline_magic.graph import Node, Pipeline
from pipeline_magic.store import Record, pickling
from pipeline_magic.store.records import Shown


@dataclass
class Order:
    """One node, with all that it needs from the process that started the run."""

    node: Node
    root: Path
    folder: str
    #: The notebook's globals that it reaches.
    names: dict[str, Any]
    #: Digests by module and name, of the modules' globals that it reaches.
    expected: dict[tuple[str, str], str]
    parts: dict[str, str]
    seed: str | None
    latest: Record | None
    params: dict[str, Any]
    #: Files, each with its catalog entry.
    datasets: dict[str, tuple[AbstractDataset, dict[str, Any]]]
    #: The version of each input that is a file, or what is known of it and the module that it comes from.
    inputs: dict[str, Path | tuple[Held, str | None]]
    #: Inputs as hooks left them.
    given: dict[str, Any]
    last: set[str]
    streams: bool
    #: The outputs to send back instead of saving them.
    returned: set[str]
    #: The outputs that something will ask for.
    needed: set[str]


@dataclass
class Reply:
    findings: Findings = field(default_factory=Findings)
    shown: list[Shown] = field(default_factory=list)
    #: The file of each output that it saved to the catalog.
    files: dict[str, Path] = field(default_factory=dict)
    #: Rows for the store's index, which has one writer in a run.
    rows: dict[str, list[Any]] = field(default_factory=dict)
    #: Pickled, so that the user's classes go by name.
    values: list[Any] | None = None
    error: list[Any] | None = None
    #: The error as text, for one that does not unpickle.
    traceback: str = ""
    unfit: str = ""
    #: Without the wait for a worker to start.
    seconds: float = 0.0


class _Catalog(DataCatalog):
    def __init__(self, datasets: dict[str, tuple[AbstractDataset, dict[str, Any]]]) -> None:
        super().__init__({name: dataset for name, (dataset, _) in datasets.items()})
        self._sent = datasets

    def entry(self, name: str) -> dict[str, Any]:
        return self._sent[name][1]


@dataclass
class _State:
    """It belongs to the process."""

    #: Some libraries keep their settings by thread, so setup and every node share one.
    executor: Executor | None = None
    world: World | None = None
    thread: int | None = None
    #: The last node's outputs by checksum, for a consumer that comes straight after it.
    kept: dict[str, Held] = field(default_factory=dict)

    def leave(self) -> None:
        world, self.world, self.kept = self.world, None, {}
        if world:
            world.close()


_state = _State()
atexit.register(_state.leave)


def end(run: str) -> None:
    """Stop the run's node if it is still going, and let go of the run's code and values."""

    def is_current() -> bool:
        return _state.world is not None and _state.world.run == run

    if is_current() and _state.executor:
        if _state.thread:
            interrupt(_state.thread)
        _state.executor.submit(lambda: _state.leave() if is_current() else None)


def serve(errand: Errand) -> Reply:
    """Whatever goes wrong is in the reply."""
    if _state.executor is None:
        on_main = threading.current_thread() is threading.main_thread()
        _state.executor = InlineExecutor() if on_main else ThreadPoolExecutor(1)
    return _state.executor.submit(_reply_to, errand).result()


def _reply_to(errand: Errand) -> Reply:
    reply = Reply()
    with ExitStack() as stack:
        try:
            _state.thread = threading.get_ident()
            stack.callback(setattr, _state, "thread", None)
            _serve(errand, reply, stack)
        except Unfit as reason:
            reply.unfit = str(reason)
            _state.leave()
        except BaseException as error:
            reply.traceback = "".join(traceback.format_exception(error))
            with suppress(Exception):
                from tblib import pickling_support

                pickling_support.install(error)
                reply.error = _pickled(error)
    return reply


def _pickled(value: Any) -> list[Any]:
    return list(map(bytearray, pickling.dumps(value, {}).segments))


@contextmanager
def _or_unfit(what: str) -> Iterator[None]:
    """Nothing of the node has run yet, so it can still run elsewhere."""
    try:
        yield
    except Unfit, Lost:
        raise
    except Exception as error:
        raise Unfit(f"a worker could not {what} ({type(error).__name__}: {error})") from None


def _serve(errand: Errand, reply: Reply, stack: ExitStack) -> None:
    if not os.path.exists(errand.spool):
        raise WorkerError(
            f"The worker for `{errand.node}` does not see {Path(errand.spool).parent}. "
            "Share the project's folder with every worker, under the same path."
        )
    if errand.python != sys.version_info[:2]:
        raise Unfit(f"the worker has Python {platform.python_version()}")
    spool = stack.enter_context(open(errand.spool, "ab", buffering=0))  # noqa: SIM115

    def send(message: tuple[str, Any]) -> None:
        # Looking for secrets reads every environment variable, and that is not the node's doing.
        with suppress(OSError), watching(Observed()):
            spool.write(pickle.dumps(message if message[0] == "progress" else without_secrets([message])[0]))

    with _or_unfit("set up its code"):
        if _state.world is None or _state.world.run != errand.run:
            _state.leave()
            _state.world = World(errand.run, errand.world)
        world = _state.world
        stack.enter_context(world.entered(errand.variables))
        order: Order = unpack(errand.job)
        globals_of(MAIN).update(order.names)
        os.chdir(order.folder)
        assessor = _assessor(order, world, errand.run, reply, stack)
        verdict = _verified(assessor, order)
    work = Work(assessor, verdict, lambda text: send(("notice", text)))
    work.last, work.announced, work.job.streams = order.last, order.given, order.streams
    work.job.progress = lambda done, total: send(("progress", (done, total)))
    reply.findings, reply.shown = work.findings, work.job.transcript.items
    Console.send = send
    stack.callback(setattr, Console, "send", None)
    stack.callback(lambda: setattr(reply, "seconds", time.perf_counter() - work.job.started))
    capture = Capture(world.screen)
    with capture.installed(), patched():
        with _or_unfit("load its inputs"):
            work.gather()
        values = work.call(capture)
        _deliver(work, values, assessor, order, reply)


def _assessor(order: Order, world: World, run: str, reply: Reply, stack: ExitStack) -> Assessor:
    catalog = _Catalog(order.datasets)
    workspace = Workspace(order.root, catalog, order.params, notebook=world.notebook, folder=order.folder)
    store = stack.enter_context(closing(workspace.open_store()))
    store.values.draft_mark = run
    stack.callback(lambda: reply.rows.update(store.database.take_pending()))
    plan = Plan(Pipeline([order.node]), frozenset([order.node.name]), force=True)
    assessor = Assessor(workspace, plan, store)
    kept, _state.kept = _state.kept, {}
    for name, known in order.inputs.items():
        if isinstance(known, Path):
            assessor.data.take(name, known)
        else:
            held, home = known
            held = kept.get(held.output.checksum, held)
            assessor.data.take(name, dataclasses.replace(held, home=globals_of(home) if home else {}))
    return assessor


def _verified(assessor: Assessor, order: Order) -> Verdict:
    """A result is never recorded under code that did not make it."""
    verdict = assessor.assess(order.node)
    for (module, name), digest in order.expected.items():
        piece = assessor.code.of_global(globals_of(module), name) if name else verdict.reach.pieces[0]
        if piece.digest != digest:
            raise Unfit(f"{piece.label} is not what importing {module} gives")
    for key, version in order.parts.items():
        if key.startswith(reasons.LIBRARY) and verdict.parts.get(key, version) != version:
            raise Unfit(f"the worker has {key.partition(':')[2]} {verdict.parts[key]}, not {version}")
    seeds.scatter(generator for piece in verdict.reach.pieces for generator in piece.generators)
    reach = dataclasses.replace(verdict.reach, seed=order.seed)
    return dataclasses.replace(verdict, reach=reach, parts=order.parts, latest=order.latest)


def _deliver(work: Work, values: dict[str, Any], assessor: Assessor, order: Order, reply: Reply) -> None:
    for label in work.findings.changed:
        raise Unfit(f"it changes {label}")
    if habits.SETS_A_VARIABLE in work.findings.habits:
        raise Unfit("it sets an environment variable")
    for name in order.returned:
        try:
            pickling.dumps(values[name], {})
        except Exception as error:
            raise Unfit(f"its output `{name}` cannot be pickled ({error})") from None
    reply.values = _pickled({name: values.pop(name) for name in order.returned})
    # Files come last: they must not be saved twice.
    for name in sorted(values, key=order.datasets.__contains__):
        work.save(name, values.pop(name))
        known = assessor.data.known(name)
        if isinstance(known, Path):
            reply.files[name] = known
        elif name in order.needed and not known.output.checksum:
            raise Unfit(f"its output `{name}` cannot be pickled, or not stored")
        elif name in order.needed and known.copier:
            _state.kept[known.output.checksum] = known

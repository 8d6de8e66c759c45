"""Where each node runs: in the calling thread, in another thread, or in another process."""

from collections.abc import Callable
from concurrent.futures import (
    FIRST_COMPLETED,
    BrokenExecutor,
    Executor,
    Future,
    ThreadPoolExecutor,
    wait,
)
from functools import cached_property, partial
from typing import Any

from pipeline_magic.engine.assess import Assessor
from pipeline_magic.engine.capture import Capture
from pipeline_magic.engine.executors.threads import InlineExecutor, Threads
from pipeline_magic.engine.settings import for_another_thread
from pipeline_magic.engine.work import Work
from pipeline_magic.errors import DefinitionError
from pipeline_magic.fingerprint import habits
from pipeline_magic.fingerprint.code import Reach
lazy from pipeline_magic.engine.remote.courier import Courier
lazy from pipeline_magic.engine.remote.messages import Unfit, WorkerError, serve

_RELAY_SECONDS = 0.1
_PROCESS_WIDE = {habits.DRAWS, habits.SEEDS, habits.SETS_OPTIONS, habits.ASKS_THE_USER}
_HERE = InlineExecutor()


def dispatcher_for(executor: Executor, assessor: Assessor, say: Callable[[str], None]) -> Dispatcher:
    if isinstance(executor, InlineExecutor):
        return Dispatcher(executor, assessor, say)
    kind = _ToThreads if isinstance(executor, Threads | ThreadPoolExecutor) else _ToProcesses
    return kind(executor, assessor, say)


class Dispatcher:
    """This one runs every node in the calling thread."""

    def __init__(self, executor: Executor, assessor: Assessor, say: Callable[[str], None]) -> None:
        self.executor, self._assessor, self._say = executor, assessor, say
        self.capture = Capture(assessor.workspace.screen)
        self.running: dict[Future[Any], Work] = {}

    def may_enter(self, folder: str) -> bool:
        """Whether the working folder may become this one now."""
        return True

    def may_start(self, reach: Reach) -> bool:
        return True

    def submit(self, work: Work) -> None:
        self.running[_HERE.submit(work.perform, self.capture)] = work

    def next_done(self) -> tuple[Work, BaseException | None]:
        """Wait for a node to end. Its outputs are saved, unless there is an error."""
        future = self._wait()
        return self.running.pop(future), future.exception()

    def _wait(self) -> Future[Any]:
        done = [future for future in self.running if future.done()]
        while not done:
            self._meanwhile()
            done = list(wait(self.running, _RELAY_SECONDS, FIRST_COMPLETED).done)
        return done[0]

    def _meanwhile(self) -> None:
        """Nodes are running."""


def needs_the_process(reach: Reach) -> bool:
    """Seeds, figures, library settings and caches belong to the process, so such a node runs alone."""
    return (
        reach.seed is not None
        or not _PROCESS_WIDE.isdisjoint(reach.habits)
        or any(
            piece.generators or piece.cache_clearers or piece.memos or piece.assigns for piece in reach.pieces
        )
    )


class _ToThreads(Dispatcher):
    def may_enter(self, folder: str) -> bool:
        return all(work.verdict.folder == folder for work in self.running.values())

    def may_start(self, reach: Reach) -> bool:
        return not (self.running and needs_the_process(reach))

    def submit(self, work: Work) -> None:
        if needs_the_process(work.verdict.reach):
            super().submit(work)
        else:
            work.job.alone = False
            self.running[self.executor.submit(for_another_thread(partial(work.perform, self.capture)))] = work


class _ToProcesses(Dispatcher):
    def __init__(self, executor: Executor, assessor: Assessor, say: Callable[[str], None]) -> None:
        super().__init__(executor, assessor, say)
        self._away: set[Work] = set()

    @cached_property
    def _courier(self) -> Courier:

        return Courier(self._assessor, self._say)

    def submit(self, work: Work) -> None:
        future: Future[Any] = Future()
        try:
            errand = self._courier.errand(work)
            self._away.add(work)
            future = self.executor.submit(serve, errand)
        except DefinitionError:
            raise
        except Exception as error:
            future.set_exception(error)
        self.running[future] = work

    def next_done(self) -> tuple[Work, BaseException | None]:
        future = self._wait()
        work = self.running.pop(future)
        if work in self._away:
            self._away.remove(work)
            self._courier.dismiss(work)
        error = future.exception()
        if isinstance(error, BrokenExecutor):
            error = WorkerError(
                f"The worker that ran `{work.node.name}` was lost ({_cause(error)}). It may have been "
                "killed, or run out of memory. Run again, with fewer --workers if memory is short."
            )
            error = _HERE.submit(work.announce_failure, error).exception() or error
        elif error is None:
            error = _HERE.submit(self._courier.receive, work, future.result()).exception()
        if isinstance(error, Unfit):
            self._say(f"`{work.node.name}` runs in this process, not in a worker: {error}.")
            error = _HERE.submit(work.perform, self.capture).exception()
        return work, error

    def _meanwhile(self) -> None:
        self._courier.relay()


def _cause(error: BaseException) -> str:
    """loky's message is a paragraph, with the signal in braces."""
    text = str(error)
    return text.partition("{")[2].partition("}")[0] or text.partition("\n")[0]

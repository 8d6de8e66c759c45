"""Worker processes on this machine. They stay warm between runs, and end with their parent."""

import os
import signal
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from multiprocessing.util import Finalize
from typing import Any

lazy from loky import BrokenProcessPool, ProcessPoolExecutor

from pipeline_magic.engine.executors.lanes import Lanes, worker_environment
from pipeline_magic.engine.remote.messages import Errand, end
lazy from pipeline_magic.lifetime import end_with

_IDLE_SECONDS = 1800

# Each worker is a pool of its own, since one death breaks a whole pool. With it is what it was started for.
_warm: dict[Any, object] = {}


class Processes(Executor):
    def __init__(self, share: int) -> None:
        self._environment = worker_environment(share)
        self._lanes: Lanes[Any] = Lanes()

    def submit[T](self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:

        errand: Errand = args[0]
        purpose = (errand.setting, self._environment, dict(os.environ))
        busy = self._lanes.busy()
        for pool in [pool for pool in _warm if _warm[pool] != purpose and pool not in busy]:
            _end(pool)
        if (pool := self._lanes.idle(_warm, errand)) is None:
            pool = ProcessPoolExecutor(
                1, timeout=_IDLE_SECONDS, initializer=_start, initargs=(os.getpid(),), env=self._environment
            )
            if not _warm:
                # A process that multiprocessing started waits for its children before it ends.
                Finalize(None, _end_all, exitpriority=20)
            _warm[pool] = purpose
        try:
            future: Future[T] = pool.submit(fn, *args, **kwargs)
        except BrokenProcessPool:
            _end(pool)
            return self.submit(fn, *args, **kwargs)
        self._lanes.give(pool, errand, future)
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:

        if cancel_futures:
            _end_all()
        for pool in _warm.keys() & self._lanes.last:
            with suppress(BrokenProcessPool):
                pool.submit(end, self._lanes.run)


def _end_all() -> None:
    for pool in list(_warm):
        _end(pool)


def _end(pool: Any) -> None:
    del _warm[pool]
    pool.shutdown(wait=True, kill_workers=True)


def _start(parent: int) -> None:

    # An interrupt reaches the whole process group. The parent decides what follows.
    signal.signal(signal.SIGINT, lambda *_: None)
    end_with(parent)

"""A Dask cluster. Each node is pinned to one worker, so that Dask never runs it a second time by itself."""

import logging
import os
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import ExitStack, suppress
from functools import cached_property
from typing import Any

lazy import dask
lazy import psutil
lazy from distributed import Client, KilledWorker, LocalCluster, default_client
lazy from distributed.core import Status

from pipeline_magic.engine.executors.lanes import Lanes, worker_environment
from pipeline_magic.engine.executors.threads import Threads
from pipeline_magic.engine.remote.messages import Errand, end
from pipeline_magic.errors import DefinitionError

_POLL_SECONDS = 0.3
_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60


class Cluster(Executor):
    """It connects, or starts `size` local workers, only when a node has to run."""

    def __init__(self, address: str | None, client: Any, size: int, share: int) -> None:
        self._address, self._given, self._size, self._share = address, client, size, share
        self._lanes: Lanes[str] = Lanes()
        self._waiters = Threads()
        self._own = ExitStack()
        self._local: Any = None

    @cached_property
    def _client(self) -> Any:

        if self._given:
            return self._given
        if self._address is None:
            with suppress(ValueError):
                return default_client()
            self._local = self._start()
        try:
            client = Client(self._address or self._local, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise DefinitionError(
                f"No Dask scheduler answers at {self._address} ({error}). Check --address, "
                "or leave it out to start a local cluster."
            ) from None
        self._own.callback(client.close)
        return client

    def _start(self) -> Any:

        environment = worker_environment(self._share)
        # Dask sets these in this process, for its workers to inherit.
        before = {name: os.environ.get(name) for name in environment}
        self._own.callback(_restore, before)
        settings = {"distributed.nanny.pre-spawn-environ": environment, "distributed.worker.daemon": False}
        self._own.enter_context(dask.config.set(settings))
        cluster = LocalCluster(
            n_workers=self._size,
            threads_per_worker=1,
            memory_limit=0,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            silence_logs=logging.CRITICAL,
        )
        _restore(before)
        self._own.callback(cluster.close)
        return cluster

    def capacity(self) -> int:
        """A worker takes one node at a time, since seeds and the working folder belong to its process."""
        return len({*self._client.nthreads(), *self._lanes.busy()})

    def submit[T](self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        errand: Errand = args[0]
        deadline = time.monotonic() + _WORKER_SECONDS
        while (worker := self._lanes.idle(self._client.nthreads(), errand)) is None:
            if time.monotonic() > deadline:
                raise BrokenExecutor(f"the cluster has had no free worker for {_WORKER_SECONDS} s")
            time.sleep(_POLL_SECONDS)
        task = self._client.submit(fn, *args, workers=[worker], pure=False, **kwargs)
        future: Future[T] = self._waiters.submit(self._await, task, worker)
        self._lanes.give(worker, errand, future)
        return future

    def _await(self, task: Any, worker: str) -> Any:

        try:
            while worker in self._client.nthreads():
                with suppress(TimeoutError):
                    return task.result(_POLL_SECONDS)
        except KilledWorker:
            pass
        except ModuleNotFoundError as error:
            raise BrokenExecutor(f"{worker} has no `{error.name}`; install it there") from None
        finally:
            task.cancel()
        raise BrokenExecutor(f"{worker} left the cluster")

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with self._own:
            self._waiters.shutdown(wait, cancel_futures=cancel_futures)
            if self._local and cancel_futures:
                self._kill()
            elif self._lanes.last and not self._local:
                with suppress(OSError):
                    present = list(self._lanes.last.keys() & self._client.nthreads().keys())
                    self._client.run(end, self._lanes.run, workers=present, on_error="ignore")

    def _kill(self) -> None:
        """Closing alone would wait for the nodes."""
        for nanny in self._local.workers.values():
            nanny.status = Status.closing_gracefully  # or it would start another
            with suppress(psutil.Error, TypeError):
                worker = psutil.Process(int(nanny.pid))
                for process in [*worker.children(recursive=True), worker]:
                    process.kill()


def _restore(variables: dict[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value

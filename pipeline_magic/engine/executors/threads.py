"""Executors that share this process."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import ExitStack
from typing import Any
lazy import ctypes

_PATIENCE_SECONDS = 0.5


class InlineExecutor(Executor):
    def submit[T](self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except (Exception, SystemExit) as error:
            future.set_exception(error)
        return future


def interrupt(thread: int | None) -> None:
    """The thread raises KeyboardInterrupt as soon as it runs Python code again."""
    ctypes.pythonapi.PyThreadState_SetAsyncExc(
        ctypes.c_ulong(thread or 0), ctypes.py_object(KeyboardInterrupt)
    )


class Threads(Executor):
    """A thread for each call. Unlike a pool's, one that is stuck in native code does not hold up the exit."""

    def __init__(self) -> None:
        self._threads: set[threading.Thread] = set()

    def submit[T](self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()

        def run() -> None:
            try:
                future.set_result(fn(*args, **kwargs))
            except BaseException as error:
                if not future.done():
                    future.set_exception(error)

        thread = threading.Thread(target=run, name="pipeline-magic", daemon=True)
        self._threads = {*filter(threading.Thread.is_alive, self._threads), thread}
        thread.start()
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        threads = list(filter(threading.Thread.is_alive, self._threads))
        for thread in threads if cancel_futures else ():
            interrupt(thread.ident)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        for thread in threads:
            thread.join(None if wait else max(0.0, deadline - time.monotonic()))


class NodeThreads(Threads):
    """While these run, each native thread pool has its share of the cores."""

    def __init__(self, share: int) -> None:
        super().__init__()
        self._share = share
        self._pools: Any = None
        self._undo = ExitStack()

    def submit[T](self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        if self._pools is None:
            from threadpoolctl import ThreadpoolController

            pools = ThreadpoolController()
            larger = [pool["filepath"] for pool in pools.info() if pool["num_threads"] > self._share]
            self._pools = pools.select(filepath=larger)
            self._undo.enter_context(self._pools.limit(limits=self._share))

        def limited() -> T:
            self._pools.limit(limits=self._share, user_api="openmp")  # each thread has its own limit
            return fn(*args, **kwargs)

        return super().submit(limited)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with self._undo:
            super().shutdown(wait, cancel_futures=cancel_futures)

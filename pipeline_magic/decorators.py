"""Decorators for a node's function, or for `.decorate()`."""

import functools
import logging
import threading
import time
from collections.abc import Callable

lazy import psutil

_log = logging.getLogger(__name__)
_SAMPLE_SECONDS = 0.01


def log_time[**P, T](func: Callable[P, T]) -> Callable[P, T]:
    """Log how long each call takes."""

    @functools.wraps(func)
    def timed(*args: P.args, **kwargs: P.kwargs) -> T:
        __tracebackhide__ = True
        started = time.perf_counter()
        result = func(*args, **kwargs)
        _log.info("%s took %.3f s", timed.__name__, time.perf_counter() - started)
        return result

    return timed


def mem_profile[**P, T](func: Callable[P, T]) -> Callable[P, T]:
    """Log the most memory that the process held during each call, sampled every 10 ms."""

    @functools.wraps(func)
    def profiled(*args: P.args, **kwargs: P.kwargs) -> T:
        __tracebackhide__ = True

        process, done = psutil.Process(), threading.Event()
        sizes = [process.memory_info().rss]

        def sample() -> None:
            while not done.wait(_SAMPLE_SECONDS):
                sizes[0] = max(sizes[0], process.memory_info().rss)

        threading.Thread(target=sample, daemon=True).start()
        try:
            result = func(*args, **kwargs)
        finally:
            done.set()
        _log.info("%s peaked at %.1f MB", profiled.__name__, max(sizes[0], process.memory_info().rss) / 1e6)
        return result

    return profiled

"""A runner only supplies the executor. One scheduler drives them all."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Executor, Future
from typing import Any, TypeVar

from pipeline_magic.errors import DefinitionError, suggest

T = TypeVar("T")


class Runner(ABC):
    #: How many nodes may run at once.
    workers = 1

    @abstractmethod
    def executor(self) -> Executor: ...


class _InlineExecutor(Executor):
    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        try:
            future.set_result(fn(*args, **kwargs))
        except (Exception, SystemExit) as error:
            future.set_exception(error)
        return future


class SequentialRunner(Runner):
    """One node at a time, in the calling thread, where debuggers and interrupts reach it."""

    def executor(self) -> Executor:
        return _InlineExecutor()


RUNNERS: dict[str, type[Runner]] = {"SequentialRunner": SequentialRunner}


def runner_for(choice: str | Runner | None) -> Runner:
    if isinstance(choice, Runner):
        return choice
    name = choice or "SequentialRunner"
    if name not in RUNNERS:
        raise DefinitionError(
            f"There is no runner `{name}`.{suggest(name, RUNNERS)} Use {', '.join(RUNNERS)}."
        )
    return RUNNERS[name]()

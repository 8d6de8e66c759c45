"""A runner only supplies the executor. One scheduler drives them all."""

import importlib
from abc import ABC, abstractmethod
from concurrent.futures import Executor
from importlib.util import find_spec
from typing import Any

lazy from loky import cpu_count

from pipeline_magic.engine.executors.threads import InlineExecutor, NodeThreads
from pipeline_magic.errors import DefinitionError, suggest
lazy from pipeline_magic.engine.direct import run_directly
lazy from pipeline_magic.engine.executors.cluster import Cluster
lazy from pipeline_magic.engine.executors.processes import Processes
lazy from pipeline_magic.graph import Pipeline


def _cores() -> int:
    """Those that this process may use, in a container too."""
    return int(cpu_count())


class Runner(ABC):
    """`is_async` is Kedro's, and changes nothing."""

    max_workers: int | None = None

    def __init__(self, max_workers: int | None = None, is_async: bool = False) -> None:
        if max_workers is not None and (type(max_workers) is not int or max_workers < 1):
            raise DefinitionError(f"The number of workers is a whole number from 1 up, not {max_workers!r}.")
        self.max_workers = max_workers

    @abstractmethod
    def executor(self) -> Executor:
        """A new one for each run. Unless it is a pool of threads, it must run calls in other processes."""

    def capacity(self) -> int:
        """How many nodes may run at once."""
        self.max_workers = self.max_workers or _cores()
        return self.max_workers

    def _share(self) -> int:
        return max(1, _cores() // Runner.capacity(self))

    def run(
        self, pipeline: Pipeline, catalog: Any, hook_manager: Any = None, run_id: str | None = None
    ) -> dict[str, Any]:
        """As in Kedro. Returns a dataset for each output that no node reads."""
        __tracebackhide__ = True
        return run_directly(self, pipeline, catalog, hook_manager, run_id)


class SequentialRunner(Runner):
    """One node at a time, in the calling thread, where debuggers and interrupts reach it."""

    def executor(self) -> Executor:
        return InlineExecutor()

    def capacity(self) -> int:
        return 1


class ThreadRunner(Runner):
    """For nodes that wait, or that spend their time in native code."""

    def executor(self) -> Executor:
        return NodeThreads(self._share())


class ParallelRunner(Runner):
    """Worker processes on this machine."""

    def executor(self) -> Executor:

        return Processes(self._share())


class DaskRunner(Runner):
    """The cluster at `address`, or that of `client` or the current client, or else a local one."""

    def __init__(
        self,
        max_workers: int | None = None,
        is_async: bool = False,
        address: str | None = None,
        client: Any = None,
    ) -> None:
        super().__init__(max_workers, is_async)
        if not find_spec("distributed"):
            raise DefinitionError("DaskRunner needs the `dask` extra. Run `pip install distributed`.")
        self._address, self._client = address, client
        self._cluster: Cluster | None = None

    def executor(self) -> Executor:

        size = self.max_workers or _cores()
        self._cluster = Cluster(self._address, self._client, size, max(1, _cores() // size))
        return self._cluster

    def capacity(self) -> int:
        there = self._cluster.capacity() if self._cluster else 1
        return min(there, self.max_workers or there)


RUNNERS: dict[str, type[Runner]] = {
    kind.__name__: kind for kind in (SequentialRunner, ThreadRunner, ParallelRunner, DaskRunner)
}


def runner_for(
    choice: str | Runner | type[Runner] | None,
    parallel: bool = False,
    workers: int | None = None,
    address: str | None = None,
) -> Runner:
    """`workers` alone means processes, and `address` alone Dask."""
    if isinstance(choice, Runner):
        if parallel or workers or address:
            raise DefinitionError("A runner object takes its options when it is made, not as flags.")
        return choice
    implied = DaskRunner if address else ParallelRunner if parallel or workers else SequentialRunner
    kind = _named(choice) if isinstance(choice, str) else choice or implied
    if not (isinstance(kind, type) and issubclass(kind, Runner)):
        raise DefinitionError(
            f"`{choice}` is not a runner. Subclass pipeline_magic.Runner, and give it `executor`."
        )
    if parallel and kind is not ParallelRunner:
        raise DefinitionError(f"--parallel means ParallelRunner, not {kind.__name__}. Leave one out.")
    if address and not issubclass(kind, DaskRunner):
        raise DefinitionError(f"--address is for DaskRunner, not {kind.__name__}. Leave one out.")
    options: dict[str, Any] = {"max_workers": workers, "address": address}
    try:
        return kind(**{name: value for name, value in options.items() if value is not None})
    except TypeError as error:
        raise DefinitionError(f"The runner `{kind.__name__}` cannot be made: {error}.") from None


def _named(name: str) -> Any:
    module, _, attribute = name.rpartition(".")
    if module and module != "kedro.runner":
        try:
            return getattr(importlib.import_module(module), attribute)
        except (ImportError, AttributeError) as error:
            raise DefinitionError(f"The runner `{name}` cannot be loaded: {error}. Check its path.") from None
    for known, kind in RUNNERS.items():
        if attribute.lower() in (known.lower(), known.lower().removesuffix("runner")):
            return kind
    raise DefinitionError(
        f"There is no runner `{name}`.{suggest(name, RUNNERS)} Use {', '.join(RUNNERS)}, or module.Class."
    )

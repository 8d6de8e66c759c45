"""What a node's worker processes read. Each task is watched where it runs, and reports through a file."""

import functools
import os
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
lazy import shutil
lazy import tempfile

from pipeline_magic.fingerprint.callers import Caller
from pipeline_magic.fingerprint.observed import Observed
from pipeline_magic.fingerprint.watch import report, watching
from pipeline_magic.signatures import signature_of
lazy from pipeline_magic.fingerprint.patches import patched, watching_readers

#: Module, class, and a pattern for the methods that send work to another process.
POOLS: tuple[tuple[str, str, str], ...] = (
    ("concurrent.futures.process", "ProcessPoolExecutor", "submit"),
    ("joblib.externals.loky.process_executor", "ProcessPoolExecutor", "submit"),
    ("loky.process_executor", "ProcessPoolExecutor", "submit"),
    ("multiprocessing.pool", "Pool", "apply_async|_map_async|imap|imap_unordered"),
    ("multiprocessing.process", "BaseProcess", "start"),
)
#: Pools that take an `initializer`, and whose workers end with them.
INITIALISED_POOLS: tuple[tuple[str, str], ...] = (
    ("concurrent.futures.process", "ProcessPoolExecutor"),
    ("multiprocessing.pool", "Pool"),
)

_environment_seen: dict[str, str] = {}


@dataclass
class _Watched:
    task: Callable[..., Any]
    spool: str
    readers: list[tuple[str, str]]
    folder: str
    parent: int

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if os.getpid() == self.parent:  # a pool of threads
            return self.task(*args, **kwargs)

        # A warm worker is still in the folder where it started.
        os.chdir(self.folder)
        observed = Observed()
        readers = [
            (vars(sys.modules[module]), name) for module, name in self.readers if module in sys.modules
        ]
        try:
            with patched(), watching_readers(readers), watching(observed):
                return self.task(*args, **kwargs)
        finally:
            collect(observed)
            if observed != Observed() and os.path.isdir(self.spool):
                descriptor, draft = tempfile.mkstemp(dir=self.spool)
                with open(descriptor, "wb") as file:
                    pickle.dump(observed, file)
                os.replace(draft, f"{draft}.report")


def sending_watched(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def wrapper(self: Any, /, *args: Any, **kwargs: Any) -> Any:
        for watch, by in _watchers():
            if args:
                args = (watch(args[0]), *args[1:])
            elif "func" in kwargs:
                kwargs["func"] = watch(kwargs["func"])
            elif by.is_user and by.standard <= {"multiprocessing", "start"}:
                self.run = watch(self.run)
        return method(self, *args, **kwargs)

    return wrapper


def starting_watched(initialise: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(initialise)
    def wrapper(*args: Any, **kwargs: Any) -> None:
        call = signature_of(initialise).bind(*args, **kwargs)
        if call.arguments.get("initializer"):
            for watch, _ in _watchers():
                call.arguments["initializer"] = watch(call.arguments["initializer"])
        initialise(*call.args, **call.kwargs)

    return wrapper


def _watchers() -> list[tuple[Callable[[Any], _Watched], Caller]]:
    """What wraps a task for the running node, and who is asking. Empty if no node is running."""
    found: list[tuple[Callable[[Any], _Watched], Caller]] = []

    def prepare(observed: Observed, by: Caller) -> None:
        spool = observed.spool = observed.spool or tempfile.mkdtemp(prefix="pipeline-magic-")
        place: dict[str, Any] = {"folder": os.getcwd(), "parent": os.getpid()}
        found.append((functools.partial(_Watched, spool=spool, readers=observed.readers, **place), by))

    report(prepare)
    return found[:1]


def wrapper() -> Callable[[Any], Callable[[], None]]:
    """What makes a function report to the running node from another process. It can be pickled."""
    return _watchers()[0][0]


def collect(observed: Observed) -> None:
    """Take in what the workers reported."""
    if observed.spool:
        for file in Path(observed.spool).glob("*.report"):
            observed.merge(pickle.loads(file.read_bytes()))
        shutil.rmtree(observed.spool, ignore_errors=True)


def retire_if_environment_changed() -> None:
    """A warm worker has the environment variables that it started with."""
    if _environment_seen != (now := dict(os.environ)):
        retire_warm_workers()
        _environment_seen.clear()
        _environment_seen.update(now)


def retire_warm_workers() -> None:
    """Workers that joblib keeps between calls hold the modules they imported, edited since or not."""
    for name in ("joblib.externals.loky.reusable_executor", "loky.reusable_executor"):
        if executor := getattr(sys.modules.get(name), "_executor", None):
            executor.shutdown(wait=True)

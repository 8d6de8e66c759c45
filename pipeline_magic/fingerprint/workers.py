"""What a node's worker processes read. Each task is watched where it runs, and reports through a file."""

from __future__ import annotations

import functools
import os
import pickle
import shutil
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pipeline_magic.fingerprint.callers import Caller
from pipeline_magic.fingerprint.observed import Observed
from pipeline_magic.fingerprint.watch import report, watching

#: Module, class, and the methods whose first argument runs in another process.
POOLS = (
    ("concurrent.futures.process", "ProcessPoolExecutor", ("submit",)),
    ("joblib.externals.loky.process_executor", "ProcessPoolExecutor", ("submit",)),
    ("loky.process_executor", "ProcessPoolExecutor", ("submit",)),
    ("multiprocessing.pool", "Pool", ("apply_async", "_map_async", "imap", "imap_unordered")),
    ("multiprocessing.process", "BaseProcess", ("start",)),
)
#: What to import before a node that names these packages runs, so that their pools can be patched.
POOL_MODULES = {
    "concurrent": "concurrent.futures.process",
    "multiprocessing": "multiprocessing.pool",
    "joblib": "joblib",
}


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
        from pipeline_magic.fingerprint.patches import patch_libraries, patched, watching_readers

        # A warm worker is still in the folder where it started.
        os.chdir(self.folder)
        observed = Observed()
        readers = [
            (vars(sys.modules[module]), name) for module, name in self.readers if module in sys.modules
        ]
        try:
            with patched(), watching_readers(readers):
                patch_libraries()
                with watching(observed):
                    return self.task(*args, **kwargs)
        finally:
            if observed != Observed() and os.path.isdir(self.spool):
                descriptor, draft = tempfile.mkstemp(dir=self.spool)
                with open(descriptor, "wb") as file:
                    pickle.dump(observed, file)
                os.replace(draft, f"{draft}.report")


def sending_watched(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def wrapper(self: Any, *args: Any, **kwargs: Any) -> Any:
        found: list[tuple[Observed, Caller]] = []
        report(_prepare, found)
        for observed, by in found[:1]:
            watch = functools.partial(
                _Watched,
                spool=str(observed.spool),
                readers=observed.readers,
                folder=os.getcwd(),
                parent=os.getpid(),
            )
            if args:
                args = (watch(args[0]), *args[1:])
            elif "func" in kwargs:
                kwargs["func"] = watch(kwargs["func"])
            elif by.is_user and by.standard <= {"multiprocessing", "start"} and self._target:
                self._target = watch(self._target)
        return method(self, *args, **kwargs)

    return wrapper


def _prepare(observed: Observed, by: Caller, found: list[tuple[Observed, Caller]]) -> None:
    observed.spool = observed.spool or tempfile.mkdtemp(prefix="pipeline-magic-")
    found.append((observed, by))


def collect(observed: Observed) -> None:
    """Take in what the workers reported."""
    if observed.spool:
        for file in Path(observed.spool).glob("*.report"):
            observed.merge(pickle.loads(file.read_bytes()))
        shutil.rmtree(observed.spool, ignore_errors=True)


def retire_warm_workers() -> None:
    """Workers that joblib keeps between calls hold the modules they imported, edited since or not."""
    for name in ("joblib.externals.loky.reusable_executor", "loky.reusable_executor"):
        if executor := getattr(sys.modules.get(name), "_executor", None):
            executor.shutdown(wait=True)

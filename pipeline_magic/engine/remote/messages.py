"""What an executor carries to a worker. It holds only text and bytes, so any executor can."""

import pickle
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pipeline_magic.errors import PipelineMagicError
lazy from pipeline_magic.engine.remote import worker


class Unfit(Exception):
    """The node would not mean the same in a worker. The message says why."""


class WorkerError(PipelineMagicError):
    """A worker died, or cannot work on this project."""


@dataclass(frozen=True, repr=False)
class Errand:
    node: str
    parents: frozenset[str]
    #: Tells this run from others.
    run: str
    #: The digest of what changes a process for good: the user's modules and setup statements.
    setting: str
    #: The file through which the node's output is shown as it happens.
    spool: str
    #: The environment variables that the code names.
    variables: dict[str, str]
    world: bytes
    job: bytes
    #: Compiled code suits only the Python that made it.
    python: tuple[int, int] = sys.version_info[:2]


def serve(errand: Errand) -> Any:

    return worker.serve(errand)


def end(run: str) -> None:

    worker.end(run)


class Spool:
    """Messages in a file of the store, which every worker reaches anyway."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._read = 0

    def messages(self) -> Iterator[tuple[str, Any]]:
        """Those that are new and whole."""
        with suppress(OSError, EOFError, pickle.UnpicklingError), open(self.path, "rb") as file:
            file.seek(self._read)
            while True:
                message = pickle.load(file)
                self._read = file.tell()
                yield message

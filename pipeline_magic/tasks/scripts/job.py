"""What is sent to a task's process, and what comes back.

A `Job` goes out as one pickle. Each line that comes back is a JSON pair of a kind and its content: the
kinds below, and Jupyter's own output messages.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

#: The process is there, and waits for its job.
READY = "ready"
#: A cell starts, by its index in the job.
CELL = "cell"
#: The cell failed. Its content has `name`, `value`, `traceback` and `line`.
FAILED = "failed"
#: Something other than a cell failed, as its `message` says.
REFUSED = "refused"
#: Entries for the notebook's metadata.
METADATA = "metadata"
#: The process has done all that it had to.
DONE = "done"
#: How the process ended: a `status` as `subprocess` gives it.
ENDED = "ended"

type Message = tuple[str, dict[str, Any]]
type Send = Callable[[str, dict[str, Any]], None]


@dataclass(frozen=True)
class Job:
    cells: list[str]
    #: The indexes of the cells that may fail.
    may_fail: frozenset[int]
    #: A Jupyter kernel's name, or None to run Python in the process itself.
    kernel: str | None
    root: str
    #: The folder of the source file.
    folder: str
    #: Pickled, since loading it imports code that only the task's process needs.
    wrap: bytes


@dataclass(frozen=True)
class Cells:
    """What `wrap` is given. Calling it runs the cells."""

    code: str
    run: Callable[[], None]

    def __call__(self) -> None:
        self.run()

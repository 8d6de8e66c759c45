"""Why a task failed, told by the lines of its source file."""

import re
import signal
from collections.abc import Mapping, Sequence
from typing import Any

from pipeline_magic.tasks.scripts import job
from pipeline_magic.tasks.scripts.source import Cell

_FRAME = re.compile(r'File "<ipython-input-(\d+)-\w+>", line (\d+)')


def explain(
    outcome: Mapping[str, dict[str, Any]], file: str, cells: Sequence[Cell], current: Cell | None
) -> str:
    """`outcome` has the last message of each kind, and `cells` are those that were sent to run."""
    if failure := outcome.get(job.FAILED):
        cause = ": ".join(filter(None, [failure["name"], failure["value"]]))
        trace = _FRAME.sub(lambda match: _frame(match, file, cells), failure["traceback"])
        return f"{_place(file, current, failure['line'])}: {cause}\n{trace}".rstrip()
    if refusal := outcome.get(job.REFUSED):
        return f"{file}: {refusal['message']}".rstrip()
    return f"{_place(file, current, None)}: {_ending(outcome.get(job.ENDED, {}).get('status'))}"


def _place(file: str, cell: Cell | None, line: int | None) -> str:
    if cell is None:
        return file
    if cell.number is None:
        return f"{file}, injected parameters"
    if line is None and cell.lines:
        return f"{file}, cell {cell.number}, from line {cell.line(1)}"
    return f"{file}, cell {cell.number}" + (f", line {cell.line(line)}" if line else "")


def _frame(match: re.Match[str], file: str, cells: Sequence[Cell]) -> str:
    if not 0 < int(match[1]) <= len(cells):
        return match[0]
    cell = cells[int(match[1]) - 1]
    where = f'File "{file}"' if cell.lines else f'File "{file}", cell {cell.number}'
    return f"{where}, line {cell.line(int(match[2]))}"


def _ending(status: int | None) -> str:
    if status is None:
        return "its process was killed. Run it again."
    if status >= 0:
        return f"its process ended early, with status {status}. Raise an exception instead, to see where."
    name = next((known.name for known in signal.Signals if known == -status), f"signal {-status}")
    remedy = (
        "Check whether memory ran out." if name == "SIGKILL" else "Check the libraries that the cell calls."
    )
    return f"its process was killed by {name}. {remedy}"

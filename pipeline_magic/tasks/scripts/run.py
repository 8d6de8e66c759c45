"""Running one script or notebook, and writing the executed notebook."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

lazy import cloudpickle

from pipeline_magic.tasks.scripts import job
from pipeline_magic.tasks.scripts.source import Script, read_script, skim
from pipeline_magic.tasks.task import Task, TaskError
lazy from pipeline_magic.tasks.scripts import launch
lazy from pipeline_magic.tasks.scripts.executed import Executed
lazy from pipeline_magic.tasks.scripts.failures import explain
lazy from pipeline_magic.tasks.scripts.imports import Imports, leading_imports
lazy from pipeline_magic.tasks.scripts.parameters import inject

Wrap = Callable[[job.Cells], Callable[[], None]]


def run_script(
    task: Task,
    parameters: Mapping[str, Any],
    *,
    peers: Sequence[Path],
    wrap: Wrap,
    on_cell: Callable[[int, int], None],
) -> None:
    """The working folder is the project's root. Raises TaskError.

    `peers` are the sources of all script tasks, in order. `wrap` is pickled, and the task's process calls
    what it returns. `on_cell` is told how many cells are done, and of how many.
    """
    script = read_script(task.source)
    executed = Executed(inject(task, script, parameters), script.metadata, task.secrets)
    outcome = _execute(task, kernel_of(task, script), executed, peers, wrap, on_cell)
    partial = _partial(task)
    if job.DONE in outcome and outcome.keys().isdisjoint({job.FAILED, job.REFUSED}):
        for product in task.notebooks:
            executed.write(product)
        partial.unlink(missing_ok=True)
        return
    message = explain(outcome, os.path.relpath(task.source), executed.runnable, executed.current)
    if executed.current:
        with suppress(OSError):
            executed.write(partial)
            message += f"\nWhat task `{task.name}` showed until then is in {os.path.relpath(partial)}."
    raise TaskError(message)


def kernel_of(task: Task, script: Script) -> str | None:
    """The Jupyter kernel that the task needs, or None if it runs in this Python."""
    if script.language == "python":
        return None if task.kernel in (None, "python3") else task.kernel
    if script.language == "r":
        return task.kernel or "ir"
    raise TaskError(f"{task.source.name} is in {script.language}. A task's notebook can be in Python or R.")


def _execute(
    task: Task,
    kernel: str | None,
    executed: Executed,
    peers: Sequence[Path],
    wrap: Wrap,
    on_cell: Callable[[int, int], None],
) -> dict[str, dict[str, Any]]:
    """The last message of each kind."""
    cells = [cell.source for cell in executed.runnable]
    may_fail = frozenset(n for n, cell in enumerate(executed.runnable) if "raises-exception" in cell.tags)
    order = job.Job(cells, may_fail, kernel, os.getcwd(), str(task.source.parent), cloudpickle.dumps(wrap))
    imports = _imports([] if kernel else cells)
    at = peers.index(task.source) if task.source in peers else 0
    later = [_imports_of(peer) for peer in peers[at + 1 : at + 9]]
    outcome = {}
    with closing(launch.messages(order, imports, later, type(wrap).__module__)) as messages:
        for kind, content in messages:
            outcome[kind] = content
            executed.take(kind, content)
            if kind == job.CELL:
                on_cell(content["index"], len(cells))
    if job.DONE in outcome and job.FAILED not in outcome:
        on_cell(len(cells), len(cells))
    return outcome


def _imports(cells: list[str]) -> Imports:

    return leading_imports(cells, [Path(), Path("src")])


def _imports_of(peer: Path) -> Imports:
    with suppress(TaskError):  # said when it is that task's turn
        if (script := skim(peer)).language == "python":
            return _imports(script.code)
    return frozenset()


def _partial(task: Task) -> Path:
    """Beside the notebook product, or else the first product."""
    if task.notebooks:
        return task.notebooks[0].with_name(f"{task.notebooks[0].stem}.partial.ipynb")
    files = [product for product in task.products.values() if isinstance(product, Path)]
    return (files[0].parent if files else Path.cwd()) / f"{task.name.replace(os.sep, '-')}.partial.ipynb"

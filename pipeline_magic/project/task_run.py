"""A task as a node's function."""

import copy
import os
import traceback
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import Any

from pipeline_magic.catalog import FileDataset
from pipeline_magic.engine.execute import input_files, mask_output, report_progress
from pipeline_magic.fingerprint import workers
from pipeline_magic.fingerprint.callers import Caller
from pipeline_magic.fingerprint.code import OWN_CODE
from pipeline_magic.fingerprint.files import stamp
from pipeline_magic.fingerprint.observed import Observed
from pipeline_magic.fingerprint.pieces import Piece
from pipeline_magic.fingerprint.scripts import Composite
from pipeline_magic.fingerprint.watch import report, watching
from pipeline_magic.project.task_code import TaskCode
from pipeline_magic.project.task_watch import ScriptWatch, databases_watched
from pipeline_magic.signatures import signature_of
from pipeline_magic.tasks import earlier
from pipeline_magic.tasks.calls import resolve
from pipeline_magic.tasks.clients import client_of
from pipeline_magic.tasks.relations import RelationDataset
from pipeline_magic.tasks.secrets import masked
from pipeline_magic.tasks.task import Product, Relation, Task, TaskError, Upstream
lazy from pipeline_magic.tasks.scripts.run import run_script
lazy from pipeline_magic.tasks.sql import run_sql


class TaskFunction(Composite):
    """`upstream` holds products, and catalog datasets, whose file is looked up when the task runs."""

    def __init__(self, task: Task, upstream: Mapping[str, Any], root: Path, peers: Sequence[Path]) -> None:
        self.task, self._upstream, self._root, self._peers = task, upstream, root, peers

    def __repr__(self) -> str:
        return self.task.place

    @cached_property
    def _code(self) -> TaskCode:
        return TaskCode(self.task, self._root)

    def parts(self) -> Iterator[Piece | tuple[str, Any]]:
        """A client is no part: its code may hold a password, and what its database holds is checked."""
        task = self.task
        if task.function:
            yield OWN_CODE, resolve(task.function)
        else:
            yield from self._code.pieces()
        for name, value in task.params.items():
            yield f"parameter {name}", _mapped(value, self._without_root)
        products = _mapped(task.product, self._portable)
        yield "where its products are", (products, task.kernel, list(map(self._portable, task.notebooks)))
        yield "where its upstream products are", _mapped(self._upstream, self._portable)
        if hook := task.on_finish:
            yield "its on_finish hook", (resolve(hook.path), _mapped(hook.arguments, self._without_root))

    def _without_root(self, value: Any) -> Any:
        """`{{root}}` and `{{here}}` move with the project."""
        is_inside = isinstance(value, str) and f"{value}{os.sep}".startswith(f"{self._root}{os.sep}")
        return ("root", value.removeprefix(str(self._root))) if is_inside else value

    def _portable(self, product: Any) -> str:
        if isinstance(product, FileDataset):
            return product.location()
        return os.path.relpath(product, self._root) if isinstance(product, Path) else repr(product)

    def parameters(self, upstream: Upstream | None = None) -> dict[str, Any]:
        """What is injected into a script."""
        upstream = upstream or located(self._upstream, {})
        given = {"upstream": upstream} if upstream else {}
        products = _mapped({**given, "product": self.task.product}, str)
        return {**products, **_mapped(self.task.params, lambda v: str(v) if isinstance(v, date) else v)}

    def __call__(self, *inputs: None) -> list[None]:
        """A task reads and writes by itself, so no value comes or goes."""
        task = self.task
        files = [product for product in task.products.values() if isinstance(product, Path)]
        with watching(Observed()):
            upstream = located(self._upstream, input_files())
        run = {"script": self._run_script, "function": self._run_function, "sql": self._run_sql}[task.kind]
        mask_output(lambda text: masked(text, task.secrets))
        report(_protect, files)
        try:
            with _Unwatched(earlier.set_aside(files)):
                run(upstream)
                self._check_products()
                self._finish(upstream)
        except BaseException as error:
            report(_disown, files)
            shown = str(error) if isinstance(error, TaskError) else "".join(traceback.format_exception(error))
            if isinstance(error, Exception) and (safe := masked(shown, task.secrets)) != shown:
                raise TaskError(safe) from None
            raise
        if not task.function:
            report(_note_edits, self._code.stamps)
        return [None] * len(task.products)

    def _run_script(self, upstream: Upstream) -> None:

        wrapper = workers.wrapper()
        with watching(Observed()):  # starting its process is no part of the task
            watch = ScriptWatch(wrapper, frozenset(map(str, self._code.imports.modules)), self._own_files())
            parameters = self.parameters(upstream)
            run_script(self.task, parameters, peers=self._peers, wrap=watch, on_cell=report_progress)

    def _run_function(self, upstream: Upstream) -> None:
        given = {"product": self.task.product, **({"upstream": upstream} if upstream else {})}
        # The tasks of a grid share their values.
        arguments = copy.deepcopy({**given, **self.task.params})
        with databases_watched(self._own_files()):
            resolve(str(self.task.function))(**arguments)

    def _own_files(self) -> list[Path] | None:
        """None for a task that makes or takes tables: those are checked, and not their whole database."""
        kinds: set[type] = set()
        _mapped({"own": self.task.product, "upstream": self._upstream}, lambda each: kinds.add(type(each)))
        files = [product for product in self.task.products.values() if isinstance(product, Path)]
        return None if Relation in kinds else files

    def _run_sql(self, upstream: Upstream) -> None:
        with watching(Observed()):
            run_sql(self.task, upstream)

    def _check_products(self) -> None:
        task = self.task
        with watching(Observed()):
            missing = [product for product in task.products.values() if not _exists(product)]
        if missing:
            shown = (self._portable(each) if isinstance(each, Path) else str(each) for each in missing)
            raise TaskError(
                f"{task.place}: task `{task.name}` did not make {', '.join(shown)}. "
                "Write it to the path in `product`, or remove it from the task's products."
            )

    def _finish(self, upstream: Upstream) -> None:
        task = self.task
        if task.on_finish is None:
            return
        hook = resolve(task.on_finish.path)
        wanted = signature_of(hook).parameters
        offered: dict[str, Any] = {"product": task.product, "params": task.params, "upstream": upstream}
        offered = copy.deepcopy(offered) | {"task": task, "client": None}
        with ExitStack() as stack:
            if "client" in wanted and task.client:
                with watching(Observed()):
                    offered["client"] = stack.enter_context(closing(client_of(task.client)))
            arguments = {name: value for name, value in offered.items() if name in wanted}
            hook(**{**task.on_finish.arguments, **arguments})


def located(upstream: Mapping[str, Any], files: Mapping[str, Path]) -> Upstream:
    """With each catalog dataset as its file: the one in `files`, or else its latest version."""
    found = Upstream()
    for name, each in upstream.items():
        if isinstance(each, FileDataset):
            each = files.get(name) or each.locate()
        found[name] = Upstream(each) if "*" in name else each
    return found


class _Unwatched:
    """Enters and leaves a context without the node's watcher seeing it. The body is still watched."""

    def __init__(self, context: Any) -> None:
        self._context = context

    def __enter__(self) -> None:
        with watching(Observed()):
            self._context.__enter__()

    def __exit__(self, *outcome: Any) -> None:
        with watching(Observed()):
            self._context.__exit__(*outcome)


def _protect(observed: Observed, by: Caller, products: Iterable[Path]) -> None:
    for product in products:
        for file in [product, *(product.rglob("*") if product.is_dir() else ())]:
            observed.protect(str(file))


def _note_edits(observed: Observed, by: Caller, stamps: Mapping[str, str]) -> None:
    """A file that was edited after its fingerprint was made gives a result that is never reused."""
    observed.opened.update({path: at for path, at in stamps.items() if stamp(path) != at})


def _disown(observed: Observed, by: Caller, products: Sequence[Path]) -> None:
    """The earlier files are back. One that was edited by hand must not pass for the failed task's work."""
    for path in observed.all_written():
        if any(map(Path(path).is_relative_to, products)):
            observed.written.discard(path)
            observed.guessed.discard(path)
            observed.touched.pop(path, None)


def _exists(product: Product) -> bool:
    return product.exists() if isinstance(product, Path) else RelationDataset(product).exists()


def _mapped(values: Any, convert: Callable[[Any], Any]) -> Any:
    if isinstance(values, dict):
        return {name: _mapped(each, convert) for name, each in values.items()}
    return [_mapped(each, convert) for each in values] if type(values) is list else convert(values)

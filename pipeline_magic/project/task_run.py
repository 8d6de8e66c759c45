"""A task as a node's function."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from pipeline_magic.catalog import FileDataset
from pipeline_magic.engine.execute import report_progress
from pipeline_magic.errors import DefinitionError
from pipeline_magic.fingerprint import habits, workers
from pipeline_magic.fingerprint.callers import Caller
from pipeline_magic.fingerprint.code import OWN_CODE
from pipeline_magic.fingerprint.observed import Observed
from pipeline_magic.fingerprint.pieces import Piece
from pipeline_magic.fingerprint.scripts import Composite
from pipeline_magic.fingerprint.watch import report, watching
from pipeline_magic.project.task_code import TaskCode
from pipeline_magic.project.task_watch import ScriptWatch
from pipeline_magic.tasks import earlier
from pipeline_magic.tasks.calls import resolve
from pipeline_magic.tasks.task import Relation, Task, TaskError


class Upstream(dict[str, Any]):
    """Products by task name."""

    @property
    def first(self) -> Any:
        return next(iter(self.values()))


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
        task = self.task
        if task.function:
            yield OWN_CODE, self._resolved(task.function)
        else:
            yield from self._code.pieces()
        yield from ((f"parameter {name}", value) for name, value in task.params.items())
        yield "where its products are", (_mapped(task.product, self._portable), task.kernel, len(task.notebooks))
        yield "where its upstream products are", _mapped(self._upstream, self._portable)
        for label, call in {"its on_finish hook": task.on_finish, "its client": task.client}.items():
            if call:
                yield label, (self._resolved(call.path), dict(call.arguments))

    def _resolved(self, path: str) -> Any:
        try:
            return resolve(path)
        except Exception as error:
            raise DefinitionError(f"{self.task.place}: `{path}` cannot be loaded: {error}") from error

    def _portable(self, product: Any) -> str:
        if isinstance(product, FileDataset):
            return product.location()
        return os.path.relpath(product, self._root) if isinstance(product, Path) else repr(product)

    @property
    def upstream(self) -> Upstream:
        return Upstream(_mapped(self._upstream, lambda p: p.locate() if isinstance(p, FileDataset) else p))

    def parameters(self) -> dict[str, Any]:
        """What is injected into a script."""
        upstream = {"upstream": _mapped(self.upstream, _literal)} if self._upstream else {}
        return {**upstream, "product": _mapped(self.task.product, _literal), **self.task.params}

    def __call__(self, *inputs: None) -> list[None]:
        """A task reads its upstream and writes its products by itself, so no value comes or goes."""
        task = self.task
        files = [product for product in task.products.values() if isinstance(product, Path)]
        report(_protect, files)
        run = {"script": self._run_script, "function": self._run_function, "sql": self._run_sql}[task.kind]
        with _Unwatched(earlier.set_aside(files)):
            run()
            with watching(Observed()):
                missing = [self._portable(file) for file in files if not file.exists()]
            if missing:
                raise TaskError(
                    f"{task.place}: task `{task.name}` did not make {', '.join(missing)}. "
                    "Write it to the path in `product`, or remove it from the task's products."
                )
            self._finish()
        return [None] * len(task.products)

    def _run_script(self) -> None:
        from pipeline_magic.tasks.scripts import run_script

        watch = ScriptWatch(workers.wrapper(), frozenset(map(str, self._code.imports.modules)))
        with watching(Observed()):  # starting its process is no part of the task
            run_script(self.task, self.parameters(), peers=self._peers, wrap=watch, on_cell=report_progress)

    def _run_function(self) -> None:
        function = resolve(str(self.task.function))
        upstream = {"upstream": self.upstream} if self._upstream else {}
        function(product=self.task.product, **upstream, **self.task.params)

    def _run_sql(self) -> None:
        from pipeline_magic.tasks.sql import run_sql

        with watching(Observed()):
            run_sql(self.task, self.upstream)
        report(lambda observed, by: observed.habits.add(habits.CONNECTS))

    def _finish(self) -> None:
        task = self.task
        if task.on_finish is None:
            return
        hook = resolve(task.on_finish.path)
        offered = {"product": task.product, "params": task.params, "task": task, "upstream": self.upstream}
        wanted = inspect.signature(hook).parameters
        if "client" in wanted:
            offered["client"] = task.client and resolve(task.client.path)(**task.client.arguments)
        hook(**{name: value for name, value in offered.items() if name in wanted}, **task.on_finish.arguments)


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


def _mapped(products: Any, convert: Callable[[Any], Any]) -> Any:
    if isinstance(products, Mapping):
        return {name: _mapped(each, convert) for name, each in products.items()}
    return convert(products)


def _literal(product: Path | Relation) -> Any:
    if isinstance(product, Relation):
        return {"schema": product.schema, "name": product.name, "kind": product.kind}
    return str(product)

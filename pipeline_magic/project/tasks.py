"""`pipeline.yaml` as ordinary nodes and datasets."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pipeline_magic.catalog import AbstractDataset, DataCatalog, FileDataset
from pipeline_magic.catalog.products import ProductDataset
from pipeline_magic.errors import refuse, suggest
from pipeline_magic.graph import Node, Pipeline
from pipeline_magic.project.task_run import TaskFunction
from pipeline_magic.tasks.spec import read_tasks
from pipeline_magic.tasks.sql import RelationDataset
from pipeline_magic.tasks.task import Product, Task


class Tasks:
    """A product is the dataset `TASK`, or `TASK.KEY`, unless a catalog entry already names its file."""

    def __init__(self, root: Path, env: str | None, catalog: DataCatalog) -> None:
        self._root, self._catalog = root, catalog
        self._tasks = {task.name: task for task in read_tasks(root, env)}
        self._entries = {dataset.path.resolve(): name for name, dataset in self._files() if not dataset.versioned}
        #: For the products that the catalog does not have.
        self.datasets: dict[str, AbstractDataset] = {}
        self._problems: list[str] = []
        self._names = {
            task.name: {product: self._dataset(task, key, product) for key, product in task.products.items()}
            for task in self._tasks.values()
        }
        scripts = list(dict.fromkeys(task.source for task in self._tasks.values() if task.kind == "script"))
        self.pipeline = Pipeline([self._node(task, scripts) for task in self._tasks.values()])
        refuse(self._problems)

    def _files(self) -> Iterator[tuple[str, FileDataset]]:
        for name in self._catalog.list():
            dataset = None if self._catalog.faults(name) else self._catalog[name]
            if isinstance(dataset, FileDataset) and not dataset.remote:
                yield name, dataset

    def _dataset(self, task: Task, key: str | None, product: Product) -> str:
        if isinstance(product, Path) and product.resolve() in self._entries:
            return self._entries[product.resolve()]
        name = task.name if key is None else f"{task.name}.{key}"
        if name in self._catalog:
            self._problems.append(
                f"{task.place}: the catalog has a `{name}` too, which is another file than this task's "
                "product. Rename one, or give both the same path."
            )
        if isinstance(product, Path):
            self.datasets[name] = dataset = ProductDataset(os.path.relpath(product, self._root))
            dataset.anchor(self._root)
        else:
            self.datasets[name] = RelationDataset(product)
        return name

    def _node(self, task: Task, scripts: list[Path]) -> Node:
        inputs: list[str] = []
        upstream: dict[str, Any] = {}
        for name, group in task.upstream.items():
            products, datasets = self._upstream(task, name)
            (upstream.setdefault(group, {}) if group else upstream)[name] = products
            inputs += datasets
        function = TaskFunction(task, upstream, self._root, scripts)
        return Node(function, inputs, list(self._names[task.name].values()), name=task.name, task=True)

    def _upstream(self, task: Task, name: str) -> tuple[Any, list[str]]:
        if other := self._tasks.get(name):
            # An executed notebook changes with every edit, so it counts only for a task that opens it.
            names = self._names[name]
            return other.product, [names[p] for p in names if p not in other.notebooks] or list(names.values())
        files = dict(self._files())
        if name not in files:
            self._problems.append(
                f"{task.place}: the upstream `{name}` of task `{task.name}` is neither a task nor a file in "
                f"the catalog.{suggest(name, [*self._tasks, *files]) or ' Check its name.'}"
            )
        return files.get(name), [name]

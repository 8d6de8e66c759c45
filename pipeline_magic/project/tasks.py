"""`pipeline.yaml` as ordinary nodes and datasets."""

import glob
import os
from collections.abc import Iterator
from contextlib import chdir, suppress
from pathlib import Path
from typing import Any

from pipeline_magic.catalog import AbstractDataset, DataCatalog, FileDataset
from pipeline_magic.catalog.products import ProductDataset
from pipeline_magic.errors import DefinitionError, refuse, suggest
from pipeline_magic.graph import Node, Pipeline
from pipeline_magic.project.task_run import TaskFunction, located
from pipeline_magic.tasks import clients
from pipeline_magic.tasks.relations import RelationDataset
from pipeline_magic.tasks.spec import read_tasks
from pipeline_magic.tasks.task import Product, Relation, Task
lazy from pipeline_magic.tasks.sql_sources import SourcesDataset


class Tasks:
    """A product is the dataset `TASK`, or `TASK.KEY`, unless a catalog entry already names its file."""

    def __init__(self, root: Path, env: str | None, catalog: DataCatalog) -> None:
        self._root, self._catalog = root, catalog
        with chdir(root):  # the user's modules are imported
            self._tasks = {task.name: task for task in read_tasks(root, env)}
        # A pattern that happens to match a product's name does not claim it.
        self._listed = set(catalog.list())
        self._files = {name: file for name in catalog.list() if (file := self._catalog_file(name))}
        self._entries = {
            each.path.resolve(): name for name, each in self._files.items() if not each.versioned
        }
        #: For the products that the catalog does not have.
        self.datasets: dict[str, AbstractDataset] = {}
        self._problems = list(self._missing_extra())
        self._names = {
            task.name: {product: self._dataset(task, key, product) for key, product in task.products.items()}
            for task in self._tasks.values()
        }
        self._consumers: dict[str, list[Task]] = {}
        for task in self._tasks.values():
            for name in task.upstream:
                self._consumers.setdefault(name, []).append(task)
        scripts = list(dict.fromkeys(task.source for task in self._tasks.values() if task.kind == "script"))
        nodes = [self._node(task, scripts) for task in self._tasks.values()]
        refuse(self._problems)
        self.pipeline = Pipeline(nodes)

    def _catalog_file(self, name: str) -> FileDataset | None:
        # Building any other dataset may import a heavy library, and a faulty entry stops only what needs it.
        with suppress(DefinitionError):
            if name in self._catalog and "filepath" in self._catalog.entry(name):
                dataset = self._catalog[name]
                return dataset if isinstance(dataset, FileDataset) and not dataset.remote else None
        return None

    def _missing_extra(self) -> Iterator[str]:
        for task in self._tasks.values():
            if task.kind == "sql" or any(_relations(task)):
                if not clients.has_sqlalchemy():
                    yield f"{task.place}: {clients.NO_SQLALCHEMY}"
                return

    def _dataset(self, task: Task, key: str | None, product: Product) -> str:
        name = task.name if key is None else f"{task.name}.{key}"
        if isinstance(product, Relation):
            table = self._catalog_table(name)
            is_same = table is not None and str(table).lower() == str(product).lower()
            return name if is_same else self._add(task, name, RelationDataset(product))
        file = product.resolve()
        if file in self._entries:
            is_namesake = name in self._files and self._files[name].path.resolve() == file
            return name if is_namesake else self._entries[file]
        dataset = ProductDataset(os.path.relpath(product, self._root))
        dataset.anchor(self._root)
        return self._add(task, name, dataset)

    def _add(self, task: Task, name: str, dataset: AbstractDataset) -> str:
        if name in self._listed or name in self.datasets:
            other = "the catalog" if name in self._listed else "another product"
            self._problems.append(
                f"{task.place}: `{name}` stands for {dataset.location()} here, but {other} has that name "
                "for something else. Rename one, or make both the same unversioned file."
            )
        self.datasets[name] = dataset
        return name

    def _catalog_table(self, name: str) -> Relation | None:
        if name not in self._catalog or self._catalog.faults(name):
            return None
        entry = self._catalog.entry(name)
        schemas = (entry.get(key, {}).get("schema") for key in ("load_args", "save_args") if entry.get(key))
        table = entry.get("table_name")
        return Relation(next(filter(None, schemas), None), table, "table") if table else None

    def _node(self, task: Task, scripts: list[Path]) -> Node:
        inputs: list[str] = []
        upstream: dict[str, Any] = {}
        for name, group in task.upstream.items():
            products, datasets = self._upstream(task, name)
            (upstream.setdefault(group, {}) if group else upstream)[name] = products
            inputs += datasets
        if task.kind == "sql":
            sources = SourcesDataset(task, located(upstream, {}), list(self._related(task)))
            inputs.append(self._add(task, f"{task.name}.sources", sources))
        function = TaskFunction(task, upstream, self._root, scripts)
        resources = task.params.get("resources_", {}).values()
        reads = [glob.escape(os.path.relpath(file, self._root)) for file in resources]
        outputs = list(self._names[task.name].values())
        return Node(function, inputs, outputs, name=task.name, reads=reads, task=True)

    def _related(self, task: Task) -> Iterator[Relation]:
        """The tables of the task itself and of all that depends on it."""
        family, seen = [task], {task.name}
        for member in family:  # grows as it goes
            later = [other for other in self._consumers.get(member.name, ()) if other.name not in seen]
            family += later
            seen.update(other.name for other in later)
        for member in family:
            yield from _relations(member)

    def _upstream(self, task: Task, name: str) -> tuple[Any, list[str]]:
        if other := self._tasks.get(name):
            # An executed notebook changes with every edit, so it counts only for a task that opens it.
            names = self._names[name]
            data = [names[product] for product in names if product not in other.notebooks]
            return other.product, data or list(names.values())
        found = self._catalog_file(name) or self._catalog_table(name)
        if found is None:
            near = suggest(name, [*self._tasks, *self._files])
            self._problems += (name in self._catalog and self._catalog.faults(name)) or [
                f"{task.place}: the upstream `{name}` of task `{task.name}` is neither a task nor a local "
                f"file or table in the catalog.{near or ' Check its name, or give it a catalog entry.'}"
            ]
        return found, [name] if found else []


def _relations(task: Task) -> Iterator[Relation]:
    return (product for product in task.products.values() if isinstance(product, Relation))

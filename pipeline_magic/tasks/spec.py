"""`pipeline.yaml` as a list of tasks."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

from pipeline_magic.errors import refuse
from pipeline_magic.tasks.document import Section, read_document
from pipeline_magic.tasks.entry import REMEDIES, Entry
from pipeline_magic.tasks.placeholders import Placeholders
from pipeline_magic.tasks.secrets import masked, secrets_in
from pipeline_magic.tasks.settings import Settings
from pipeline_magic.tasks.task import Relation, Task

_REMEDIES = {
    **REMEDIES,
    "on_finish": "Put it on the last task.",
    "location": "List the tasks here, or write them as nodes.",
}


def read_tasks(root: Path, env: str | None = None) -> list[Task]:
    """Raises one DefinitionError with every fault. The project's modules have to be importable."""
    faults: list[str] = []
    secrets: set[str] = set()
    tasks: list[Task] = []
    document = read_document(root / "pipeline.yaml", root, faults)
    with document.checking():
        for section, settings, folder in _entries(document, root, Placeholders(root, env, faults, secrets)):
            with section.checking():
                tasks += Entry(section, settings, folder).tasks()
    names = [task.name for task in tasks]
    # A wildcard may have been meant for a task that could not be read.
    faults += () if faults else _idle_wildcards(tasks, names)
    secrets.update(secrets_in([task.params for task in tasks]))
    refuse([masked(fault, secrets) for fault in [*faults, *_namesakes(tasks), *_clashes(tasks, root)]])
    hidden = frozenset(secrets)
    return [replace(task, upstream=_matched(task, names), secrets=hidden) for task in tasks]


def _entries(document: Section, root: Path, values: Placeholders) -> Iterator[tuple[Section, Settings, Path]]:
    top = values.fill(document)
    if isinstance(top.values, list):
        listed, top = top, replace(top, values={})
    elif isinstance(top.values, dict):
        top.allow(["tasks", "meta", "clients", "executor"], _REMEDIES)
        listed = top.child("tasks")
    else:
        raise top.error(None, "expected `tasks:` with a list of tasks below it.")
    if top.values.get("executor", "serial") != "serial":
        top.fault("executor", "this `executor` is not supported. Remove it, and use `build --parallel`.")
    settings = Settings(top, root)
    lists = [(listed, root)] if listed.values is not None or not settings.imported else []
    if settings.imported:
        lists.append(
            (values.fill(read_document(settings.imported, root, top.faults)), settings.imported.parent)
        )
    for section, folder in lists:
        if not isinstance(section.values, list):
            raise section.error(None, "expected a list of `tasks`, each starting with `- source:`.")
        for entry in map(section.child, range(len(section.values))):
            is_whole = isinstance(entry.values, dict)
            yield entry if is_whole else replace(entry, values={"source": entry.values}), settings, folder


def _matched(task: Task, names: Sequence[str]) -> dict[str, str | None]:
    matched: dict[str, str | None] = {}
    for wanted in task.upstream:
        if "*" in wanted:
            matched |= {name: wanted for name in names if name != task.name and fnmatchcase(name, wanted)}
        else:
            matched[wanted] = None
    return matched


def _idle_wildcards(tasks: Sequence[Task], names: Sequence[str]) -> Iterator[str]:
    for task in tasks:
        for wanted in (wanted for wanted in task.upstream if "*" in wanted):
            if not any(name != task.name and fnmatchcase(name, wanted) for name in names):
                yield f"{task.place}: the upstream `{wanted}` matches no other task. Check the pattern."


def _namesakes(tasks: Sequence[Task]) -> Iterator[str]:
    first: dict[str, Task] = {}
    for task in tasks:
        if (other := first.setdefault(task.name, task)) is not task:
            yield f"{task.place}: the task at {other.place} is `{task.name}` too. Give each its own `name`."


def _clashes(tasks: Sequence[Task], root: Path) -> Iterator[str]:
    """A task replaces its products whole, so none may hold another one, or a source."""
    sources = {root / "pipeline.yaml", *(task.source for task in tasks)}
    taken = {path for source in map(Path.resolve, sources) for path in (source, *source.parents)}
    owners: dict[object, Task] = {}
    for task in tasks:
        for product in task.products.values():
            if isinstance(product, Relation):
                key: object = (str(product).lower(), product.database and repr(vars(product.database)))
                shown = str(product)
            else:
                key, shown = product.resolve(), os.path.relpath(product, root)
            if key in taken:
                yield f"{task.place}: the product {shown} would replace the project's code. Use another path."
            elif key in owners:
                yield f"{task.place}: {shown} is a product of task `{owners[key].name}` too. Rename one."
            else:
                owners[key] = task
    for key, task in owners.items():
        for outer in (owners[folder] for folder in getattr(key, "parents", ()) if folder in owners):
            yield f"{task.place}: a product is inside a folder that is a product of `{outer.name}`. Move it."

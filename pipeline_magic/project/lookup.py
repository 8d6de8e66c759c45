"""What is stored under a name at one moment, and whether that is out of date."""

import copy
import math
from contextlib import closing
from typing import Any

from pipeline_magic.catalog import FileDataset
from pipeline_magic.engine.plan import Plan
from pipeline_magic.engine.status import surveying
from pipeline_magic.engine.workspace import Workspace
from pipeline_magic.errors import DatasetError, DefinitionError, suggest
from pipeline_magic.graph import Node, is_parameter
from pipeline_magic.project.snapshot import Snapshot
from pipeline_magic.store import Record
from pipeline_magic.store.values import Unreadable


class TooLarge(Exception):
    def __init__(self, size: int) -> None:
        self.size = size


class Lookup:
    """One question about one moment. A module that does not import must not keep anyone from their data."""

    def __init__(self, now: Snapshot, workspace: Workspace) -> None:
        self.now, self.workspace = now, workspace
        self.fault: DefinitionError | None = None
        self.makers: dict[str, Node] = {}
        try:
            self.makers = {name: each.producers[name][0] for name, each in now.makers.items()}
        except DefinitionError as error:
            self.fault = error

    def in_store(self, name: str) -> bool:
        return name in self.makers and not self.workspace.is_catalogued(name)

    def require(self, name: str) -> None:
        if name not in self.makers and not self.workspace.provides(name):
            near = suggest(name, [*self.makers, *self.workspace.names()])
            raise self.fault or DatasetError(
                f"There is no dataset `{name}`.{near or ' Add it to the catalog.'}"
            )

    def judge(self, name: str) -> tuple[Record | None, list[str]]:
        """The record that holds the dataset, and why that is out of date."""
        node = self.makers[name]
        try:
            plan: Plan = self.now.asking(pipeline=self.now.makers[name], nodes=[node.name]).plan(
                self.workspace
            )
            with surveying(self.workspace, plan) as survey:
                report, verdict = survey.reports[node.name], survey.verdicts.get(node.name)
                if verdict:
                    return verdict.record or verdict.latest, report.reasons * (report.state != "fresh")
                reasons = report.reasons
        except DefinitionError as error:
            reasons = [error.problems[0].rstrip(".")]
        with closing(self.workspace.open_store()) as store:
            return store.latest(self.workspace.slot(node)), reasons

    def read(self, name: str, version: str | None, most_bytes: float = math.inf) -> tuple[Any, str | None]:
        self.require(name)
        workspace = self.workspace
        if is_parameter(name):
            return copy.deepcopy(workspace.parameter(name)), None
        record, reasons = self.judge(name) if name in self.makers and not version else (None, [])
        if (size := self._size(name, record)) > most_bytes:
            raise TooLarge(size)
        if not self.in_store(name):
            if reasons and not workspace.catalog.exists(name):
                raise _not_made(name, self.makers[name])
            value = workspace.catalog.load(name, version)
        elif version:
            raise unversioned(name)
        elif name in workspace.overwritten:
            value = copy.deepcopy(workspace.overwritten[name])
        else:
            value = _stored(workspace, self.makers[name], name, record)
        if not reasons:
            return value, None
        return value, (
            f"`{name}` is out of date. Its node `{self.makers[name].name}` would run: "
            f"{'; '.join(reasons)}. context.compute({name!r}) brings it up to date."
        )

    def _size(self, name: str, record: Record | None) -> int:
        dataset = self.workspace.catalog.get(name)
        if isinstance(dataset, FileDataset) and not dataset.remote:
            return file.stat().st_size if (file := dataset.locate()).is_file() else 0
        return record.outputs[name].size if record and name in record.outputs else 0


def unversioned(name: str) -> DatasetError:
    return DatasetError(f"`{name}` has no versions. Add it to the catalog with `versioned: true`.")


def _not_made(name: str, node: Node) -> DatasetError:
    return DatasetError(
        f"Nothing is stored for `{name}` yet. context.compute({name!r}) runs `{node.name}` and returns it."
    )


def _stored(workspace: Workspace, node: Node, name: str, record: Record | None) -> Any:
    if record is None or name not in record.outputs:
        raise _not_made(name, node)
    again = f"context.compute({name!r}) makes it again."
    if not record.outputs[name].checksum:
        raise DatasetError(f"`{name}` could not be stored, so it lived only for its run. {again}")
    with closing(workspace.open_store()) as store:
        try:
            store.values.has(record.outputs[name])
            return store.values.get(record.outputs[name], workspace.home(node))
        except Unreadable as error:
            raise DatasetError(f"The stored `{name}` {error}. {again}") from None

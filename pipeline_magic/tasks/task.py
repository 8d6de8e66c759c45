"""One task of `pipeline.yaml`, with its placeholders filled in and its grid expanded."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias

from pipeline_magic.errors import PipelineMagicError


class TaskError(PipelineMagicError):
    """A task failed. The message has its place, and the traceback if it ran in another process."""


@dataclass(frozen=True)
class Call:
    """A function of the user's, by dotted path, with the arguments that the YAML adds."""

    path: str
    arguments: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Relation:
    """A table or a view. As a string, it is its name in SQL."""

    schema: str | None
    name: str
    kind: Literal["table", "view"]
    #: Returns the connection to its database.
    client: Call

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}" if self.schema else self.name


#: A path is absolute.
Product: TypeAlias = Path | Relation
#: As a task's code sees it: one product, or several by name.
Products: TypeAlias = Product | Mapping[str, Product]


@dataclass(frozen=True)
class Task:
    name: str
    #: Such as "pipeline.yaml, line 4".
    place: str
    kind: Literal["script", "function", "sql"]
    #: The file, for a function too.
    source: Path
    product: Products
    #: Task names, or catalog datasets. Each has the pattern that matched it, such as `fit-*`, or None.
    upstream: Mapping[str, str | None] = field(default_factory=dict)
    params: Mapping[str, Any] = field(default_factory=dict)
    #: The dotted path, for a function.
    function: str | None = None
    on_finish: Call | None = None
    #: For SQL: the database that it runs on.
    client: Call | None = None
    #: For a script: the products that hold the executed notebook.
    notebooks: tuple[Path, ...] = ()
    #: For a script: the kernel that the YAML names.
    kernel: str | None = None

    @property
    def products(self) -> dict[str | None, Product]:
        return {**self.product} if isinstance(self.product, Mapping) else {None: self.product}

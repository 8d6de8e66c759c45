"""One task of `pipeline.yaml`, with its placeholders filled in and its grid expanded."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from pipeline_magic.errors import PipelineMagicError, quoted
lazy from pipeline_magic.tasks.clients import client_of


class TaskError(PipelineMagicError):
    """A task failed. The message has its place, and the traceback if it ran in another process."""


@dataclass(frozen=True)
class Call:
    """A function of the user's, by dotted path, with the arguments that the YAML adds."""

    path: str
    #: They may hold a password.
    arguments: Mapping[str, Any] = field(default_factory=dict, repr=False, hash=False)
    #: The project's root, where its relative paths start.
    folder: Path = field(default=Path(), repr=False)


@dataclass(frozen=True)
class Relation:
    """A table or a view. As a string, it is its name in SQL."""

    schema: str | None
    name: str
    kind: Literal["table", "view"]
    #: Returns the connection to its database.
    database: Call | None = field(default=None, repr=False)

    @property
    def client(self) -> Any:

        return self.database and client_of(self.database)

    def __str__(self) -> str:
        return f"{self.schema}.{self.name}" if self.schema else self.name


#: A path is absolute.
type Product = Path | Relation
#: As a task's code sees it: one product, or several by name.
type Products = Product | Mapping[str, Product]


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
    params: Mapping[str, Any] = field(default_factory=dict, repr=False)
    #: The dotted path, for a function.
    function: str | None = None
    on_finish: Call | None = None
    #: For SQL: the database that it runs on.
    client: Call | None = None
    #: For a script: the products that hold the executed notebook.
    notebooks: tuple[Path, ...] = ()
    #: For a script: the kernel that the YAML names.
    kernel: str | None = None
    #: For a dump: how many rows to fetch at a time, or None for all.
    chunksize: int | None = 10_000
    #: What must not appear in its messages or its executed notebook.
    secrets: frozenset[str] = field(default=frozenset(), repr=False)

    @property
    def products(self) -> dict[str | None, Product]:
        return by_key(self.product)


def by_key(products: Products) -> dict[str | None, Product]:
    """A lone product has the key None."""
    return dict(products.items()) if isinstance(products, Mapping) else {None: products}


class Upstream(dict[str, Any]):
    """Products by task name. A wildcard's value is such a mapping again."""

    @property
    def first(self) -> Any:
        if len(self) != 1:
            raise TaskError(f"`upstream.first` needs exactly one upstream task, but {self._has()}. Name one.")
        return next(iter(self.values()))

    def __missing__(self, name: str) -> Any:
        raise KeyError(f"`{name}` is not upstream of this task: {self._has()}. List it under `upstream`.")

    def _has(self) -> str:
        return f"it has {quoted(self) or 'none'}"

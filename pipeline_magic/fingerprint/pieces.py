"""One named piece of the user's code or data: its digest, and the globals that it leads to."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

type Namespace = dict[str, Any]
type Global = tuple[Namespace, str]
#: A name, with the id of the globals, function or object that holds it.
type Place = tuple[int, str]


@dataclass
class Piece:
    label: str = ""
    digest: str = ""
    #: The text of the functions in it, for showing what changed.
    sources: list[str] = field(default_factory=list)
    docstrings: list[str] = field(default_factory=list)
    leads_to: list[Global] = field(default_factory=list)
    namespaces: list[Namespace] = field(default_factory=list)
    packages: set[str] = field(default_factory=set)
    habits: set[str] = field(default_factory=set)
    texts: list[str] = field(default_factory=list)
    #: Library functions that may open files from native code.
    readers: list[Global] = field(default_factory=list)
    generators: list[Any] = field(default_factory=list)
    #: Empties each `lru_cache` in it.
    cache_clearers: list[Callable[[], None]] = field(default_factory=list)
    #: Each hand-written cache that was empty when the piece was hashed, with what empties it again.
    memos: dict[Place, Callable[[], None]] = field(default_factory=dict)
    #: The globals of its functions that evaluate queries, each with the local names that hide them.
    query_scopes: list[tuple[Namespace, Collection[str]]] = field(default_factory=list)
    #: The type of the first thing in it that has no identity.
    opaque: str | None = None
    forbidden: bool = False
    mutable: bool = False
    assigns: list[Global] = field(default_factory=list)

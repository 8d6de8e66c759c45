"""One named piece of the user's code or data: its digest, and the globals that it leads to."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

type Namespace = dict[str, Any]
type Global = tuple[Namespace, str]
#: A name, with the id of the globals, function or object that holds it.
type Place = tuple[int, str]


class Wording(NamedTuple):
    """Code with no comment or layout of its own, and the strings in it."""

    text: str
    strings: Sequence[str]


@dataclass(slots=True)
class Piece:
    label: str = ""
    digest: str = ""
    #: Of each function in it. Asking may mean parsing a file.
    wordings: list[Callable[[], Wording]] = field(default_factory=list)
    docstrings: list[str] = field(default_factory=list)
    leads_to: list[Global] = field(default_factory=list)
    namespaces: list[Namespace] = field(default_factory=list)
    packages: set[str] = field(default_factory=set)
    habits: set[str] = field(default_factory=set)
    #: The short strings among its values.
    strings: list[str] = field(default_factory=list)
    #: Library functions that may open files from native code.
    readers: list[Global] = field(default_factory=list)
    generators: tuple[Any, ...] = ()
    #: Empties each `lru_cache` in it.
    cache_clearers: tuple[Callable[[], None], ...] = ()
    #: Each hand-written cache that was empty when the piece was hashed, with what empties it again.
    memos: dict[Place, Callable[[], None]] = field(default_factory=dict)
    #: The globals of its functions that evaluate queries, each with the local names that hide them.
    query_scopes: tuple[tuple[Namespace, Collection[str]], ...] = ()
    #: The type of the first thing in it that has no identity.
    opaque: str | None = None
    forbidden: bool = False
    mutable: bool = False
    assigns: tuple[Global, ...] = ()

    @property
    def texts(self) -> list[str]:
        """The strings in its code and its values, which may be paths or queries."""
        return [*(text for wording in self.wordings for text in wording().strings), *self.strings]

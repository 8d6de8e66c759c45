"""What every dataset does."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any


class AbstractDataset(ABC):
    """One piece of data. Subclass it, and name the class by its dotted path in the catalog."""

    #: Whether saving reaches a database or a remote store. A slice never adds such a write by itself.
    remote: bool = False

    #: Whether it can hold instances of the user's classes, as a pickle does.
    holds_objects: bool = True

    @abstractmethod
    def load(self) -> Any: ...

    @abstractmethod
    def save(self, data: Any) -> None: ...

    def exists(self) -> bool:
        return True

    def packages(self) -> tuple[str, ...]:
        """The modules that loading and saving import."""
        return ()

    def settings(self) -> dict[str, Any]:
        """What stands for the catalog entry of a dataset that was made in Python. Never show it."""
        return dict(vars(self))

    def location(self) -> str:
        """Where the data is, for people to read. It never holds credentials."""
        return ""

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.location()})"

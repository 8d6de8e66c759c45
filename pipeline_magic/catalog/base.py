"""What every dataset does."""

import logging
import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from types import GenericAlias
from typing import Any

from pipeline_magic.catalog import secrets
from pipeline_magic.errors import DatasetError

# What to install, where that is not the name to import.
_DISTRIBUTIONS = {
    "sqlalchemy": "pipeline-magic[sql]",
    "kedro": "pipeline-magic[kedro]",
    "kedro_datasets": "pipeline-magic[kedro]",
    "psycopg": "psycopg[binary]",
    "psycopg2": "psycopg2-binary",
    "MySQLdb": "mysqlclient",
    "PIL": "pillow",
    "sklearn": "scikit-learn",
    "odf": "odfpy",
    "docx": "python-docx",
    "pptx": "python-pptx",
    "Bio": "biopython",
    "cv2": "opencv-python",
}


class DatasetNotFoundError(DatasetError):
    """The catalog has no dataset of that name."""


class DatasetAlreadyExistsError(DatasetError):
    """The catalog has a dataset of that name already."""


class VersionNotFoundError(DatasetError):
    """A versioned dataset lacks the version that was asked for, or has none."""


class AbstractDataset(ABC):
    """One piece of data. Subclass it, and name the class by its dotted path in the catalog.

    Define `load` and `save`, or `_load` and `_save` as in earlier Kedro.
    """

    #: Whether saving reaches a database or a remote store. A slice never adds such a write by itself.
    remote: bool = False

    #: Whether it can hold instances of the user's classes, as a pickle does.
    holds_objects: bool = True

    versioned: bool = False

    #: Whether it saves a dict of partitions, and calls those that are functions.
    save_lazily: bool = False

    def __class_getitem__(cls, types: Any) -> GenericAlias:
        return GenericAlias(cls, types)

    def __init_subclass__(cls, **options: Any) -> None:
        """Each spelling leads to the other, so that `super()` works across generations."""
        super().__init_subclass__(**options)
        for pair in (("load", "_load"), ("save", "_save")):
            for given, other in (pair, pair[::-1]):
                if given in vars(cls) and other not in vars(cls):
                    setattr(cls, other, vars(cls)[given])

    @abstractmethod
    def load(self) -> Any: ...

    @abstractmethod
    def save(self, data: Any) -> None: ...

    def save_chunks(self, chunks: Iterable[Any]) -> None:
        """Save all that a generator yields as one value. A failure keeps the old data."""
        self.save(only_chunk(chunks, type(self).__name__))

    def exists(self) -> bool:
        try:
            return self._exists()
        except VersionNotFoundError:
            return False

    def release(self) -> None:
        self._release()

    def versions(self) -> list[str]:
        """The saved versions, oldest first."""
        return []

    def load_version(self, version: str) -> Any:
        raise DatasetError("it has no versions")

    def comparable(self, value: Any) -> Any:
        """What a run hashes for a value that `load` gave, if the dataset cannot be checked in place."""
        return value

    def anchor(self, root: Path) -> None:  # noqa: B027
        """Start relative paths at the project's root."""

    def obstacle(self) -> str | None:
        """What keeps this dataset from being used, if that is known without connecting to anything."""
        return None

    def packages(self) -> tuple[str, ...]:
        """The modules that loading and saving import."""
        return ()

    def classes(self) -> tuple[type, ...]:
        """The classes that it hands its work to. Their code counts as part of its entry."""
        return ()

    def settings(self) -> dict[str, Any]:
        """What stands for the catalog entry of a dataset that was made in Python. Never show it."""
        return dict(vars(self))

    def type_name(self) -> str:
        return type(self).__name__

    def location(self) -> str:
        """Where the data is, for people to read. It never holds credentials."""
        return ""

    def redacted(self, text: str) -> str:
        return secrets.redacted(text, *secrets.credentials_in(self.settings()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.location()})"

    # What classes that were written for Kedro override or call.

    def _exists(self) -> bool:
        return True

    def _release(self) -> None:  # noqa: B027
        pass

    def _describe(self) -> dict[str, Any]:
        return {}

    @property
    def _logger(self) -> logging.Logger:
        return logging.getLogger(type(self).__module__)


def needs_package(package: str) -> str:
    """`package` is a name that could not be imported."""
    return f"it needs the package `{package}`, which is not installed. Run {install_command(package)}"


def install_command(package: str) -> str:
    return f"`pip install {shlex.quote(_DISTRIBUTIONS.get(package, package))}`"


def present(data: Any) -> Any:
    if data is None:
        raise DatasetError("the value is None. Return the data from the node's function")
    return data


def a_frame(data: Any) -> Any:
    if not hasattr(data, "to_csv"):
        kind = f"{type(data).__module__.partition('.')[0]} {type(data).__name__}".removeprefix("builtins ")
        raise DatasetError(f"it saves pandas frames, not a {kind}. Convert the value, or change the `type`")
    return data


def some_chunks(chunks: Iterable[Any]) -> Iterator[Any]:
    """The same chunks, of which there is at least one."""
    rest = iter(chunks)
    for first in rest:
        return chain([first], rest)
    raise DatasetError("its node yielded nothing. Yield at least one chunk, even an empty one")


def only_chunk(chunks: Iterable[Any], kind: str) -> Any:
    rest = some_chunks(chunks)
    first = next(rest)
    for _ in rest:
        raise cannot_join(kind)
    return first


def cannot_join(kind: str) -> DatasetError:
    return DatasetError(
        f"its node yields several chunks, and {kind} cannot join them. Return one value, "
        "or use a CSV, Parquet, text, SQL table or partitioned dataset"
    )

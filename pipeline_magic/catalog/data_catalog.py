"""Datasets by name."""

import builtins
import re
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pipeline_magic.catalog import patterns, secrets
from pipeline_magic.catalog.base import (
    AbstractDataset,
    DatasetAlreadyExistsError,
    DatasetNotFoundError,
    needs_package,
    present,
)
from pipeline_magic.catalog.foreign import adapt, is_dataset
from pipeline_magic.catalog.identity import portable
from pipeline_magic.catalog.memory import MemoryDataset
from pipeline_magic.errors import DatasetError, DefinitionError, quoted, suggest
lazy from pipeline_magic.catalog import entries

# Threads get one dataset for one name. The lock is not the catalog's, which has to be picklable.
_BUILDING = threading.RLock()


def as_dataset(value: Any) -> AbstractDataset:
    """Anything that is not a dataset is data."""
    return adapt(value) if is_dataset(value) and not isinstance(value, type) else MemoryDataset(value)


class DataCatalog:
    """An entry becomes a dataset when it is first used, so a faulty one stops only what needs it."""

    def __init__(
        self,
        datasets: Mapping[str, Any] | None = None,
        feed_dict: Mapping[str, Any] | None = None,
        *,
        data_sets: Mapping[str, Any] | None = None,
    ) -> None:
        self._given: dict[str, AbstractDataset] = {}
        self._built: dict[str, AbstractDataset] = {}
        self._config: Mapping[str, Any] = {}
        self._patterns: builtins.list[str] = []
        self._entries: dict[str, dict[str, Any]] = {}
        self._credentials: Mapping[str, Any] = {}
        self._places: Mapping[str, str] = {}
        self._source: Any = None
        self._root: Path | None = None
        #: By dataset, the version that `load` reads in place of the newest.
        self.load_versions: dict[str, str] = {}
        self.add_all({**(datasets or data_sets or {}), **(feed_dict or {})})

    @classmethod
    def from_config(
        cls,
        catalog: Mapping[str, Any] | None,
        credentials: Mapping[str, Any] | None = None,
        load_versions: Mapping[str, str] | None = None,
        *,
        root: Path | None = None,
        places: Mapping[str, str] | None = None,
    ) -> DataCatalog:
        """Relative paths start at `root`; `places` says where each entry was written."""
        result = cls()
        # Names with a leading underscore only hold YAML anchors.
        result._config = {name: entry for name, entry in (catalog or {}).items() if not name.startswith("_")}
        result._patterns = patterns.ranked(filter(patterns.is_pattern, result._config))
        result._credentials = credentials or {}
        result._places = places or {}
        result._root = root or Path.cwd()
        result.load_versions = dict(load_versions or {})
        if len(rivals := patterns.catch_alls(result._patterns)) > 1:
            where = f"{result._places[rivals[0]]}: the" if rivals[0] in result._places else "The"
            raise DefinitionError(f"{where} patterns {quoted(rivals)} all match every name. Keep one.")
        for name in result.load_versions:
            if name not in result:
                raise result._unknown(name)
        return result

    @classmethod
    def over(cls, source: Any, root: Path) -> DataCatalog:
        """The datasets of another catalog, such as Kedro's, each fetched and adapted when it is first used.

        `source` has `keys()`, `in` and `get(name)`. Parameters are not taken from it.
        """
        result = cls()
        result._source, result._root = source, root
        return result

    def __contains__(self, name: object) -> bool:
        if not isinstance(name, str):
            return False
        if name in self._given or name in self._built or name in self._config:
            return True
        if self._source is not None:
            return not patterns.is_parameter(name) and name in self._source
        return bool(self._patterns and patterns.first_match(self._patterns, name))

    def __setitem__(self, name: str, dataset: Any) -> None:
        self._given[name] = as_dataset(dataset)
        if self._root:
            self._given[name].anchor(self._root)

    def __getitem__(self, name: str) -> AbstractDataset:
        if name in self._given:
            return self._given[name]
        if name not in self._built:
            if name not in self:
                raise self._unknown(name)
            with _BUILDING, self._defining(name):
                if name not in self._built:
                    self._built[name] = self._build(name)
        return self._built[name]

    def _build(self, name: str) -> AbstractDataset:
        if self._source is None:
            return entries.build(self._definition(name), self._root)
        try:
            dataset = adapt(self._source.get(name))
        except Exception as error:
            raise ValueError(str(error)) from error
        dataset.anchor(self._root or Path.cwd())
        return dataset

    def _definition(self, name: str) -> dict[str, Any]:
        if name not in self._entries:
            found = None if name in self._config else patterns.first_match(self._patterns, name)
            written = patterns.filled(self._config[found[0]], found[1]) if found else self._config[name]
            self._entries[name] = entries.with_credentials(entries.normalised(written), self._credentials)
        return self._entries[name]

    def _unknown(self, name: str) -> DatasetError:
        return DatasetNotFoundError(f"The catalog has no dataset `{name}`.{suggest(name, self.keys())}")

    def entry(self, name: str) -> dict[str, Any]:
        """What defines the dataset, however it was spelt. It may hold credentials: hash it, never show it."""
        dataset = self[name]
        if name in self._given or name not in self._entries:
            entry = {**portable(dataset.settings(), self._root or Path.cwd()), "type": dataset.type_name()}
        else:
            entry = dict(self._entries[name])
            entry["type"] = getattr(entry["type"], "__name__", entry["type"])
        if dataset.remote:
            # Its content is what counts, so a new password reruns nothing and leaves no hash in the store.
            entry = secrets.without_credentials(entry)
        return entry | {"classes": classes} if (classes := dataset.classes()) else entry

    def faults(self, name: str) -> tuple[str, ...]:
        """What would keep the dataset from being loaded or saved, as far as is known beforehand."""
        try:
            dataset = self[name]
            with self._defining(name):
                for module in dataset.packages():
                    package = module.partition(".")[0]
                    if not (sys.modules.get(package) or find_spec(package)):
                        raise ValueError(needs_package(package))
                if obstacle := dataset.obstacle():
                    raise ValueError(obstacle)
        except DefinitionError as error:
            return error.problems
        return ()

    def get(self, name: str) -> AbstractDataset | None:
        return self[name] if name in self else None

    def add(self, name: str, dataset: Any, replace: bool = False) -> None:
        if not replace and (name in self._given or name in self._config):
            raise DatasetAlreadyExistsError(f"The catalog has `{name}` already. Pass replace=True.")
        self[name] = dataset

    def add_all(self, datasets: Mapping[str, Any], replace: bool = False) -> None:
        for name, dataset in datasets.items():
            self.add(name, dataset, replace)

    add_feed_dict = add_all

    def keys(self) -> builtins.list[str]:
        """The names that are spelt out. `patterns` has the others."""
        theirs = [] if self._source is None else self._source.keys()
        names = [*self._config, *(name for name in theirs if not patterns.is_parameter(name)), *self._given]
        return [name for name in dict.fromkeys(names) if not patterns.is_pattern(name)]

    def patterns(self) -> builtins.list[str]:
        """In the order in which they are tried."""
        return [*self._patterns]

    def values(self) -> builtins.list[AbstractDataset]:
        return [self[name] for name in self]

    def items(self) -> builtins.list[tuple[str, AbstractDataset]]:
        return [(name, self[name]) for name in self]

    def __iter__(self) -> Iterator[str]:
        return iter(self.keys())

    def __len__(self) -> int:
        return len(self.keys())

    def __bool__(self) -> bool:
        return True

    _ipython_key_completions_ = keys

    def list(self, regex_search: str | None = None) -> builtins.list[str]:
        return [name for name in self if re.search(regex_search or "", name, re.IGNORECASE)]

    def filter(
        self,
        name_regex: str | re.Pattern[str] | None = None,
        type_regex: str | re.Pattern[str] | None = None,
        by_type: type | Iterable[type] | None = None,
    ) -> builtins.list[str]:
        """The names that meet every condition. A type is matched as it is listed, such as `pandas.CSV`."""
        names = [name for name in self if re.search(name_regex or "", name)]
        if type_regex:
            names = [name for name in names if re.search(type_regex, self.type_of(name))]
        if by_type:
            kinds = (by_type,) if isinstance(by_type, type) else tuple(by_type)
            built = {name: self[name] for name in names if not self.faults(name)}
            names = [name for name, each in built.items() if isinstance(getattr(each, "inner", each), kinds)]
        return names

    def type_of(self, name: str) -> str:
        """Today's name of the dataset's type, or of a pattern's. Nothing is imported for it."""
        try:
            if name in self._given or self._source is not None:
                dataset = self[name]
                known = (key for key, kind in entries.TYPES.items() if kind is type(dataset))
                return next(known, dataset.type_name())
            with self._defining(name):
                kind = self._definition(name)["type"]
        except DefinitionError:
            return "faulty entry"
        return str(getattr(kind, "__name__", kind))

    def exists(self, name: str) -> bool:
        if name not in self:
            return False
        with self.handling(name, "check") as dataset:
            return dataset.exists()

    def load(self, name: str, version: str | None = None) -> Any:
        version = version or self.pinned(name, self.load_versions)
        with self.handling(name, "load") as dataset:
            return dataset.load_version(version) if version else dataset.load()

    def pinned(self, name: str, versions: Mapping[str, str]) -> str | None:
        """The version to load. A pin for `name@one` holds for `name@other`, which reads the same files."""
        if name in versions or "@" not in name:
            return versions.get(name)
        forms = (form for form in versions if form.startswith(name[: name.index("@") + 1]))
        return next(
            (versions[form] for form in forms if self[form].location() == self[name].location()), None
        )

    def save(self, name: str, data: Any) -> None:
        with self.handling(name, "save") as dataset:
            dataset.save(present(data))

    def versions(self, name: str) -> builtins.list[str]:
        """Oldest first."""
        with self.handling(name, "list the versions of") as dataset:
            if not dataset.versioned:
                raise DatasetError("it has none. Set `versioned: true` in its entry")
            return dataset.versions()

    def release(self, name: str) -> None:
        with self.handling(name, "release") as dataset:
            dataset.release()

    @contextmanager
    def handling(self, name: str, verb: str) -> Iterator[AbstractDataset]:
        """Any failure inside becomes an error that names the dataset."""
        dataset = self[name]
        try:
            yield dataset
        except Exception as error:
            cause = str(error) if isinstance(error, DatasetError) else f"{type(error).__name__}: {error}"
            shown = self._redacted(name, dataset.redacted(cause))
            where = f" ({dataset.location()})" if dataset.location() else ""
            # An earlier error in the chain may spell out what this one leaves out.
            is_secret = dataset.remote or shown != cause or any(self._secrets(name))
            raise DatasetError(f"Could not {verb} `{name}`{where}: {_sentence(shown)}") from (
                None if is_secret else error
            )

    def _secrets(self, name: str) -> Iterator[Any]:
        return secrets.credentials_in(self._entries.get(name))

    def _redacted(self, name: str, text: str) -> str:
        return secrets.redacted(text, *self._secrets(name))

    @contextmanager
    def _defining(self, name: str) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            found = None if name in self._config else patterns.first_match(self._patterns, name)
            key = found[0] if found else name
            place = f"{self._places[key]}: catalog" if key in self._places else "Catalog"
            subject = f"`{key}`, for `{name}`" if found else f"`{name}`"
            cause = self._redacted(name, str(error))
            raise DefinitionError(f"{place} entry {subject}: {_sentence(cause)}") from None

    def __repr__(self) -> str:
        return (
            "\n".join(f"{name}: {self.type_of(name)}" for name in [*self, *self._patterns]) or "DataCatalog()"
        )


def _sentence(text: str) -> str:
    text = text.strip()
    return text if text.endswith((".", "?")) else f"{text}."

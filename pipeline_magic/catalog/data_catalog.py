"""Datasets by name."""

from __future__ import annotations

import builtins
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pipeline_magic.catalog import entries
from pipeline_magic.catalog.base import AbstractDataset
from pipeline_magic.catalog.files import FileDataset
from pipeline_magic.catalog.identity import portable
from pipeline_magic.errors import DatasetError, DefinitionError, suggest


class DataCatalog:
    """An entry becomes a dataset when it is first used, so a faulty one stops only what needs it."""

    def __init__(self, datasets: Mapping[str, AbstractDataset] | None = None) -> None:
        self._datasets = dict(datasets or {})
        self._config: Mapping[str, Any] = {}
        self._entries: dict[str, dict[str, Any]] = {}
        self._credentials: Mapping[str, Any] = {}
        self._places: Mapping[str, str] = {}
        self._root = Path.cwd()

    @classmethod
    def from_config(
        cls,
        catalog: Mapping[str, Any] | None,
        credentials: Mapping[str, Any] | None = None,
        *,
        root: Path | None = None,
        places: Mapping[str, str] | None = None,
    ) -> DataCatalog:
        """Relative paths start at `root`; `places` says where each entry was written."""
        result = cls()
        # Names with a leading underscore only hold YAML anchors.
        result._config = {name: entry for name, entry in (catalog or {}).items() if not name.startswith("_")}
        result._credentials = credentials or {}
        result._places = places or {}
        result._root = root or result._root
        return result

    def __contains__(self, name: object) -> bool:
        return name in self._config or name in self._datasets

    def __setitem__(self, name: str, dataset: AbstractDataset) -> None:
        self._datasets[name] = dataset
        if name in self._config:
            self._config = {key: entry for key, entry in self._config.items() if key != name}

    def __getitem__(self, name: str) -> AbstractDataset:
        if name not in self._datasets:
            entry = self.entry(name)
            with self._defining(name):
                dataset = entries.build(entry)
            if isinstance(dataset, FileDataset):
                dataset.anchor(self._root)
            self._datasets[name] = dataset
        return self._datasets[name]

    def get(self, name: str) -> AbstractDataset | None:
        return self[name] if name in self else None  # noqa: SIM401

    def entry(self, name: str) -> dict[str, Any]:
        """What defines the dataset, however it was spelt. It holds credentials: hash it, never show it."""
        if name not in self:
            raise DatasetError(f"The catalog has no dataset `{name}`.{suggest(name, self.list())}")
        if name not in self._config:
            dataset = self._datasets[name]
            return {**portable(dataset.settings(), self._root), "type": type(dataset).__name__}
        if name not in self._entries:
            with self._defining(name):
                entry = entries.normalised(self._config[name])
                if isinstance(key := entry.get("credentials"), str):
                    if key not in self._credentials:
                        raise ValueError(
                            f"there are no credentials `{key}`.{suggest(key, self._credentials)} "
                            "Add them to conf/local/credentials.yml"
                        )
                    entry["credentials"] = self._credentials[key]
            self._entries[name] = entry
        return self._entries[name]

    def faults(self, name: str) -> tuple[str, ...]:
        """What would keep the dataset from being loaded or saved, as far as is known beforehand."""
        try:
            dataset = self[name]
            with self._defining(name):
                for module in dataset.packages():
                    package = module.partition(".")[0]
                    if package not in sys.modules and not find_spec(package):
                        raise ValueError(f"it needs the package `{package}`. Run `pip install {package}`")
                if isinstance(dataset, FileDataset) and (obstacle := dataset.obstacle()):
                    raise ValueError(obstacle)
        except DefinitionError as error:
            return error.problems
        return ()

    def list(self) -> builtins.list[str]:
        return [*{**self._config, **self._datasets}]

    def exists(self, name: str) -> bool:
        if name not in self:
            return False
        with self.handling(name, "check") as dataset:
            return dataset.exists()

    def load(self, name: str, version: str | None = None) -> Any:
        with self.handling(name, "load") as dataset:
            if isinstance(dataset, FileDataset):
                return dataset.load(version)
            if version is not None:
                raise DatasetError("it has no versions")
            return dataset.load()

    def save(self, name: str, data: Any) -> None:
        with self.handling(name, "save") as dataset:
            if data is None:
                raise DatasetError("the value is None. Return the data from the node's function")
            dataset.save(data)

    @contextmanager
    def handling(self, name: str, verb: str) -> Iterator[AbstractDataset]:
        """Any failure inside becomes an error that names the dataset."""
        dataset = self[name]
        try:
            yield dataset
        except Exception as error:
            cause = str(error) if isinstance(error, DatasetError) else f"{type(error).__name__}: {error}"
            if isinstance(dataset, FileDataset):
                cause = dataset.redacted(cause)
            where = f" ({dataset.location()})" if dataset.location() else ""
            raise DatasetError(f"Could not {verb} `{name}`{where}: {_sentence(cause)}") from (
                None if dataset.remote else error
            )

    @contextmanager
    def _defining(self, name: str) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            place = f"{self._places[name]}: catalog" if name in self._places else "Catalog"
            raise DefinitionError(f"{place} entry `{name}`: {_sentence(str(error))}") from None


def _sentence(text: str) -> str:
    text = text.strip()
    return text if text.endswith((".", "?")) else f"{text}."

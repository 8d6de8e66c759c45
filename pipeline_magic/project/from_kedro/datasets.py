"""Kedro's catalog as the source of ours. `catalog/foreign.py` adapts each dataset."""

import os
from collections.abc import Iterable
from typing import Any

from pipeline_magic.catalog import AbstractDataset
from pipeline_magic.catalog.foreign import Foreign, adapt
from pipeline_magic.fingerprint.code import resolve


class Datasets:
    def __init__(self, catalog: Any) -> None:
        self.catalog = catalog
        #: The names that were asked for.
        self.handed: set[str] = set()
        # Kedro forgets an entry that it failed to build, and its node's output would then go unsaved.
        self._faulty: dict[str, Exception] = {}
        self._is_custom = any("load" in vars(kind) or "save" in vars(kind) for kind in _own_classes(catalog))

    def keys(self) -> list[str]:
        return [*self.catalog.keys(), *self._faulty]

    def __contains__(self, name: str) -> bool:
        return name in self.catalog or name in self._faulty

    def get(self, name: str) -> Any:
        if name in self._faulty:
            raise self._faulty[name]
        try:
            dataset = self.catalog.get(name)
        except Exception as error:
            self._faulty[name] = error
            raise
        self.handed.add(name)
        is_validated = name in getattr(self.catalog, "validators", ())
        return ThroughCatalog(self.catalog, name, dataset) if is_validated or self._is_custom else dataset


def _own_classes(catalog: Any) -> list[type]:
    return [kind for kind in type(catalog).__mro__ if not kind.__module__.startswith("kedro.")]


class ThroughCatalog(AbstractDataset):
    """A dataset whose data the catalog itself may change, by a validator or its own `load` or `save`."""

    def __init__(self, catalog: Any, name: str, dataset: Any) -> None:
        self._catalog, self._name = catalog, name
        self._dataset = Foreign(dataset)
        self._validator = getattr(catalog, "validators", {}).get(name)
        self.remote, self.versioned = adapt(dataset).remote, self._dataset.versioned

    def load(self, version: str | None = None) -> Any:
        return self._catalog.load(self._name, version)

    load_version = load

    def save(self, data: Any) -> None:
        self._catalog.save(self._name, data)

    def save_chunks(self, chunks: Iterable[Any]) -> None:
        for chunk in chunks:
            self.save(chunk)

    def exists(self) -> bool:
        return self._dataset.exists()

    def versions(self) -> list[str]:
        return self._dataset.versions()

    def anchor(self, root: Any) -> None:
        self._dataset.anchor(root)

    def location(self) -> str:
        return self._dataset.location()

    def type_name(self) -> str:
        return self._dataset.type_name()

    def classes(self) -> tuple[type, ...]:
        return (*self._dataset.classes(), *_own_classes(self._catalog))

    def settings(self) -> dict[str, Any]:
        spec = getattr(self._catalog, "validator_specs", {}).get(self._name)
        if spec is None:
            return self._dataset.settings()
        module, _, name = spec.class_path.rpartition(".")
        try:
            code = resolve(module, name)
        except LookupError:
            code = None  # Kedro says what is wrong when the dataset is used.
        switches = (self._catalog.validation_enabled, os.environ.get("KEDRO_DATASET_VALIDATION"))
        return self._dataset.settings() | {"validator": (self._validator, code, switches)}

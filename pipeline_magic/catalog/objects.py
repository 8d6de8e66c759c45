"""Files that hold a Python object: JSON, YAML, pickle and text."""

from __future__ import annotations

import importlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any, ClassVar

from pipeline_magic.catalog.files import FileDataset


class TextDataset(FileDataset):
    def _reader(self, path: Path) -> IO[str]:
        return open(path, **{"encoding": "utf-8-sig", **self.open_load})

    def _writer(self, path: Path) -> IO[str]:
        return open(path, **{"mode": "w", "encoding": "utf-8", **self.open_save})

    def read(self, path: Path) -> Any:
        with self._reader(path) as file:
            return file.read()

    def write(self, data: Any, path: Path) -> None:
        with self._writer(path) as file:
            file.write(data)


class JSONDataset(TextDataset):
    save_defaults: ClassVar[Mapping[str, Any]] = {"indent": 2}

    def read(self, path: Path) -> Any:
        with self._reader(path) as file:
            return json.load(file, **self.load_args)

    def write(self, data: Any, path: Path) -> None:
        with self._writer(path) as file:
            json.dump(data, file, **self.save_args)


class YAMLDataset(TextDataset):
    save_defaults: ClassVar[Mapping[str, Any]] = {"default_flow_style": False}

    def read(self, path: Path) -> Any:
        import yaml

        with self._reader(path) as file:
            return yaml.safe_load(file)

    def write(self, data: Any, path: Path) -> None:
        import yaml

        # Only what `read` can give back is written.
        with self._writer(path) as file:
            yaml.safe_dump(data, file, **self.save_args)


class PickleDataset(FileDataset):
    """`backend` is any module with pickle's `load` and `dump`, such as joblib or dill."""

    holds_objects = True
    stable_bytes = False

    def __init__(self, filepath: str, backend: str = "pickle", **options: Any) -> None:
        super().__init__(filepath, **options)
        self.backend = backend

    def packages(self) -> tuple[str, ...]:
        return (self.backend,)

    def read(self, path: Path) -> Any:
        with open(path, "rb") as file:
            return importlib.import_module(self.backend).load(file, **self.load_args)

    def write(self, data: Any, path: Path) -> None:
        with open(path, "wb") as file:
            importlib.import_module(self.backend).dump(data, file, **self.save_args)

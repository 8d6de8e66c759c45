"""Files that hold a Python object: JSON, YAML, pickle and text."""

import importlib
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import IO, Any, ClassVar, cast

lazy import yaml

from pipeline_magic.catalog.files import FileDataset
from pipeline_magic.catalog.untidy import documents
from pipeline_magic.catalog.untidy.remedies import codec, decoding
from pipeline_magic.errors import DatasetError
lazy from pipeline_magic.catalog import yaml_checks


class _Document(FileDataset):
    def _text(self, path: Path) -> str:
        args = self._read_args()
        with decoding(args), open(path, **{**self.open_load, "mode": "r", "encoding": codec(args)}) as file:
            return str(file.read())

    def _writer(self, path: Path) -> IO[str]:
        encoding = self.save_args.get("encoding") or self._read_args().get("encoding") or "utf-8"
        return cast(IO[str], open(path, **{"mode": "w", "encoding": encoding, **self.open_save}))


class TextDataset(_Document):
    def read(self, path: Path) -> Any:
        return self._text(path)

    def write(self, data: Any, path: Path) -> None:
        with self._writer(path) as file:
            file.write(data)

    def write_chunks(self, chunks: Iterator[Any], path: Path) -> None:
        with self._writer(path) as file:
            file.writelines(chunks)


class JSONDataset(_Document):
    save_defaults: ClassVar[Mapping[str, Any]] = {"indent": 2}

    def read(self, path: Path) -> Any:
        try:
            return json.loads(self._text(path), **_without_encoding(self.load_args))
        except json.JSONDecodeError as error:
            raise documents.json_error(error) from None

    def write(self, data: Any, path: Path) -> None:
        with self._writer(path) as file:
            json.dump(data, file, **_without_encoding(self.save_args))


class YAMLDataset(_Document):
    save_defaults: ClassVar[Mapping[str, Any]] = {"default_flow_style": False}

    def read(self, path: Path) -> Any:

        text = self._text(path)
        try:
            yaml_checks.check(text, deepest=200)
            return yaml.load(text, yaml_checks.LOADER)
        except yaml_checks.Refused as error:
            raise DatasetError(f"line {error.line}: {error}") from None
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            raise documents.syntax_error("YAML", text, line, str(error.problem)) from None

    def write(self, data: Any, path: Path) -> None:

        # Only what `read` can give back is written.
        with self._writer(path) as file:
            yaml.safe_dump(data, file, **_without_encoding(self.save_args))


def _without_encoding(args: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in args.items() if key != "encoding"}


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

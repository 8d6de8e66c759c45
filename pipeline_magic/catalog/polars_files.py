"""Files that hold a Polars frame."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

lazy import polars as pl

from pipeline_magic.catalog.files import FileDataset
from pipeline_magic.errors import DatasetError

_FORMATS = ("csv", "parquet", "ipc", "ndjson", "json", "avro", "excel", "ipc_stream")


class EagerPolarsDataset(FileDataset):
    formats: tuple[str, ...] = _FORMATS

    def __init__(self, filepath: str, file_format: str, **options: Any) -> None:
        super().__init__(filepath, **options)
        self.file_format = str(file_format).lower()
        if self.file_format not in self.formats:
            raise ValueError(f"`file_format` is one of {', '.join(self.formats)}, not {file_format!r}")

    def packages(self) -> tuple[str, ...]:
        return ("polars",)

    def read(self, path: Path) -> Any:

        # An open file, since Polars would map a path into memory or take it for a glob.
        with open(path, "rb") as file:
            return getattr(pl, f"read_{self.file_format}")(file, **self.load_args)

    def write(self, data: Any, path: Path) -> None:
        getattr(_collected(data), f"write_{self.file_format}")(path, **self.save_args)

    def write_chunks(self, chunks: Iterator[Any], path: Path) -> None:

        self.write(pl.concat(map(_collected, chunks), how="vertical_relaxed"), path)


class PolarsCSVDataset(EagerPolarsDataset):
    def __init__(self, filepath: str, **options: Any) -> None:
        super().__init__(filepath, "csv", **options)


class LazyPolarsDataset(EagerPolarsDataset):
    formats = _FORMATS[:4]

    def read(self, path: Path) -> Any:

        return getattr(pl, f"scan_{self.file_format}")(path, **self.load_args)

    def _read_copy(self, path: Path) -> Any:
        return self.read(path).collect().lazy()

    def comparable(self, value: Any) -> Any:
        return value.collect()


def _collected(data: Any) -> Any:

    if not isinstance(data, pl.DataFrame | pl.LazyFrame):
        kind = f"{type(data).__module__.partition('.')[0]} {type(data).__name__}"
        raise DatasetError(f"it saves Polars frames, not a {kind}. Convert the value, or change the `type`")
    return data.collect() if isinstance(data, pl.LazyFrame) else data

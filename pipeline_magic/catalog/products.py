"""A file that a task writes by itself, as a dataset."""

from pathlib import Path
from typing import Any

from pipeline_magic.catalog import objects, tables
from pipeline_magic.catalog.files import FileDataset

_BY_SUFFIX: dict[str, type[FileDataset]] = {
    ".csv": tables.CSVDataset,
    ".parquet": tables.ParquetDataset,
    ".xlsx": tables.ExcelDataset,
    ".json": objects.JSONDataset,
    ".yml": objects.YAMLDataset,
    ".yaml": objects.YAMLDataset,
    ".txt": objects.TextDataset,
    ".pkl": objects.PickleDataset,
    ".pickle": objects.PickleDataset,
}


class ProductDataset(FileDataset):
    """It loads by its suffix, or else as its path. A catalog entry for the same file takes its place."""

    def read(self, path: Path) -> Any:
        kind = _BY_SUFFIX.get(path.suffix.lower())
        return kind(path).read(path) if kind else path

    def write(self, data: Any, path: Path) -> None:
        if path.suffix.lower() not in _BY_SUFFIX:
            raise ValueError("only its task knows how to write it. Add a catalog entry for the file")
        _BY_SUFFIX[path.suffix.lower()](path).write(data, path)

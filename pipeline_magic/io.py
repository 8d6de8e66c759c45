"""What `kedro.io` has, under the names of every generation."""

import sys
from typing import Any

from pipeline_magic.catalog import AbstractDataset, DataCatalog, FileDataset, MemoryDataset, entries
from pipeline_magic.catalog.base import DatasetAlreadyExistsError, DatasetNotFoundError, VersionNotFoundError
from pipeline_magic.catalog.custom import (
    AbstractVersionedDataset,
    LambdaDataset,
    get_filepath_str,
    get_protocol_and_path,
)
from pipeline_magic.catalog.versions import Version
from pipeline_magic.errors import DatasetError

__all__ = [
    "AbstractDataset",
    "AbstractVersionedDataset",
    "DataCatalog",
    "DatasetAlreadyExistsError",
    "DatasetError",
    "DatasetNotFoundError",
    "FileDataset",
    "LambdaDataset",
    "MemoryDataset",
    "Version",
    "VersionNotFoundError",
    "get_filepath_str",
    "get_protocol_and_path",
]

# Kedro's guides import half of these from `kedro.io.core`.
sys.modules[f"{__name__}.core"] = sys.modules[__name__]


def __getattr__(name: str) -> Any:
    """Earlier spellings such as `AbstractDataSet`, and the built-in types, such as `CSVLocalDataSet`."""
    if (today := name.replace("DataSet", "Dataset")) in __all__:
        return globals()[today]
    if kind := entries.TYPES.get(entries.type_name(name)):
        return kind
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

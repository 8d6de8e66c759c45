"""Datasets, their versions, and the catalog that names them."""

from pipeline_magic.catalog.base import AbstractDataset
from pipeline_magic.catalog.data_catalog import DataCatalog
from pipeline_magic.catalog.files import FileDataset
from pipeline_magic.catalog.memory import MemoryDataset

__all__ = ["AbstractDataset", "DataCatalog", "FileDataset", "MemoryDataset"]

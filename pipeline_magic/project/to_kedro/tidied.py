"""The tables that Kedro would not read as we do."""

import warnings
from collections.abc import Collection, Iterator
from contextlib import suppress

lazy import pandas as pd

from pipeline_magic.catalog import DataCatalog, tables
from pipeline_magic.errors import PipelineMagicError

_COMPARED_BYTES = 50_000_000


def untidy(catalog: DataCatalog, names: Collection[str]) -> Iterator[str]:
    """We tidy tables as people save them. Kedro hands them to pandas as they are."""
    for name in sorted(name for name in catalog.list() if name in names and not catalog.faults(name)):
        dataset = catalog[name]
        if isinstance(dataset, tables.CSVDataset | tables.ExcelDataset) and not dataset.remote:
            with suppress(OSError, PipelineMagicError), warnings.catch_warnings(action="ignore"):
                if dataset.locate().stat().st_size < _COMPARED_BYTES and _is_tidied(dataset):
                    yield (
                        f"The dataset `{name}`: Kedro would read {dataset.filepath} as another table, since "
                        "it does not work out separators, title rows or empty rows. Clean the file, or "
                        "describe it in `load_args` (`sep`, `decimal`, `skiprows`, `usecols`)."
                    )


def _is_tidied(dataset: tables.CSVDataset | tables.ExcelDataset) -> bool:

    read = pd.read_csv if isinstance(dataset, tables.CSVDataset) else pd.read_excel
    try:
        ours = dataset.load()
    except Exception:  # no run of ours reads it either
        return False
    try:
        return isinstance(ours, pd.DataFrame) and not ours.equals(read(dataset.locate(), **dataset.load_args))
    except ValueError:
        return True

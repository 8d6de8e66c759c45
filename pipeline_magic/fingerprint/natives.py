"""Library functions that open files from native code, where Python's audit events do not tell."""

import importlib
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from types import ModuleType
from typing import Any, Protocol

from pipeline_magic.fingerprint.deferred import global_of
from pipeline_magic.fingerprint.ownership import is_sealed
from pipeline_magic.source.trees import Chain

UNWATCHABLE = "it opens files through a native class that cannot be watched; declare them with --reads"

_OPENS = re.compile(
    r"_?(read|scan|load(?!s$)|open|write|save|sink|imread|imwrite|memory_map|input_stream|from_(file|path|csv|parquet))"
    r"(_?\w+)?|dataset|sql|query|execute|mmread|mmwrite|truetype|\w*(File|FileSystem|Dataset|Reader|Writer|Store|DMatrix)"
)

# These open files through Python, or through a function that `ALWAYS_WATCHED` lists.
_TRANSPARENT = {
    *("numpy", "pandas", "sklearn", "scipy", "matplotlib", "seaborn", "yaml", "joblib", "PIL", "openpyxl"),
    *("statsmodels", "plotly", "tqdm", "dateutil", "IPython", "pipeline_magic", "None"),
}
# `from os import stat` keeps the function as it was before `os` was patched.
_PATCHED = {"stat", "lstat", "access", "readlink", "getcwd", "import_module"}
_EXCEPTIONS = {"mmread", "mmwrite", "truetype", "read_feather", "read_orc", "read_spss"}

#: Reached through other libraries or as methods: module, class, and a pattern for the functions' names.
ALWAYS_WATCHED = (
    ("pandas.io.parquet", "PyArrowImpl", r"read|write"),
    ("pandas.io.parquet", "FastParquetImpl", r"read|write"),
    ("pandas", "", r"read_(feather|orc|spss)"),
    ("pandas", "HDFStore", r"__init__"),
    ("polars", "", r"(read|scan)_(csv|parquet|ipc|json|ndjson|avro|delta|excel)\w*"),
    ("polars", "DataFrame", r"write_(csv|parquet|ipc|ipc_stream|json|ndjson|avro|delta)"),
    ("polars", "SQLContext", r"execute"),
    ("polars", "LazyFrame", r"sink_(csv|parquet|ipc|ndjson)"),
    # For readers that were put in a table, a default or a partial before they could be wrapped.
    *(
        (f"polars.io.{module}", "", r"normalize_filepath")
        for module in ("_utils", "csv.functions", "parquet.functions", "ipc.functions", "ndjson", "json.read")
    ),
    ("pyarrow.parquet.core", "ParquetDataset", r"__init__"),
    ("pyarrow.parquet.core", "ParquetFile", r"__init__"),
    ("pyarrow.parquet.core", "ParquetWriter", r"__init__"),
    ("pyarrow.csv", "", r"(read|open|write)_csv"),
    ("pyarrow.json", "", r"(read|open)_json"),
    ("pyarrow.dataset", "", r"dataset|write_dataset"),
    ("lxml.etree", "", r"parse"),
    ("xgboost", "Booster", r"(load|save)_model"),
    ("lightgbm", "Booster", r"__init__|save_model"),
    ("catboost", "CatBoost", r"(load|save)_model"),
)


class Findings(Protocol):
    readers: list[tuple[dict[str, Any], str]]
    habits: set[str]


def all_transparent(packages: Iterable[str]) -> bool:
    return all(package in _TRANSPARENT or package in sys.stdlib_module_names for package in packages)


def note(found: Findings, owner: dict[str, Any], name: str, module: str) -> None:
    """Watch `owner[name]`, a library's callable, if its name says that it opens files."""
    value = owner.get(name)
    package = module.partition(".")[0]
    real_name = str(getattr(value, "__name__", name))
    if package in ("posix", "nt", "importlib") and real_name in _PATCHED:
        found.readers.append((owner, name))
    if all_transparent([package]) and real_name not in _EXCEPTIONS:
        return
    if callable(value) and (_OPENS.fullmatch(real_name) or _OPENS.fullmatch(name)):
        sealed = isinstance(value, type) and is_sealed(value)
        if sealed and real_name.endswith(("File", "FileSystem", "Dataset")):
            found.habits.add(UNWATCHABLE)
        found.readers.append((owner, name))


def note_chain(found: Findings, module: ModuleType, chain: Chain) -> None:
    for name in chain:
        value = global_of(vars(module), name)
        if not isinstance(value, ModuleType):
            note(found, vars(module), name, module.__name__)
            return
        module = value


def note_import(found: Findings, imported: str, owner: str, chain: Chain) -> None:
    """A library imported inside a function has to be imported early, if its readers are to be watched."""
    package = owner.partition(".")[0]
    hidden = not all_transparent([package]) or not _EXCEPTIONS.isdisjoint(chain)
    if hidden and any(map(_OPENS.fullmatch, chain)):
        with suppress(Exception):
            module = importlib.import_module(imported)
            if imported == owner and not hasattr(module, chain[0]):
                importlib.import_module(f"{imported}.{chain[0]}")
            note_chain(found, sys.modules[owner], chain)

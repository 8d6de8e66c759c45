"""From a catalog entry, as people type it, to a dataset."""

import importlib
import re
from collections.abc import Mapping
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pipeline_magic.catalog import figures, objects, partitions, polars_files, sql, tables
from pipeline_magic.catalog.base import AbstractDataset, install_command
from pipeline_magic.catalog.files import FileDataset
from pipeline_magic.catalog.foreign import adapt
from pipeline_magic.catalog.memory import MemoryDataset
from pipeline_magic.catalog.versions import Version
from pipeline_magic.errors import suggest
from pipeline_magic.signatures import argspec_of

TYPES: dict[str, type[AbstractDataset]] = {
    "pandas.CSVDataset": tables.CSVDataset,
    "pandas.ExcelDataset": tables.ExcelDataset,
    "pandas.ParquetDataset": tables.ParquetDataset,
    "pandas.JSONDataset": tables.JSONTableDataset,
    "pandas.SQLTableDataset": sql.SQLTableDataset,
    "pandas.SQLQueryDataset": sql.SQLQueryDataset,
    "json.JSONDataset": objects.JSONDataset,
    "yaml.YAMLDataset": objects.YAMLDataset,
    "pickle.PickleDataset": objects.PickleDataset,
    "text.TextDataset": objects.TextDataset,
    "partitions.PartitionedDataset": partitions.PartitionedDataset,
    "matplotlib.MatplotlibDataset": figures.MatplotlibDataset,
    "plotly.JSONDataset": figures.PlotlyJSONDataset,
    "plotly.PlotlyDataset": figures.PlotlyDataset,
    "plotly.HTMLDataset": figures.PlotlyHTMLDataset,
    "polars.CSVDataset": polars_files.PolarsCSVDataset,
    "polars.EagerPolarsDataset": polars_files.EagerPolarsDataset,
    "polars.LazyPolarsDataset": polars_files.LazyPolarsDataset,
    "MemoryDataset": MemoryDataset,
}

_PACKAGE = re.compile(
    r"^(kedro_datasets|kedro\.extras\.datasets|kedro\.contrib\.io|kedro\.io|pipeline_magic\.io)\."
)
_ANNOTATIONS = {"metadata", "layer"}
# The keys that Kedro starts at the project's root.
_PATH_KEYS = ("filepath", "path", "filename")


def type_name(spelling: str) -> str:
    """Today's name of a built-in type, from any generation's. Other names are returned as they are."""
    group, _, name = _PACKAGE.sub("", spelling.strip().lower()).rpartition(".")
    name = name.replace("localdataset", "dataset").replace("matplotlibwriter", "matplotlibdataset")
    # With no group, the first match wins: early Kedro's JSONLocalDataSet held a frame.
    for known in TYPES:
        known_group, _, known_name = known.lower().rpartition(".")
        if name == known_name and group.partition(".")[0] in ("", known_group):
            return known
    return spelling


def normalised(entry: Any) -> dict[str, Any]:
    """The entry with lower-case keys and today's type name, without what only annotates it."""
    if not isinstance(entry, Mapping):
        raise ValueError("an entry is a mapping, such as {type: pandas.CSVDataset, filepath: data/x.csv}")
    result = _lowered(entry)
    if not isinstance(result.get("type"), str | type):
        raise ValueError("it has no `type`. Add one, such as `type: pandas.CSVDataset`")
    if isinstance(result["type"], str):
        result["type"] = type_name(result["type"])
        if _PACKAGE.sub("", result["type"].lower()) == "cacheddataset":
            # A run loads an input for each consumer, so that none sees another's changes.
            inner = normalised(result.get("dataset"))
            return normalised(inner | {"versioned": True}) if result.get("versioned") else inner
    if result["type"] not in TYPES:
        # The arguments of the user's own class keep their case.
        result = {key: value for key, value in entry.items() if str(key).lower() != "type"} | {
            "type": result["type"]
        }
    for key in ("load_args", "save_args", "fs_args"):
        if result["type"] in TYPES and result.get(key) is not None:
            if not isinstance(result[key], Mapping):
                raise ValueError(f"`{key}` is a mapping, such as `{key}: {{sep: ';'}}`")
            result[key] = result[key] if key == "fs_args" else _lowered(result[key])
    return {key: value for key, value in sorted(result.items()) if key not in _ANNOTATIONS}


def _lowered(mapping: Mapping[Any, Any]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in mapping.items():
        if str(key).lower() in result:
            raise ValueError(f"it has `{str(key).lower()}` twice, in different letter case. Keep one")
        result[str(key).lower()] = value
    return result


def with_credentials(entry: Mapping[str, Any], credentials: Mapping[str, Any]) -> dict[str, Any]:
    """Each `credentials: NAME` is looked up, at any depth."""
    result = dict(entry)
    for key, value in entry.items():
        if key == "credentials" and isinstance(value, str):
            if value not in credentials:
                # What is not a name may be the secret itself.
                named = f" `{value}`" if re.fullmatch(r"[\w.-]+", value) else " of that name"
                raise ValueError(
                    f"there are no credentials{named}.{suggest(value, credentials)} "
                    "Add them to conf/local/credentials.yml"
                )
            result[key] = credentials[value]
        elif key != "credentials" and isinstance(value, Mapping):
            result[key] = with_credentials(value, credentials)
    return result


def build(entry: Mapping[str, Any], root: Path | None = None) -> AbstractDataset:
    """Raises ValueError with the cause and the remedy."""
    options = dict(entry)
    name = options.pop("type")
    kind = name if isinstance(name, type) else TYPES.get(name) or _imported(name)
    if name in TYPES:
        _check_keys(name, options)
    elif not issubclass(kind, FileDataset):
        options = _as_kedro_gives(options, kind, root)
    try:
        dataset = adapt(kind(**options))
    except TypeError as error:
        raise ValueError(f"its keys do not fit {getattr(name, '__name__', name)}: {error}") from error
    except ValueError:
        raise
    except Exception as error:
        raise ValueError(f"{kind.__name__} raised {type(error).__name__}: {error}") from error
    if root:
        dataset.anchor(root)
    return dataset


def _check_keys(name: str, options: Mapping[str, Any]) -> None:
    keys, needed = _keys(TYPES[name])
    for key in options.keys() - keys:
        hint = suggest(key, keys) or f" It takes: {', '.join(sorted(keys))}."
        raise ValueError(f"{name} has no key `{key}`.{hint}")
    for key in needed:
        if options.get(key) is None or (key in _PATH_KEYS and not isinstance(options[key], str | Path)):
            example = ", such as `filepath: data/x.csv`" * (key == "filepath")
            raise ValueError(f"it has no `{key}`. Add one{example}")
    if not isinstance(options.get("credentials") or {}, Mapping):
        raise ValueError("its `credentials` are not a mapping. Write them as `name: value` lines")


@cache
def _keys(kind: type) -> tuple[set[str], list[str]]:
    """The keys that a built-in type takes, and those that it needs."""
    own = argspec_of(kind)
    shared = argspec_of(FileDataset).args[2:] if own.varkw else []
    return {*own.args[1:], *shared}, own.args[1 : len(own.args) - len(own.defaults or ())]


def _as_kedro_gives(options: dict[str, Any], kind: type, root: Path | None) -> dict[str, Any]:
    if options.pop("versioned", False) or getattr(kind, "versioned", False) is True:
        options["version"] = Version(None, None)
    for key in _PATH_KEYS:
        if root and isinstance(path := options.get(key), str) and "://" not in path:
            options[key] = (root / Path(path).expanduser()).as_posix()
    return options


def _imported(name: str) -> type[Any]:
    hint = suggest(name, TYPES) or " Use a type from docs/catalog.md, or the dotted path of a class."
    module, _, attribute = _in_kedro_datasets(name).rpartition(".")
    try:
        kind = getattr(importlib.import_module(module), attribute, None) if module else None
    except ImportError as error:
        package = (error.name or module).partition(".")[0]
        if module.startswith(f"{error.name}.") or module == error.name:
            if find_spec(package):
                raise ValueError(f"the type `{name}` names no module `{error.name}`.{hint}") from error
            hint += _more_types()
        else:
            hint = f" Run {install_command(package)}"
        raise ValueError(
            f"the type `{name}` needs the package `{package}`, which is not installed.{hint}"
        ) from error
    except Exception as error:
        raise ValueError(f"importing `{module}` raised {type(error).__name__}: {error}") from error
    if not (isinstance(kind, type) and hasattr(kind, "load") and hasattr(kind, "save")):
        raise ValueError(f"`{name}` is not a dataset type.{hint}{_more_types()}")
    return kind


def _more_types() -> str:
    return "" if find_spec("kedro_datasets") else f" For Kedro's types, run {install_command('kedro')}."


def _in_kedro_datasets(name: str) -> str:
    """The full path of one of Kedro's types, found without importing Kedro; else the name as it is."""
    short = _PACKAGE.sub("", name).replace("DataSet", "Dataset")
    short = f"partitions.{short}" if short == "IncrementalDataset" else short
    spec = find_spec("kedro_datasets") if "." in short else None
    folders = spec.submodule_search_locations or () if spec else ()
    is_kedros = any(Path(folder, short.partition(".")[0]).is_dir() for folder in folders)
    return f"kedro_datasets.{short}" if is_kedros else name

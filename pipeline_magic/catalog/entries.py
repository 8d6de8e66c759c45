"""From a catalog entry, as people type it, to a dataset."""

from __future__ import annotations

import importlib
import inspect
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from pipeline_magic.catalog import objects, tables
from pipeline_magic.catalog.base import AbstractDataset
from pipeline_magic.catalog.memory import MemoryDataset
from pipeline_magic.errors import suggest

TYPES: dict[str, type[AbstractDataset]] = {
    "pandas.CSVDataset": tables.CSVDataset,
    "pandas.ExcelDataset": tables.ExcelDataset,
    "pandas.ParquetDataset": tables.ParquetDataset,
    "pandas.JSONDataset": tables.JSONTableDataset,
    "json.JSONDataset": objects.JSONDataset,
    "yaml.YAMLDataset": objects.YAMLDataset,
    "pickle.PickleDataset": objects.PickleDataset,
    "text.TextDataset": objects.TextDataset,
    "MemoryDataset": MemoryDataset,
}

_PACKAGE = re.compile(r"^(kedro_datasets|kedro\.extras\.datasets|kedro\.contrib\.io|kedro\.io)\.")
_ANNOTATIONS = {"metadata", "layer"}


def type_name(spelling: str) -> str:
    """Today's name of a built-in type, from any generation's. Other names are returned as they are."""
    group, _, name = _PACKAGE.sub("", spelling.strip().lower()).rpartition(".")
    name = name.replace("localdataset", "dataset")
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
    if not isinstance(result.get("type"), str):
        raise ValueError("it has no `type`. Add one, such as `type: pandas.CSVDataset`")
    result["type"] = type_name(result["type"])
    if result["type"] not in TYPES:
        # The arguments of the user's own class keep their case.
        result = {key: value for key, value in entry.items() if str(key).lower() != "type"} | {
            "type": result["type"]
        }
    for key in ("load_args", "save_args"):
        if result["type"] in TYPES and result.get(key) is not None:
            if not isinstance(result[key], Mapping):
                raise ValueError(f"`{key}` is a mapping, such as `{key}: {{sep: ';'}}`")
            result[key] = _lowered(result[key])
    return {key: value for key, value in sorted(result.items()) if key not in _ANNOTATIONS}


def _lowered(mapping: Mapping[Any, Any]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in mapping.items():
        if str(key).lower() in result:
            raise ValueError(f"it has `{str(key).lower()}` twice, in different letter case. Keep one")
        result[str(key).lower()] = value
    return result


def build(entry: Mapping[str, Any]) -> AbstractDataset:
    """Raises ValueError with the cause and the remedy."""
    options = dict(entry)
    name = options.pop("type")
    kind = TYPES.get(name) or _imported(name)
    if name in TYPES:
        keys = _keys(kind)
        for key in options.keys() - keys:
            hint = suggest(key, keys) or f" It takes: {', '.join(sorted(keys))}."
            raise ValueError(f"{name} has no key `{key}`.{hint}")
        if "filepath" in keys and not isinstance(options.get("filepath"), str):
            raise ValueError("it has no `filepath`. Add one, such as `filepath: data/x.csv`")
    try:
        return kind(**options)
    except TypeError as error:
        raise ValueError(f"its keys do not fit {name}: {error}") from error


@cache
def _keys(kind: type) -> set[str]:
    inits = [vars(base)["__init__"] for base in kind.__mro__[:-1] if "__init__" in vars(base)]
    return {key for init in inits for key in inspect.getfullargspec(init).args[1:]}


def _imported(name: str) -> type[AbstractDataset]:
    module, _, attribute = name.rpartition(".")
    hint = suggest(name, TYPES) or f" Use one of {', '.join(TYPES)}, or the dotted path of a class."
    try:
        kind = getattr(importlib.import_module(module), attribute, None) if module else None
    except ModuleNotFoundError as error:
        raise ValueError(
            f"the type `{name}` needs the package `{error.name}`, which is not installed.{hint}"
        ) from error
    if not (isinstance(kind, type) and issubclass(kind, AbstractDataset)):
        raise ValueError(f"`{name}` is not a dataset type.{hint}")
    return kind

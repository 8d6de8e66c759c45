"""The files in `conf/` as they are written, with no `${...}` filled in: what is filled in may be a secret."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pipeline_magic.project.layout import Layout
from pipeline_magic.project.writing import read_text
from pipeline_magic.project.yaml_text import parse_mapping

_KINDS = ("catalog", "parameters", "credentials", "globals")


def conf_files(layout: Layout, kind: str, env: str = "*") -> list[Path]:
    conf = layout.root / "conf"
    found = []
    for file in sorted(conf.glob(f"{env}/**/*")):
        parts = [part.lower() for part in file.relative_to(conf).parts[1:]]
        first = next((each for part in parts for each in _KINDS if part.startswith(each)), None)
        is_hidden = any(part.startswith(".") for part in parts)
        if first == kind and file.suffix in (".yml", ".yaml", ".json") and not is_hidden:
            found.append(file)
    return found


def values_in(layout: Layout, files: Iterable[Path]) -> dict[Any, Any]:
    values: dict[Any, Any] = {}
    for file in files:
        values = merged(values, parse_mapping(read_text(file) or "", layout.label(file)).values)
    return values


def merged(one: Mapping[Any, Any], other: Mapping[Any, Any]) -> dict[Any, Any]:
    result = dict(one)
    for key, value in other.items():
        nests = isinstance(value, dict) and isinstance(one.get(key), dict)
        result[key] = merged(one[key], value) if nests else value
    return result


def without(values: Mapping[Any, Any], taken: Mapping[Any, Any]) -> dict[Any, Any]:
    """What `values` sets and `taken` does not."""
    result = {}
    for key, value in values.items():
        if key not in taken:
            result[key] = value
        elif (
            isinstance(value, dict) and isinstance(taken[key], dict) and (rest := without(value, taken[key]))
        ):
            result[key] = rest
    return result


def branch(values: Mapping[Any, Any], path: str) -> dict[Any, Any]:
    """Only what lies at `a.b`, under the keys that lead there. Empty if nothing does."""
    for key, value in values.items():
        if str(key) == path:
            return {key: value}
        if isinstance(value, dict) and path.startswith(f"{key}."):
            if inner := branch(value, path.removeprefix(f"{key}.")):
                return {key: inner}
    return {}

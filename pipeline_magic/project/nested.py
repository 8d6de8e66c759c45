"""Mappings inside mappings, as configuration holds them. Nothing here changes its arguments."""

from collections.abc import Mapping
from typing import Any


def merged(one: Any, other: Any) -> Any:
    """`other` wins wherever the two are not both mappings."""
    if not (isinstance(one, dict) and isinstance(other, dict)):
        return other
    return one | {key: merged(one.get(key), value) for key, value in other.items()}


def overridden(values: Mapping[Any, Any], overrides: Mapping[Any, Any]) -> dict[Any, Any]:
    """A copy with each `a.b` set. Mappings merge."""
    result = dict(values)
    for path, value in overrides.items():
        key = next((key for key in result if str(key) == str(path)), path)
        if key not in result and isinstance(path, str) and "." in path:
            head, _, rest = path.partition(".")
            result = overridden(result, {head: {rest: value}})
        elif isinstance(value, Mapping):
            result[key] = overridden(result[key] if isinstance(result.get(key), Mapping) else {}, value)
        else:
            result[key] = value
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

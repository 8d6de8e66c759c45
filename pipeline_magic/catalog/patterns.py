"""Entries whose names have placeholders, such as `{name}_csv`."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

_PLACEHOLDER = re.compile(r"\{(.*?)\}")


def is_pattern(name: str) -> bool:
    return "{" in name


def is_parameter(name: str) -> bool:
    return name == "parameters" or name.startswith("params:")


def _fixed(pattern: str) -> int:
    return len(_PLACEHOLDER.sub("", pattern))


def ranked(patterns: Iterable[str]) -> list[str]:
    """As in Kedro: most fixed characters first, then most placeholders, then by name."""
    return sorted(patterns, key=lambda pattern: (-_fixed(pattern), -pattern.count("{"), pattern))


def catch_alls(patterns: Iterable[str]) -> list[str]:
    return [pattern for pattern in patterns if not _fixed(pattern)]


def first_match(patterns: Iterable[str], name: str) -> tuple[str, dict[str, str]] | None:
    """The pattern, and what its placeholders stand for. A parameter matches none."""
    if is_parameter(name):
        return None
    for pattern in patterns:
        expression, fields = _compiled(pattern)
        if found := expression.fullmatch(name):
            return pattern, dict(zip(fields, found.groups(), strict=True))
    return None


@lru_cache(maxsize=1024)
def _compiled(pattern: str) -> tuple[re.Pattern[str], list[str]]:
    fields: list[str] = []
    parts = []
    for position, part in enumerate(_PLACEHOLDER.split(pattern)):
        if position % 2 == 0:
            parts.append(re.escape(part))
        elif part in fields:
            parts.append(rf"(?:\{fields.index(part) + 1})")
        else:
            fields.append(part)
            parts.append(r"(\d+)" if part.endswith(":d") else "(.+?)")
    return re.compile("".join(parts), re.IGNORECASE), fields


def filled(value: Any, fields: Mapping[str, str]) -> Any:
    """The entry for one name. Raises ValueError."""

    def fill(found: re.Match[str]) -> str:
        if found[1] is None:
            return found[0][0]
        if found[1] not in fields:
            raise ValueError(
                f"it uses `{found[0]}`, which its name lacks. Add that to the name, or double the braces"
            )
        return fields[found[1]]

    if isinstance(value, Mapping):
        return {
            key: item if key == "credentials" and isinstance(item, Mapping) else filled(item, fields)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [filled(item, fields) for item in value]
    return re.sub(r"\{\{|\}\}|\{(.*?)\}", fill, value) if isinstance(value, str) else value

"""YAML as Kedro reads it, with the line of each key, and no key twice."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import yaml

from pipeline_magic.errors import DefinitionError

_MERGE = "tag:yaml.org,2002:merge"


@dataclass(frozen=True)
class Parsed:
    """Shared between callers: never change `values`."""

    values: dict[Any, Any]
    lines: dict[str, int]


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """As in OmegaConf, `1e-3` is a number and a date stays text."""


_Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if not tag.endswith(":timestamp")]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"^[-+]?\d[\d_]*(\.[\d_]*)?[eE][-+]?\d+$"), list("-+0123456789")
)


def parse_value(text: str) -> Any:
    """A value typed on the command line."""
    try:
        value = yaml.load(text, _Loader)
    except yaml.YAMLError:
        return text
    # `a: b` and `#1` are text here, not a mapping and a comment.
    misread = (isinstance(value, dict) and not text.startswith("{")) or (
        value is None and text.lower() not in ("null", "~")
    )
    return text if misread else value


@lru_cache(maxsize=256)
def parse_mapping(text: str, place: str) -> Parsed:
    loader = _Loader(text)
    try:
        top = loader.get_single_node()
        if top is None:
            return Parsed({}, {})
        if not isinstance(top, yaml.MappingNode):
            line = top.start_mark.line + 1
            raise DefinitionError(
                f"{place}, line {line}: expected `name: value` lines. Put a space after each colon."
            )
        _refuse_duplicates(top, place)
        lines = {str(key.value): key.start_mark.line + 1 for key, _ in top.value}
        return Parsed(loader.construct_document(top), lines)
    except yaml.MarkedYAMLError as error:
        # The error's own text quotes the line, which may hold a password.
        where = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise DefinitionError(
            f"{place}{where}: this is not valid YAML ({error.problem}). "
            "Check indentation, quotes and brackets; indent with spaces, not tabs."
        ) from None
    except yaml.YAMLError as error:
        raise DefinitionError(
            f"{place}: this is not valid YAML ({type(error).__name__}). Remove odd characters."
        ) from None


def _refuse_duplicates(top: yaml.Node, place: str) -> None:
    stack, seen = [top], set()
    while stack:
        node = stack.pop()
        if id(node) in seen or isinstance(node, yaml.ScalarNode):
            continue
        seen.add(id(node))
        if isinstance(node, yaml.SequenceNode):
            stack += node.value
            continue
        lines: dict[tuple[str, str], yaml.Node] = {}
        for key, value in node.value:
            stack.append(value)
            if key.tag != _MERGE and (first := lines.setdefault((key.tag, str(key.value)), key)) is not key:
                raise DefinitionError(
                    f"{place}: `{key.value}` is defined twice, at line {first.start_mark.line + 1} and "
                    f"line {key.start_mark.line + 1}. Keep one."
                )

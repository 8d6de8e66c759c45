"""YAML as Kedro reads it, with the line of each key, and no key twice."""

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import yaml

from pipeline_magic.catalog import yaml_checks
from pipeline_magic.catalog.untidy import documents
from pipeline_magic.catalog.yaml_checks import DEEPEST, MOST_BYTES, too_large
from pipeline_magic.errors import DefinitionError

_MERGE = "tag:yaml.org,2002:merge"
# Beside its own errors, PyYAML lets through those of building a value such as `!!int x` or `!!bool x`.
_UNREADABLE = (yaml.YAMLError, ValueError, LookupError, AttributeError)


@dataclass(frozen=True)
class Parsed:
    """Shared between callers: never change `values`."""

    values: dict[Any, Any]
    lines: dict[str, int]


class _Loader(yaml_checks.LOADER):  # type: ignore[misc]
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
        yaml_checks.check(text, DEEPEST)
        value = yaml.load(text, _Loader)
    except yaml_checks.Refused as error:
        raise DefinitionError(f"A value of --params: {error}.") from None
    except _UNREADABLE:
        return text
    # `a: b` and `#1` are text here, not a mapping and a comment.
    misread = (isinstance(value, dict) and not text.startswith("{")) or (
        value is None and text.lower() not in ("null", "~")
    )
    return text if misread else value


@lru_cache(maxsize=256)
def parse_mapping(text: str, place: str) -> Parsed:
    """A `place` that ends in `.json` is read as JSON."""
    if len(text) > MOST_BYTES:
        raise too_large(place)
    if place.lower().endswith(".json") and text.strip():
        text = _json_as_yaml(text, place)
    try:
        yaml_checks.check(text, DEEPEST)
        loader = _Loader(text)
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
    except DefinitionError:
        raise
    except yaml_checks.Refused as error:
        raise DefinitionError(f"{place}, line {error.line}: {error}.") from None
    except yaml.MarkedYAMLError as error:
        # The error's own text quotes the line, and its problem a tag or alias. Either may be a password.
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem, remedy = str(error.problem), documents.remedy(text, line)
        if re.search(r"\b(tag|alias)\b", problem):
            problem, remedy = "an unknown tag or alias", "Put a value that starts with ! or * in quotes"
        raise DefinitionError(
            f"{place}, line {line}: this is not valid YAML ({problem}). {remedy}."
        ) from None
    except _UNREADABLE as error:
        raise DefinitionError(
            f"{place}: this is not valid YAML ({type(error).__name__}). "
            "Remove odd characters, and put text that looks like a number or a tag in quotes."
        ) from None


def _json_as_yaml(text: str, place: str) -> str:
    """The same lines, so that keys keep their places, with what YAML spells differently respelt."""
    try:
        json.loads(text)
    except RecursionError:
        return text  # refused for its depth
    except json.JSONDecodeError as error:
        raise DefinitionError(
            f"{place}, line {error.lineno}: this is not valid JSON ({documents.json_problem(error)}). "
            f"{documents.remedy(text, error.lineno)}."
        ) from None

    def respelt(found: re.Match[str]) -> str:
        if found[0][0] != '"':
            return ".nan" if found[0] == "NaN" else ".inf"
        characters = json.loads(found[0])
        plain = (c if c.isprintable() and c not in '"\\' else f"\\U{ord(c):08x}" for c in characters)
        return f'"{"".join(plain)}"'

    return re.sub(r'"(?:[^"\\]|\\.)*+"|NaN|Infinity', respelt, text)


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

"""What is refused in YAML before it is built: too much nesting, alias bombs, and no-break spaces."""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from pipeline_magic.errors import DefinitionError

LOADER: Any = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

#: Limits on one file or cell of configuration.
MOST_BYTES = 10_000_000
DEEPEST = 40
#: What aliases, or `${...}` references, may add to a document, in characters.
MOST_REPEATED = 5_000_000
#: What even the shortest value counts for.
LEAST_WEIGHT = 10

# As indentation or after a key's colon, where YAML would make it part of a name.
_PASTED = re.compile(r" *([\w.@-]+:)?\u00a0")


class Refused(Exception):
    """Its message quotes nothing from the text, which may hold a password."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(message)
        self.line = line


def check(text: str, deepest: int) -> None:
    """It reads events alone, so nothing is expanded and nothing recurses. Raises PyYAML's errors too."""
    anchors: dict[str, tuple[int, int] | None] = {}
    # The anchor, weight and height of each collection that is open.
    stack: list[list[Any]] = [[None, 0, 0]]
    repeated = 0
    pasted = {number for number, line in enumerate(text.split("\n"), 1) if _PASTED.match(line)}
    for event in _events(text, deepest):
        line = event.start_mark.line + 1
        if isinstance(event, yaml.ScalarEvent):
            anchor, weight, height = event.anchor, max(LEAST_WEIGHT, len(event.value)), 0
            if line in pasted and not event.style and "\u00a0" in event.value:
                raise Refused(line, "it has a no-break space, as pasted text may. Type a plain space there")
        elif isinstance(event, yaml.CollectionStartEvent):
            stack.append([event.anchor, LEAST_WEIGHT, 1])
            anchors[str(event.anchor)] = None
            _check_depth(len(stack) - 1, deepest, line)
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, weight, height = stack.pop()
        elif isinstance(event, yaml.AliasEvent):
            if (known := anchors.get(str(event.anchor), (0, 0))) is None:
                raise Refused(
                    line, "this is not valid YAML here: an alias is inside its own anchor. Move it out"
                )
            anchor, (weight, height) = None, known
            _check_depth(len(stack) - 1 + height, deepest, line)
            if (repeated := repeated + weight) > MOST_REPEATED:
                raise Refused(line, f"its aliases {too_repetitive()}")
        else:
            continue
        if anchor:
            anchors[anchor] = (weight, height)
        stack[-1][1] += weight
        stack[-1][2] = max(stack[-1][2], height + 1)


def _events(text: str, deepest: int) -> Iterator[Any]:
    try:
        yield from yaml.parse(text, LOADER)
    except yaml.MarkedYAMLError as error:
        # libyaml looks ahead, and may meet its own limit first.
        if "nesting depth" in str(error.problem) and error.problem_mark:
            _check_depth(deepest + 1, deepest, error.problem_mark.line + 1)
        raise


def too_large(place: str) -> DefinitionError:
    return DefinitionError(
        f"{place} is larger than {MOST_BYTES // 10**6} MB, which is the limit for configuration. "
        "Split it, or move its data to a dataset."
    )


def too_repetitive() -> str:
    return (
        f"repeat more than {MOST_REPEATED // LEAST_WEIGHT:,} values or {MOST_REPEATED // 10**6} MB of text, "
        "which is the limit. Use fewer"
    )


def _check_depth(depth: int, deepest: int, line: int) -> None:
    if depth > deepest:
        raise Refused(line, f"it is nested more than {deepest} levels deep, which is the limit. Flatten it")

"""The one parser of node headers: `orders, rate=params:vat -> priced --tags finance`."""

import keyword
import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, field

from pipeline_magic.errors import suggest

USAGE = (
    "[INPUT, ...] [-> OUTPUT, ...] [--name N] [--tags A,B] [--pipeline P] [--namespace A,B] "
    "[--reads GLOB] [--always] [--run]"
)
FLAGS = ("--name", "--tags", "--pipeline", "--namespace", "--reads", "--always", "--run")
MOST_CHARACTERS = 20_000
_ALIASES = {"--tag": "--tags", "--namespaces": "--namespace"}
_DATASET = re.compile(r"(params:)?\w[\w.@/-]*")
_COMMENT = re.compile(r"""("[^"]*"|'[^']*')|(?:^|\s)#.*""")


class HeaderError(Exception):
    """The cause and the remedy. Whoever catches it knows the place."""


@dataclass
class Header:
    text: str = ""
    positional: list[str] = field(default_factory=list)
    keywords: dict[str, str] = field(default_factory=dict)
    #: None if there is no arrow; empty for `-> None`.
    outputs: list[str] | None = None
    name: str | None = None
    tags: list[str] = field(default_factory=list)
    pipeline: str | None = None
    namespaces: list[str] = field(default_factory=list)
    reads: list[str] = field(default_factory=list)
    always: bool = False
    run: bool = False
    #: The flags as they were typed.
    flags: str = ""

    def rewritten(self, inputs: list[str], outputs: list[str] | None) -> str:
        """This header with other datasets, to show as a remedy."""
        arrow = "" if outputs is None else f"-> {', '.join(outputs) or 'None'}"
        return " ".join(filter(None, ["%%node", ", ".join(inputs), arrow, self.flags]))

    @property
    def inputs(self) -> list[str]:
        return [*self.positional, *(f"{argument}={name}" for argument, name in self.keywords.items())]

    def inputs_with(self, argument: str, dataset: str) -> list[str]:
        """The inputs, with this argument bound to that dataset."""
        others = [item for item in self.inputs if item.partition("=")[0] != argument]
        return [*others, f"{argument}={dataset}"]


def uncommented(line: str) -> str:
    return _COMMENT.sub(lambda match: match[1] or "", line).strip()


def parse_header(line: str) -> Header:
    if len(line) > MOST_CHARACTERS:
        raise HeaderError(
            f"the header is longer than the limit of {MOST_CHARACTERS:,} characters. Split the node"
        )
    text = uncommented(line)
    start = re.search(r"(?:^|\s)--", text)
    wiring, flags = (text[: start.start()], text[start.start() :]) if start else (text, "")
    header = Header(text, flags=flags.strip())
    inputs, arrow, outputs = wiring.partition("->")
    for item in _items(inputs):
        argument, equals, name = (part.strip() for part in item.rpartition("="))
        if not equals:
            header.positional.append(_dataset(name))
        elif not argument.isidentifier() or keyword.iskeyword(argument) or argument in header.keywords:
            raise HeaderError(f"`{argument}` in `{item}` must be an argument's name, given once")
        else:
            header.keywords[argument] = _dataset(name)
    if arrow:
        header.outputs = _outputs(outputs)
    _read_flags(header, flags)
    return header


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _dataset(name: str) -> str:
    name = re.sub(r"^params:\s+", "params:", name)
    if _DATASET.fullmatch(name):
        return name
    if all(map(_DATASET.fullmatch, name.split() or ["?"])):
        raise HeaderError(f"put commas between datasets: `{', '.join(name.split())}`")
    expands = " Variables are not expanded in a header." * any(mark in name for mark in "{$")
    raise HeaderError(f"`{name}` is not a dataset's name.{expands} A header is {USAGE}")


def _outputs(text: str) -> list[str]:
    names = _items(text)
    if not names or "->" in text:
        raise HeaderError("one `->` is followed by the outputs' names, or by None")
    if len(set(names)) < len(names):
        raise HeaderError("an output is listed twice. Give each its own name")
    return [] if names == ["None"] else [_dataset(name) for name in names]


def _read_flags(header: Header, text: str) -> None:
    try:
        words = iter(shlex.split(re.sub(r"\s*,\s*", ",", text).replace("\\", "/")))
    except ValueError as error:
        raise HeaderError(f"{str(error).lower()} in `{text.strip()}`") from None
    for word in words:
        flag, equals, value = word.partition("=")
        flag = _ALIASES.get(flag, flag)
        if flag not in FLAGS:
            hint = suggest(flag, FLAGS) if re.match(r"-[^>]", flag) else " Datasets come before the flags."
            raise HeaderError(f"`{flag}` is not a flag.{hint} A header is {USAGE}")
        if flag in ("--always", "--run"):
            if equals:
                raise HeaderError(f"{flag} takes no value")
            setattr(header, flag[2:], True)
        else:
            _set(header, flag, value if equals else _value(words))


def _value(words: Iterator[str]) -> str:
    word = next(words, "")
    return "" if word.startswith("--") else word


def _set(header: Header, flag: str, value: str) -> None:
    values = _items(value)
    if not values:
        raise HeaderError(f"{flag} needs a value")
    if flag == "--reads":
        header.reads += values
    elif not all(re.fullmatch(r"[\w.-]+", item) for item in values):
        raise HeaderError(f"{flag} takes letters, digits, `_`, `-` and `.`, not `{value}`")
    elif flag == "--tags":
        header.tags += values
    elif flag == "--namespace":
        header.namespaces = list(dict.fromkeys(header.namespaces + values))
    elif len(values) > 1:
        raise HeaderError(f"{flag} takes one name")
    else:
        setattr(header, flag[2:], value)

"""The first lines of an exported file: where it came from, and whether it was edited since."""

import re
from dataclasses import dataclass

from pipeline_magic.fingerprint.hashing import digest_plain

_MARK = re.compile(
    r"^# Exported from (.+) by pipeline-magic \(format 1, checksum (\w+)\)\.\n"
    r"(?=(?:# Written for Kedro \(source (\w+)\)\.\n)?)",
    re.MULTILINE,
)
_ADVICE = "# To change it, edit the notebook and run `pipeline-magic convert` again.\n\n"


@dataclass(frozen=True)
class Mark:
    #: The notebook's path from the root.
    notebook: str
    edited: bool
    #: The checksum of what the notebook gave, before any edit or translation for Kedro.
    source: str


def _checksum(text: str) -> str:
    return digest_plain(text)[:12]


def marked(text: str, notebook: str, source: str = "") -> str:
    """`source` is that of the export which `text` translates for Kedro."""
    body = f"# Written for Kedro (source {source}).\n" * bool(source) + _ADVICE + text
    label = "".join(character if character.isprintable() else "?" for character in notebook)
    return f"# Exported from {label} by pipeline-magic (format 1, checksum {_checksum(body)}).\n{body}"


def read_mark(text: str) -> Mark | None:
    """None for a file written by hand."""
    if match := _MARK.search(text, 0, 4000):
        edited = match.start() > 0 or _checksum(text[match.end() :]) != match[2]
        return Mark(match[1], edited, match[3] or match[2])
    return None


def unmarked(text: str) -> str:
    if match := _MARK.search(text, 0, 4000):
        body = text[match.end() :].partition("\n")[2] if match[3] else text[match.end() :]
        return text[: match.start()] + body.removeprefix(_ADVICE)
    return text


def stamped(text: str) -> str:
    """For a file that comes from no notebook, and is the user's from their first edit on."""
    return f"# Written by pipeline-magic (checksum {_checksum(text)}). Once edited, it is left alone.\n{text}"


def is_stamped(text: str) -> bool:
    return text == stamped(text.partition("\n")[2])

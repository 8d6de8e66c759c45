"""The first lines of an exported file: where it came from, and whether it was edited since."""

from __future__ import annotations

import re
from dataclasses import dataclass

from pipeline_magic.fingerprint.hashing import digest_plain

_MARK = re.compile(r"^# Exported from (.+) by pipeline-magic \(format 1, checksum (\w+)\)\.\n", re.MULTILINE)
_ADVICE = "# To change it, edit the notebook and run `pipeline-magic convert` again.\n\n"


@dataclass(frozen=True)
class Mark:
    #: The notebook's path from the root.
    notebook: str
    edited: bool


def marked(text: str, notebook: str) -> str:
    body = _ADVICE + text
    label = "".join(character if character.isprintable() else "?" for character in notebook)
    return (
        f"# Exported from {label} by pipeline-magic (format 1, checksum {digest_plain(body)[:12]}).\n{body}"
    )


def read_mark(text: str) -> Mark | None:
    """None for a file written by hand."""
    match = _MARK.search(text, 0, 4000)
    return match and Mark(match[1], match.start() > 0 or digest_plain(text[match.end() :])[:12] != match[2])

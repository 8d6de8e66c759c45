"""The common case of Jupytext's percent format. Importing Jupytext can take longer than a whole task."""

import json
import re
from typing import Any

import yaml

_HEADER = re.compile(r"# ---\n(# jupyter:\n(?:#  .*\n)+)# ---\n\n")
_MARKER = re.compile(r'# %%(?: \[(markdown)\])?(?: tags=(\[(?:"[\w-]+"(?:, ?"[\w-]+")*)?\]))?')
_MAGIC = re.compile(r"# %(?:matplotlib|load_ext|autoreload|config) [\w .='\"]+")
# Lines that Jupytext may take for a marker, a magic or a command, commented out or not.
_SPECIAL = re.compile(
    r"[\s#]*(?:[%!?]|<codecell>|In\[|\w+\s*=\s*[%!]|\S*\?\s*$"
    r"|(?:cat|cd|cp|mv|rm|rmdir|mkdir|copy|ddir|echo|ls|ldir|ren)(?:$|\s(?![=,])))"
)
_ODD_SPACE = re.compile("[\x0b\x0c\x1c-\x1e\x85\u2028\u2029]|^[ \t]+$", re.MULTILINE)


def read(text: str) -> dict[str, Any] | None:
    """A Python script as a notebook, or None if anything in it takes Jupytext to tell."""
    header = _HEADER.match(text)
    metadata = _metadata(header[1]) if header else {}
    lines = text[header.end() if header else 0 :].splitlines()
    if lines[:1] and lines[0].startswith(("import ", "from ")) and any(map(_MARKER.fullmatch, lines)):
        lines.insert(0, "# %%")  # the first cell needs no marker
    starts = [index for index, line in enumerate(lines) if _MARKER.fullmatch(line)]
    if metadata is None or starts[:1] != [0] or _ODD_SPACE.search(text):
        return None
    cells = [_cell(lines[start:end]) for start, end in zip(starts, [*starts[1:], None], strict=True)]
    return {"metadata": metadata, "cells": cells} if all(cells) else None


def _metadata(header: str) -> dict[str, Any] | None:
    try:
        metadata: dict[str, Any] = yaml.safe_load(re.sub("(?m)^# ", "", header))["jupyter"]
        options = metadata.get("jupytext", {})
        is_percent = (
            options.get("text_representation", {"format_name": "percent"})["format_name"] == "percent"
        )
    except yaml.YAMLError, AttributeError, KeyError, TypeError:
        return None
    usual = {"text_representation", "formats", "cell_metadata_filter", "notebook_metadata_filter"}
    return metadata if is_percent and usual.issuperset(options) else None


def _cell(block: list[str]) -> dict[str, Any] | None:
    marker = _MARKER.fullmatch(block[0])
    assert marker
    lines = block[1:]
    if len(lines) > 2 and lines[-3].strip() and lines[-2:] == ["", ""]:
        lines = lines[:-2]
    elif lines[-1:] == [""]:
        lines = lines[:-1]
    source = _markdown(lines) if marker[1] else _code(lines)
    if source is None or "active" in block[0]:
        return None
    metadata = {"tags": json.loads(marker[2])} if marker[2] else {}
    return {"cell_type": marker[1] or "code", "metadata": metadata, "source": source}


def _markdown(lines: list[str]) -> str | None:
    if any(line[:2] not in ("", "#", "# ") or _SPECIAL.match(line) for line in lines):
        return None
    text = "\n".join(line[2:] for line in lines)
    return None if text.count("```") % 2 or "~~~" in text else text


def _code(lines: list[str]) -> str | None:
    text = "\n".join(lines)
    quotes = [text.count(mark * 3) for mark in "'\""]
    # An open string hides the next marker, and a magic inside a string is text.
    if any(count % 2 for count in quotes) or all(quotes):
        return None
    if any(_SPECIAL.match(line) and (any(quotes) or not _MAGIC.fullmatch(line)) for line in lines):
        return None
    return "\n".join(line[2:] if _MAGIC.fullmatch(line) else line for line in lines)

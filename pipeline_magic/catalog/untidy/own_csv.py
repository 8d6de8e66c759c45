"""Telling a CSV file that we saved from an untidy one.

A frame with a row of missing values, or with "1,5" as text, gives the same bytes as a spreadsheet's export.
Only then are the column names put in quotes. Every CSV reader ignores that, it travels with the file,
and exports do not look so: they quote all text, or only what needs it.
"""

import csv
import io
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pipeline_magic.catalog.untidy import dialect
from pipeline_magic.catalog.untidy.delimited import Reading, understands
from pipeline_magic.errors import DatasetError

_FIRST_ROW = re.compile(r'(?:[^"\r\n]|"[^"]*")*')


def _line(cells: list[str], quote_all: bool = False) -> str:
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL).writerow(cells)
    return text.getvalue().removesuffix("\r\n")


def is_marked(lines: list[str]) -> bool:
    if not lines[0].startswith('"') or dialect.declared_separator(lines):
        return False
    text = "".join(lines)
    header, *rows = csv.reader(lines)
    quoted = _line(header, quote_all=True)
    return (
        text.startswith((f"{quoted}\n", f"{quoted}\r"))
        and all(len(row) <= len(header) for row in rows)
        and text.count('"') <= quoted.count('"') + sum(_line(row).count('"') for row in rows)
    )


def _reads_plainly(path: Path, args: Mapping[str, Any]) -> bool:
    """The reader itself is asked, so the two cannot disagree."""
    if args.get("engine", "c") == "c" and "skipfooter" not in args:
        args = {**args, "low_memory": False}  # a save should not warn of mixed types
    try:
        reading = Reading(path, dialect.head_lines(path, args), args)
        reading.frame()
    except DatasetError:
        return False
    except Exception:
        # Either pandas cannot read it so, or only pandas can. That is for a load to say, not a save.
        return True
    return reading.plain


def mark_if_needed(path: Path, save_args: Mapping[str, Any], load_args: Mapping[str, Any]) -> None:
    """Its own entry may read the file, and so may one with no `load_args`."""
    args = {"compression": save_args.get("compression", "infer")}
    readers = [args, args | dict(load_args)] if load_args and understands(load_args) else [args]
    if all(_reads_plainly(path, reader) for reader in readers):
        return
    with dialect.opened(path, args) as file:
        text = file.read()
    if first := _FIRST_ROW.match(text):
        with dialect.opened(path, args, "w") as file:
            file.write(_line(next(csv.reader([first[0]])), quote_all=True))
            file.write(text[first.end() :])

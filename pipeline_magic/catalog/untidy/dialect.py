"""The lines of a CSV file, and what separates their fields."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

lazy from pandas.io.common import get_handle

from pipeline_magic.catalog.untidy.layout import HEAD, Row, places_header, unskipped
from pipeline_magic.catalog.untidy.remedies import codec, setting
from pipeline_magic.errors import DatasetError

_SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "pipes"}
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\s*', re.IGNORECASE)
_HEAD_CHARACTERS = 1 << 15


@contextmanager
def opened(path: Path, args: Mapping[str, Any], mode: str = "r") -> Iterator[IO[str]]:
    """The text as pandas sees it, so also inside an archive."""
    with get_handle(
        path,
        mode,
        encoding=codec(args) if mode == "r" else "utf-8",
        errors=args.get("encoding_errors", "strict"),
        compression=args.get("compression", "infer"),
    ) as handles:
        yield handles.handle


def head_lines(path: Path, args: Mapping[str, Any]) -> list[str]:
    lines: list[str] = []
    size = 0
    skipped = args["skiprows"] if isinstance(args.get("skiprows"), int) else 0
    with opened(path, args) as file:
        for line in islice(file, HEAD + skipped):
            lines.append(line)
            size += len(line)
            if size > _HEAD_CHARACTERS and len(lines) > skipped + 5:
                break
    return lines


def parsed(lines: Iterable[str], args: Mapping[str, Any]) -> Iterator[Row]:
    spaced = bool(args.get("skipinitialspace"))
    reader = csv.reader(lines, delimiter=given_separator(args) or ",", skipinitialspace=spaced)
    line = 1
    for index, cells in enumerate(reader):
        yield Row(index, f"line {line}", cells)
        line = reader.line_num + 1


def given_separator(args: Mapping[str, Any]) -> str | None:
    return args.get("delimiter") or args.get("sep")


def declared_separator(lines: list[str]) -> str | None:
    """What Excel's `sep=;` line says."""
    match = _SEP_LINE.fullmatch(lines[0]) if lines else None
    return match[1] if match else None


def find_separator(lines: list[str], args: Mapping[str, Any]) -> str:
    """The one that splits most lines alike. `csv.Sniffer` is misled by titles and by decimal commas."""
    text = "".join(lines)
    present = [separator for separator in _SEPARATORS if separator in text]
    if present in ([], [","]):
        return ","
    tables = {
        separator: [row for row in unskipped(list(parsed(lines, {"sep": separator})), args) if not row.empty]
        for separator in present
    }
    commas = tables.get(",")
    if commas and all(len(row.cells) > 1 for row in commas):
        # Then another separator counts only if it is in the header too.
        tables = {key: rows for key, rows in tables.items() if rows and len(rows[0].cells) > 1}
    scores = {key: _score(rows, titled=not places_header(args)) for key, rows in tables.items()}
    ranked = sorted((key for key in scores if scores[key][0]), key=scores.__getitem__, reverse=True)
    if len(ranked) > 1 and scores[ranked[0]] == scores[ranked[1]]:
        one, other = ranked[:2]
        raise DatasetError(
            f"{tables[one][0].place} and those below split as well at {_SEPARATORS[one]} as at "
            f"{_SEPARATORS[other]}. Set {setting(args, sep=one)} or {setting(args, sep=other)}"
        )
    return ranked[0] if ranked else ","


def _score(rows: list[Row], titled: bool) -> tuple[int, int]:
    """How many rows have the usual width, and that width; zeros if this looks like one column of text."""
    split = [row for row in rows if len(row.cells) > 1]
    if not split:
        return 0, 0
    width, count = Counter(len(row.cells) for row in split).most_common(1)[0]
    if split[0] is not rows[0]:
        below = len(rows) - rows.index(next(row for row in split if len(row.cells) >= width))
        if not titled or count < 2 or count < 0.75 * below:
            return 0, 0
    return count, width


def is_spaced(header: Row) -> bool:
    """Whether a space follows each separator, as in `id, name`."""
    return len(header.filled) > 1 and all(cell.startswith(" ") for cell in header.cells[1:] if cell)

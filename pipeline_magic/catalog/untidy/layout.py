"""Where the table is among the rows of a file or a sheet."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pipeline_magic.catalog.untidy.remedies import setting
from pipeline_magic.errors import DatasetError

#: How many rows are looked at to find the table.
HEAD = 50

NUMBER = re.compile(r"\s*[-+]?[.,]?\d[\d.,\s]*([eE][-+]?\d+)?\s*")


@dataclass(frozen=True)
class Row:
    #: As `skiprows` counts: from 0, with empty rows.
    index: int
    #: As an editor or a spreadsheet shows it: "line 3" or "row 3".
    place: str
    cells: list[str]

    @property
    def filled(self) -> list[int]:
        return [position for position, cell in enumerate(self.cells) if cell.strip()]

    @property
    def empty(self) -> bool:
        return not "".join(self.cells).strip()

    @property
    def has_numbers(self) -> bool:
        return any(map(NUMBER.fullmatch, self.cells))

    def __str__(self) -> str:
        text = ", ".join(" ".join(self.cells[position].split()) for position in self.filled)
        return f"{self.place} ({text[:50]}{'...' * (len(text) > 50)})"


def places_header(args: Mapping[str, Any]) -> bool:
    """Whether the entry itself says where the table starts."""
    return "skiprows" in args or "names" in args or args.get("header", "infer") != "infer"


def unskipped(rows: Sequence[Row], args: Mapping[str, Any]) -> list[Row]:
    skip = args.get("skiprows") or 0
    skipped = skip if callable(skip) else (range(skip) if isinstance(skip, int) else skip).__contains__
    return [row for row in rows if not skipped(row.index)]


def header_depth(args: Mapping[str, Any]) -> int:
    """How many of the rows that pandas sees come before the data."""
    header = args.get("header", "infer")
    if header == "infer":
        return 0 if args.get("names") else 1
    return 0 if header is None else 1 + (max(header) if isinstance(header, list | tuple) else header)


def find_header(head: Sequence[Row], args: Mapping[str, Any]) -> Row | None:
    """The row with the column names, below any empty rows and titles. Raises where that is a guess."""
    rows = [row for row in head if not row.empty]
    if len(rows) < 3:
        return rows[0] if rows else None
    first = rows[0]
    # One stray note beside the table does not widen it.
    edge = sorted(row.filled[-1] for row in rows)[-2]
    alone = len(first.filled) == 1 and rows[1].index > first.index + 1
    if _spans(first, edge) and not alone:
        found = _after_gap(rows, edge)
    else:
        found = next((row for row in rows[1:-1] if _spans(row, edge) and len(row.filled) > 1), None)
    if found is None:
        return first
    position = rows.index(found)
    titles_only = all(len(row.filled) == 1 for row in rows[:position])
    if found.has_numbers:
        # Years make good column names, but numbers under a header with unnamed columns are data.
        if not (titles_only and len(found.filled) > 2):
            return first
    elif titles_only and (found.index > rows[position - 1].index + 1 or rows[position + 1].has_numbers):
        return found
    raise DatasetError(
        f"{first} looks like a title or a note, and the column names seem to be in {found}. "
        f"If so, set {setting(args, skiprows=found.index)}. "
        f"If {first.place} holds the names, set {setting(args, skiprows=first.index)}"
    )


def _spans(row: Row, edge: int) -> bool:
    """Whether it is filled up to the table's right edge. Index columns on the left may have no name."""
    filled = row.filled
    return filled[-1] >= edge and len(filled) == filled[-1] - filled[0] + 1


def _after_gap(rows: list[Row], edge: int) -> Row | None:
    """Names over numbers after an empty row: what is above only happens to be as wide as the table."""
    for above, row, below in zip(rows, rows[1:10], rows[2:], strict=False):
        if row.index > above.index + 1 and _spans(row, edge) and below.has_numbers and not row.has_numbers:
            return row if len(row.filled) > 1 else None
    return None


def margins(header: Row, frame: Any, args: Mapping[str, Any]) -> list[Any]:
    """The columns left and right of the table, with no name and no values."""
    if header.empty or "usecols" in args or not len(frame):
        return []
    filled = header.filled
    outside = (*range(filled[0]), *range(filled[-1] + 1, len(header.cells)))
    names = [f"Unnamed: {position}" for position in outside]
    columns = set(frame.columns)
    return [name for name in names if name in columns and frame[name].isna().all()]


def has_missing_rows(frame: Any) -> bool:
    """Whether some row has no value. The first full column ends the search, so it is cheap."""
    missing = None
    for _, column in frame.items():
        missing = column.isna().to_numpy() if missing is None else missing & column.isna().to_numpy()
        if not missing.any():
            return False
    return missing is not None

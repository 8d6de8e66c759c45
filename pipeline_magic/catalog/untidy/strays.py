"""Rows that are read as data but may be none: units under the header, totals and notes at the end."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

from pipeline_magic.catalog.untidy.layout import HEAD, Row, header_depth, unskipped
from pipeline_magic.catalog.untidy.numbers import is_number, text_heads
from pipeline_magic.catalog.untidy.remedies import setting
from pipeline_magic.errors import DatasetError

_TOTAL = re.compile(r"\s*((grand )?totals?|sum|summe|gesamt|totaal|totale):?\s*", re.IGNORECASE)
_NOTE = re.compile(r"```|(source|notes?):", re.IGNORECASE)


def has_second_header(frame: Any, args: Mapping[str, Any]) -> bool:
    """Whether the first row holds words above columns of numbers, and no number."""
    if len(frame) < 3 or "header" in args or isinstance(args.get("skiprows"), list):
        return False
    words = {
        head[0]
        for _, _, head in text_heads(frame, args)
        if not is_number(head[0]) and all(map(is_number, head[1:])) and any(map(_is_figure, head[1:]))
    }
    if not words or any(map(_is_figure, first := frame.iloc[0].tolist())):
        return False
    # One word may stand for a missing value, but not in a row that holds nothing else.
    return len(words) > 1 or (len(first) > 1 and sum(isinstance(cell, str) for cell in first) == 1)


def _is_figure(value: Any) -> bool:
    return is_number(value) and value == value


def second_header(rows: list[Row], args: Mapping[str, Any]) -> DatasetError:
    row = next(row for row in unskipped(rows, args)[header_depth(args) :] if not row.empty)
    without = [*range(args.get("skiprows") or 0), row.index]
    return DatasetError(
        f"{row} has words above columns of numbers. "
        f"If they are units, set {setting(args, skiprows=without)}. "
        f"If they are the column names, set {setting(args, skiprows=row.index)}. "
        f"If they are data, set {setting(args, header=0)}"
    )


def footer_rows(frame: Any, args: Mapping[str, Any]) -> int:
    """How many of the last rows are a total or notes."""
    if len(frame) < 3 or frame.shape[1] < 2 or "skipfooter" in args or "nrows" in args:
        return 0
    count = 0
    while count < min(5, len(frame) - 2) and _is_note(frame, len(frame) - count - 1):
        count += 1
    return count + _is_total(frame, len(frame) - count - 1)


def _is_note(frame: Any, position: int) -> bool:
    text = frame.iat[position, 0]
    if not isinstance(text, str) or is_number(text) or frame.iloc[position, 1:].notna().any():
        return False
    above = frame.iloc[: max(2, min(HEAD, position - 5)), 0].tolist()
    return bool(_NOTE.match(text)) or all(map(_is_figure, above))


def _is_total(frame: Any, position: int) -> bool:
    """The label alone is no proof, since Total is also a company: some column has to add up."""
    labels = [frame.iat[position, column] for column in range(min(3, frame.shape[1]))]
    if not any(isinstance(label, str) and _TOTAL.fullmatch(label) for label in labels):
        return False
    columns = (column.astype(float) for _, column in frame.items() if column.dtype.kind in "if")
    sums = ((column.iloc[:position].sum(), column.iloc[position]) for column in columns)
    return any(total and math.isclose(total, stated, rel_tol=1e-4) for total, stated in sums)


def footer(count: int, rows: Callable[[], list[Row]], args: Mapping[str, Any], *, csv: bool) -> DatasetError:
    every = rows()
    row = [row for row in every if not row.empty][-count]
    changes: dict[str, Any] = {"skipfooter": len(every) - row.index, **({"engine": "python"} if csv else {})}
    return DatasetError(
        f"{row} looks like a total or a note below the table. To leave it out, set "
        f"{setting(args, **changes)}. If it is data, set {setting(args, skipfooter=0)}"
    )

"""Reading a sheet of a workbook. A clean one is parsed once, and only the result is looked at."""

from collections.abc import Mapping
from functools import cache
from typing import Any

lazy import pandas as pd

from pipeline_magic.catalog.untidy import layout, numbers, strays
from pipeline_magic.catalog.untidy.layout import Row
from pipeline_magic.catalog.untidy.remedies import setting
from pipeline_magic.errors import DatasetError


def read(book: Any, sheet: str | int, given: Mapping[str, Any]) -> Any:
    """`book` is a `pandas.ExcelFile`; `given` is the entry's `load_args`."""
    args = dict(given)

    def parse(**changes: Any) -> Any:
        return pd.read_excel(book, **{**args, "sheet_name": sheet, **changes})

    @cache
    def rows() -> list[Row]:
        grid = pd.read_excel(book, sheet, header=None, dtype=object, na_filter=False).to_numpy()
        return [Row(index, f"row {index + 1}", list(map(str, cells))) for index, cells in enumerate(grid)]

    frame = parse()
    if "sheet_name" not in args and frame.shape[1] < 2:
        _refuse_cover_sheet(book, args)
    if any(str(name).startswith("Unnamed: ") for name in frame.columns) or layout.has_missing_rows(frame):
        if not layout.places_header(args):
            header = layout.find_header(rows()[: layout.HEAD], args)
            if header and header.index:
                args["skiprows"] = header.index
        seen = layout.unskipped(rows(), args)
        depth = layout.header_depth(args)
        data = seen[depth : len(seen) - args.get("skipfooter", 0)]
        # `nrows` counts empty rows, so it would reach further down without them.
        empty = {row.index for row in data if row.empty and "nrows" not in args}
        if empty or args != given:
            kept = {row.index for row in seen} - empty
            frame = parse(skiprows=[row.index for row in rows() if row.index not in kept])
        if 0 < depth <= len(seen):
            frame = frame.drop(columns=layout.margins(seen[depth - 1], frame, args))
    if strays.has_second_header(frame, args):
        raise strays.second_header(rows(), args)
    if found := numbers.spellings(frame, args):
        raise numbers.refusal(found, frame, args, rows, csv=False)
    if count := strays.footer_rows(frame, args):
        raise strays.footer(count, rows, args, csv=False)
    return frame


def read_several(book: Any, names: list[Any], given: Mapping[str, Any]) -> dict[Any, Any]:
    frames = {}
    for name in names:
        try:
            frames[name] = read(book, name, given)
        except DatasetError as error:
            raise DatasetError(
                f"in sheet `{name}`, {error}. That applies to every sheet; "
                "one that differs needs an entry of its own"
            ) from None
    return frames


def _refuse_cover_sheet(book: Any, args: Mapping[str, Any]) -> None:

    first, *others = book.sheet_names
    for name in others:
        if pd.read_excel(book, name, header=None, nrows=layout.HEAD).shape[1] > 1:
            raise DatasetError(
                f"its first sheet, `{first}`, has at most one column, and `{name}` has a table. "
                f"Set {setting(args, sheet_name=name)}, or {setting(args, sheet_name=first)}"
            )

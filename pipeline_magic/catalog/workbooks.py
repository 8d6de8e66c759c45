"""Saving workbooks, and knowing one that we saved."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any
lazy import zipfile

lazy import pandas as pd

from pipeline_magic.catalog.base import a_frame
from pipeline_magic.errors import DatasetError

_LONGEST = 32_767
# Kept as "last modified by", which a spreadsheet program overwrites when a person saves the file.
_MARK = "pipeline-magic"


def write(sheets: Mapping[str, Any], path: Path, options: Mapping[str, Any], args: Mapping[str, Any]) -> None:
    """`options` go to `ExcelWriter`, and `args` to `to_excel`."""
    for frame in sheets.values():
        _refuse_long_text(pd.DataFrame(a_frame(frame.data if type(frame).__name__ == "Styler" else frame)))
    with pd.ExcelWriter(path, **options) as writer:
        book = writer.book
        if writer.engine == "xlsxwriter":
            book.strings_to_formulas = book.strings_to_urls = False
            book.set_properties({"author": _MARK})
        theirs = {(cell, cell.value) for cell in _computed(book)} if writer.engine == "openpyxl" else set()
        for name, frame in sheets.items():
            frame.to_excel(writer, sheet_name=name, **args)
        if writer.engine == "openpyxl":
            # openpyxl takes the text "=SUM(A1)" for a formula and "#REF!" for an error.
            for cell in _computed(book):
                if (cell, cell.value) not in theirs:
                    cell.data_type = "s"
                    cell.quotePrefix = True  # so it is still text after an edit in Excel
            # A person's workbook stays theirs when a sheet is added to it.
            if options.get("mode") != "a":
                book.properties.lastModifiedBy = _MARK


def _refuse_long_text(frame: Any) -> None:
    """The writers would cut it short."""
    for name, column in frame.items():
        if column.dtype.kind in "OU" and any(
            isinstance(v, str) and len(v) > _LONGEST for v in column.tolist()
        ):
            raise DatasetError(
                f"column `{name}` has a text of more than {_LONGEST:,} characters, more than a cell holds. "
                "Shorten it, or use another `type`"
            )


def _computed(book: Any) -> list[Any]:
    cells = (cell for sheet in book.worksheets for row in sheet.iter_rows() for cell in row)
    return [cell for cell in cells if cell.data_type in ("f", "e")]


def is_ours(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            properties = archive.read("docProps/core.xml")
    except zipfile.BadZipFile, KeyError:
        return False
    return bool(re.search(rf"lastModifiedBy[^>]*>{_MARK}<".encode(), properties))

"""Reading a CSV file. A clean one costs one call of pandas and a look at its first lines."""

import csv
import io
from collections.abc import Mapping
from pathlib import Path
from typing import Any

lazy import pandas as pd
lazy from pandas.errors import ParserError

from pipeline_magic.catalog.untidy import dialect, layout, numbers, strays
from pipeline_magic.catalog.untidy.layout import Row
from pipeline_magic.catalog.untidy.remedies import setting
from pipeline_magic.errors import DatasetError

# With any of these, the csv module would not see the rows that pandas sees.
_OWN_PARSING = {
    *("chunksize", "iterator", "dialect", "quoting", "quotechar", "doublequote", "escapechar"),
    *("lineterminator", "delim_whitespace", "comment", "skip_blank_lines"),
}


def understands(args: Mapping[str, Any]) -> bool:
    """Whether the entry leaves the dialect to us, or gives one that we can follow."""
    separator = args.get("delimiter") or args.get("sep", ",")
    return _OWN_PARSING.isdisjoint(args) and isinstance(separator, str) and len(separator) == 1


def refuse_one_wide_column(frame: Any, args: Mapping[str, Any]) -> None:
    """For an entry whose dialect we cannot follow, only the result shows a separator that it left out."""
    names = list(getattr(frame, "columns", ()))
    if len(names) == 1 and args.keys().isdisjoint({"sep", "delimiter", "dialect", "names", "usecols"}):
        for separator in ";\t|":
            if separator in str(names[0]):
                raise DatasetError(
                    f"the header line would be read as one column, `{names[0]}`. "
                    f"Set {setting(args, sep=separator)}, or {setting(args, sep=',')} if it is one"
                )


class Reading:
    """One file's reading. `args` grows from the entry's `load_args` by what the file shows."""

    def __init__(self, path: Path, lines: list[str], given: Mapping[str, Any]) -> None:
        self._path, self._lines, self._given = path, lines, given
        self.args = dict(given)
        self._mended: str | None = None
        self._trimmed = False

    @property
    def plain(self) -> bool:
        """Whether `frame` gave just what pandas gives."""
        return self.args == self._given and self._mended is None and not self._trimmed

    def frame(self) -> Any:

        self._find_table()
        head = [row for row in layout.unskipped(self._head(), self.args) if _seen(row)]
        above = head[: layout.header_depth(self.args)]
        header = above[-1] if above and "names" not in self.args else None
        # pandas would make an index of the first column, and shift every name by one.
        if header and any(len(row.cells) > len(header.cells) for row in head[len(above) :][:1]):
            self._mend(above)
        try:
            frame = self._read()
        except ParserError:
            if not self._mend(above):
                raise
            frame = self._read()
        if self._mended is None and layout.has_missing_rows(frame) and self._mend(above):
            frame = self._read()
        return self._checked(frame, header)

    def _find_table(self) -> None:
        declared = dialect.declared_separator(self._lines)
        if not dialect.given_separator(self.args):
            separator = declared or dialect.find_separator(self._lines, self.args)
            if separator != ",":
                self.args["sep"] = separator
        if layout.places_header(self.args):
            if declared and "skiprows" not in self.args and not self.args.get("header"):
                self.args["skiprows"] = 1
            header = next((row for row in layout.unskipped(self._head(), self.args) if not row.empty), None)
        else:
            head = self._head()
            header = layout.find_header(head[bool(declared) :], self.args)
            if header and any(map(_seen, head[: header.index])):
                self.args["skiprows"] = header.index
        if header and dialect.is_spaced(header) and self.args.get("engine") != "pyarrow":
            self.args.setdefault("skipinitialspace", True)

    def _head(self) -> list[Row]:
        return list(dialect.parsed(self._lines, self.args))

    def _rows(self) -> list[Row]:
        with dialect.opened(self._path, self.args) as file:
            return list(dialect.parsed(file, self.args))

    def _read(self) -> Any:

        if self._mended is None:
            return pd.read_csv(self._path, **self.args)
        text = io.BytesIO(self._mended.encode())
        return pd.read_csv(text, **{**self.args, "encoding": "utf-8", "compression": None})

    def _mend(self, above: list[Row]) -> bool:
        """Drop separators that separate nothing, and say if there were any.

        Parsing again, unlike dropping rows from the frame, gives the clean file's dtypes.
        Every row keeps its number, so `skiprows` and `skipfooter` keep their meaning.
        """
        start = above[-1].index + 1 if above else 0
        width = len(above[-1].cells) if above and not self._expects_long_rows(above[-1]) else None
        text = io.StringIO()
        writer = csv.writer(text, delimiter=dialect.given_separator(self.args) or ",")
        changed = False
        with dialect.opened(self._path, self.args) as file:
            for row in dialect.parsed(file, self.args):
                cells = row.cells
                if row.index >= start and len(cells) > 1 and row.empty:
                    cells = []
                elif row.index >= start and width and len(cells) > width:
                    cells = self._fitted(row, above[-1])
                changed |= len(cells) != len(row.cells)
                writer.writerow(cells)
        if changed:
            self._mended = text.getvalue()
        return changed

    def _expects_long_rows(self, header: Row) -> bool:
        if "names" in self.args or "on_bad_lines" in self.args:
            return True
        beyond = (cell for row in self._head()[header.index :] for cell in row.cells[len(header.cells) :])
        return ("index_col" in self.args or "usecols" in self.args) and any(beyond)

    def _fitted(self, row: Row, header: Row) -> list[str]:
        width = len(header.cells)
        if row.filled[-1] < width:
            return row.cells[:width]
        limit = self.args.get("nrows")
        beyond = self.args.get("skipfooter") or (limit is not None and row.index > header.index + limit)
        if beyond or "usecols" in self.args or not layout.unskipped([row], self.args):
            return row.cells
        cause = f"{row} has {len(row.cells)} fields, but the header in {header.place} has {width}."
        if width == 1 and all(map(numbers.is_number, row.cells)):
            remedy = f"If the comma marks decimals, set {setting(self.args, sep=';', decimal=',')}."
        elif all(len(other.cells) > width for other in self._head()[header.index + 1 :] if other.cells):
            labels = list(range(len(row.cells) - width))
            remedy = f"If each row starts with a label, set {setting(self.args, index_col=labels)}."
        else:
            remedy = f"To leave such lines out, set {setting(self.args, on_bad_lines='skip')}."
        raise DatasetError(f"{cause} {remedy} If a value holds the separator, put it in double quotes")

    def _checked(self, frame: Any, header: Row | None) -> Any:
        def trimmed(frame: Any) -> Any:
            spare = layout.margins(header, frame, self.args) if header else []
            self._trimmed = bool(spare)
            return frame.drop(columns=spare) if spare else frame

        frame = trimmed(frame)
        if strays.has_second_header(frame, self.args):
            raise strays.second_header([row for row in self._head() if _seen(row)], self.args)
        if found := numbers.spellings(frame, self.args):
            # Semicolons are what spreadsheets write where the comma marks decimals.
            semicolons = dialect.given_separator(self.args) == ";"
            if not semicolons or numbers.common_styles(found, frame) != [numbers.DECIMAL_COMMA]:
                raise numbers.refusal(found, frame, self.args, self._rows, csv=True)
            if others := [other for other in found if numbers.DECIMAL_COMMA not in other.styles]:
                raise numbers.refusal(others, frame, self.args, self._rows, csv=True)
            self.args["decimal"] = ","
            frame = trimmed(self._read())
        if count := strays.footer_rows(frame, self.args):
            raise strays.footer(count, self._rows, self.args, csv=True)
        return frame


def _seen(row: Row) -> bool:
    """pandas passes over blank lines, but not over lines of separators."""
    return len(row.cells) > 1 or not row.empty

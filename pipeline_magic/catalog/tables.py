"""Files that hold a pandas frame."""

import csv
import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

lazy import pandas as pd

from pipeline_magic.catalog import chunked, fast_csv, workbooks
from pipeline_magic.catalog.base import a_frame
from pipeline_magic.catalog.files import FileDataset
from pipeline_magic.catalog.untidy import delimited, dialect, documents, own_csv, sheets
from pipeline_magic.catalog.untidy.remedies import codec, decoding
from pipeline_magic.errors import DatasetError

# What `to_csv` does unless told otherwise. Only a file of this form can be marked as ours.
_USUAL_CSV = {
    "sep": (",",),
    "decimal": (".",),
    "header": (True,),
    "mode": ("w", "wt", "wb", "x"),
    "encoding": (None, "utf-8", "utf8", "UTF-8"),
    "quoting": (None, csv.QUOTE_MINIMAL),
    "quotechar": ('"',),
    "doublequote": (True,),
    "escapechar": (None,),
    "lineterminator": (None, "\n", "\r\n"),
}


class TableDataset(FileDataset):
    def packages(self) -> tuple[str, ...]:
        return ("pandas",)


class CSVDataset(TableDataset):
    save_defaults: ClassVar[Mapping[str, Any]] = {"index": False}

    def read(self, path: Path) -> Any:

        args = self._read_args()
        with decoding(args):
            lines = dialect.head_lines(path, args)
            if not lines and "names" not in args:
                raise DatasetError("the file is empty")
            if lines and self._has_own_form():
                return pd.read_csv(path, **self._as_saved(args, lines))
            # The csv module gives up on a field above 128 KB; pandas does not.
            with suppress(csv.Error):
                if not lines or own_csv.is_marked(lines):
                    return pd.read_csv(path, **args)
                if delimited.understands(args):
                    return delimited.Reading(path, lines, args).frame()
            frame = pd.read_csv(path, **args)
        delimited.refuse_one_wide_column(frame, args)
        return frame

    def write(self, data: Any, path: Path) -> None:
        args = {**self.open_save, **self.save_args}
        if args != {"index": False} or not fast_csv.write(data, path):
            a_frame(data).to_csv(path, **args)
        if not self._has_own_form():
            own_csv.mark_if_needed(path, self.save_args, self.load_args)

    def write_chunks(self, chunks: Iterator[Any], path: Path) -> None:
        chunked.write_csv(chunks, path, {**self.open_save, **self.save_args})
        if not self._has_own_form():
            own_csv.mark_if_needed(path, self.save_args, self.load_args)

    def _has_own_form(self) -> bool:
        """Whether the entry says how its file is written, which leaves nothing to find out."""
        args = {**self.open_save, **self.save_args}
        return any(args[key] not in usual for key, usual in _USUAL_CSV.items() if key in args)

    def _as_saved(self, args: dict[str, Any], lines: list[str]) -> dict[str, Any]:
        separator = self.save_args.get("sep", ",")
        # A comma-separated file may be there still, from before the entry's first save.
        if "delimiter" in args or (separator not in lines[0] and "," in lines[0]):
            separator = None
        found = {"sep": separator, "decimal": self.save_args.get("decimal")}
        return {key: value for key, value in found.items() if value} | args


class ExcelDataset(TableDataset):
    """A frame, or a dict of frames by sheet name. `save_args.writer` goes to `ExcelWriter`."""

    load_defaults: ClassVar[Mapping[str, Any]] = {"engine": "calamine"}
    save_defaults: ClassVar[Mapping[str, Any]] = {"index": False}
    stable_bytes = False

    def packages(self) -> tuple[str, ...]:
        engine = self.load_args["engine"] or "openpyxl"
        return ("pandas", "python_calamine" if engine == "calamine" else engine)

    def read(self, path: Path) -> Any:

        if not path.stat().st_size:
            raise DatasetError("the file is empty")
        if workbooks.is_ours(path):
            return pd.read_excel(path, **self.load_args)
        args = dict(self.load_args)
        options = {
            key: args.pop(key) for key in ("engine", "engine_kwargs", "storage_options") if key in args
        }
        with pd.ExcelFile(path, **options) as book:
            wanted = args.get("sheet_name", 0)
            if isinstance(wanted, str | int):
                return sheets.read(book, wanted, args)
            return sheets.read_several(book, book.sheet_names if wanted is None else wanted, args)

    def write(self, data: Any, path: Path) -> None:
        args = dict(self.save_args)
        options = {"engine": args.pop("engine", "openpyxl"), **args.pop("writer", {})}
        only_sheet = args.pop("sheet_name", "Sheet1")
        if options.get("mode") == "a" and not path.exists():
            # The first save has nothing to add to.
            options = {key: options[key] for key in options.keys() - {"mode", "if_sheet_exists"}}
        workbooks.write(data if isinstance(data, dict) else {only_sheet: data}, path, options, args)

    def _appends(self) -> bool:
        return bool(self.save_args.get("writer", {}).get("mode") == "a")


class ParquetDataset(TableDataset):
    def packages(self) -> tuple[str, ...]:
        return ("pandas", "pyarrow")

    def read(self, path: Path) -> Any:

        return pd.read_parquet(path, **self.load_args)

    def write(self, data: Any, path: Path) -> None:
        if "partition_cols" in self.save_args:
            raise ValueError("`partition_cols` would write a folder; remove it from `save_args`")
        a_frame(data).to_parquet(path, **self.save_args)

    def write_chunks(self, chunks: Iterator[Any], path: Path) -> None:
        if self.save_args.keys() <= {"index", "compression"}:
            chunked.write_parquet(chunks, path, **self.save_args)
        else:
            self.write(chunked.joined(chunks), path)


class JSONTableDataset(TableDataset):
    def read(self, path: Path) -> Any:

        args = self._read_args()
        with decoding(args):
            try:
                return pd.read_json(path, **{**args, "encoding": codec(args)})
            except ValueError:
                if "lines" in args:
                    raise
                # pandas names no line, so the standard parser is asked what is wrong.
                try:
                    with dialect.opened(path, args) as file:
                        json.load(file)
                except json.JSONDecodeError as error:
                    if not documents.is_json_lines(error):
                        raise documents.json_error(error) from None
                    return pd.read_json(path, **{**args, "encoding": codec(args), "lines": True})
                raise

    def write(self, data: Any, path: Path) -> None:
        a_frame(data).to_json(path, **self.save_args)

    def write_chunks(self, chunks: Iterator[Any], path: Path) -> None:
        self.write(chunked.joined(chunks), path)

"""Files that hold a pandas frame."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar

from pipeline_magic.catalog.files import FileDataset


class TableDataset(FileDataset):
    def packages(self) -> tuple[str, ...]:
        return ("pandas",)


class CSVDataset(TableDataset):
    save_defaults: ClassVar[Mapping[str, Any]] = {"index": False}

    def read(self, path: Path) -> Any:
        import pandas as pd

        return pd.read_csv(path, **self.load_args)

    def write(self, data: Any, path: Path) -> None:
        data.to_csv(path, **{**self.open_save, **self.save_args})


class ExcelDataset(TableDataset):
    """A frame, or a dict of frames by sheet name. `save_args.writer` goes to `ExcelWriter`."""

    load_defaults: ClassVar[Mapping[str, Any]] = {"engine": "calamine"}
    save_defaults: ClassVar[Mapping[str, Any]] = {"index": False}
    stable_bytes = False

    def packages(self) -> tuple[str, ...]:
        engine = self.load_args["engine"] or "openpyxl"
        return ("pandas", "python_calamine" if engine == "calamine" else engine)

    def read(self, path: Path) -> Any:
        import pandas as pd

        return pd.read_excel(path, **self.load_args)

    def write(self, data: Any, path: Path) -> None:
        import pandas as pd

        args = dict(self.save_args)
        options = {"engine": args.pop("engine", "openpyxl"), **args.pop("writer", {})}
        only_sheet = args.pop("sheet_name", "Sheet1")
        with pd.ExcelWriter(path, **options) as writer:
            for name, frame in (data if isinstance(data, dict) else {only_sheet: data}).items():
                frame.to_excel(writer, sheet_name=name, **args)

    def _appends(self) -> bool:
        return bool(self.save_args.get("writer", {}).get("mode") == "a")


class ParquetDataset(TableDataset):
    def packages(self) -> tuple[str, ...]:
        return ("pandas", "pyarrow")

    def read(self, path: Path) -> Any:
        import pandas as pd

        return pd.read_parquet(path, **self.load_args)

    def write(self, data: Any, path: Path) -> None:
        if "partition_cols" in self.save_args:
            raise ValueError("`partition_cols` would write a folder; remove it from `save_args`")
        data.to_parquet(path, **self.save_args)


class JSONTableDataset(TableDataset):
    def read(self, path: Path) -> Any:
        import pandas as pd

        return pd.read_json(path, **self.load_args)

    def write(self, data: Any, path: Path) -> None:
        data.to_json(path, **self.save_args)

"""Matplotlib and Plotly figures."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

lazy import matplotlib.pyplot as plt
lazy import plotly.express
lazy import plotly.io
lazy from matplotlib.backend_bases import FigureCanvasBase
lazy from matplotlib.figure import Figure

from pipeline_magic.catalog.files import FileDataset
from pipeline_magic.catalog.partitions import inside, is_hidden
from pipeline_magic.errors import DatasetError

_DATES = {"svg": "Date", "pdf": "CreationDate"}


class MatplotlibDataset(FileDataset):
    """One figure as a file; a list or a dict of figures as a folder."""

    writes_folders = True

    def __init__(self, filepath: str, overwrite: bool = False, **options: Any) -> None:
        super().__init__(filepath, **options)
        self.overwrite = overwrite

    def packages(self) -> tuple[str, ...]:
        return ("matplotlib",)

    def _supersedes(self, name: str) -> bool:
        return self.overwrite and not is_hidden(name)

    def read(self, path: Path) -> Any:
        """A picture cannot become a figure again, so this gives its bytes."""
        if path.is_file():
            return path.read_bytes()
        files = {file.relative_to(path).as_posix(): file for file in sorted(path.rglob("*"))}
        return {
            name: file.read_bytes() for name, file in files.items() if file.is_file() and not is_hidden(name)
        }

    def write(self, data: Any, path: Path) -> None:
        if isinstance(data, list | tuple):
            data = {
                f"{number}.{self.save_args.get('format', 'png')}": each for number, each in enumerate(data)
            }
        if isinstance(data, Mapping):
            self._write_named(data, path)
        else:
            self._write_one(data, path)

    def _write_named(self, figures: Mapping[str, Any], path: Path) -> None:
        path.mkdir()
        for name, figure in figures.items():
            self._write_one(figure, inside(path, name))

    def _write_one(self, data: Any, path: Path) -> None:

        # `frame.plot()` gives axes, and Kedro's examples return pyplot itself.
        figure = plt.gcf() if data is plt else getattr(data, "figure", data)
        if not hasattr(figure, "savefig"):
            raise DatasetError(f"it saves Matplotlib figures, not a {type(data).__name__}. Return the figure")
        suffix = path.suffix[1:].lower()
        kind = suffix if suffix in FigureCanvasBase.get_supported_filetypes() else "png"
        args = {"format": kind, **self.save_args}
        # With no date and no random names, an equal figure gives equal bytes.
        if date := _DATES.get(args["format"]):
            args["metadata"] = {date: None, **(args.get("metadata") or {})}
        with plt.rc_context({"svg.hashsalt": plt.rcParams["svg.hashsalt"] or path.name}):
            figure.savefig(path, **args)
        if isinstance(figure, Figure):
            plt.close(figure)


class PlotlyJSONDataset(FileDataset):
    def packages(self) -> tuple[str, ...]:
        return ("plotly",)

    def read(self, path: Path) -> Any:

        return plotly.io.from_json(path.read_text("utf-8"), **self.load_args)

    def write(self, data: Any, path: Path) -> None:
        path.write_text(_plotly(data).to_json(**self.save_args), "utf-8")


class PlotlyDataset(PlotlyJSONDataset):
    """Saves a frame as the figure that `plotly_args` describes."""

    def __init__(self, filepath: str, plotly_args: Mapping[str, Any], **options: Any) -> None:
        super().__init__(filepath, **options)
        if not isinstance(plotly_args, Mapping) or not isinstance(plotly_args.get("type"), str):
            raise ValueError("`plotly_args` needs a `type`, as in `{type: bar, fig: {x: day, y: price}}`")
        self.plotly_args = dict(plotly_args)

    def write(self, data: Any, path: Path) -> None:

        args = self.plotly_args
        figure = getattr(plotly.express, args["type"])(data, **args.get("fig", {}))
        figure.update_layout(template=args.get("theme", "plotly"))
        super().write(figure.update_layout(args.get("layout", {})), path)


class PlotlyHTMLDataset(FileDataset):
    """It loads as the page's text."""

    def packages(self) -> tuple[str, ...]:
        return ("plotly",)

    def read(self, path: Path) -> Any:
        return path.read_text("utf-8")

    def write(self, data: Any, path: Path) -> None:
        name = "figure-" + re.sub(r"\W", "-", path.stem)  # or it would be random
        path.write_text(_plotly(data).to_html(**{"div_id": name, **self.save_args}), "utf-8")


def _plotly(data: Any) -> Any:
    if not hasattr(data, "to_plotly_json"):
        raise DatasetError(f"it saves Plotly figures, not a {type(data).__name__}. Return the figure")
    return data

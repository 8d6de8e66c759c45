"""A glimpse of a value or of a node's output, as plain data that a front end draws as text."""

import pprint
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any

from pipeline_magic.engine.figures import Screen
from pipeline_magic.store.records import Shown

_ROWS, _COLUMNS = 10, 30
_CELL_CHARACTERS, _TEXT_CHARACTERS = 200, 4000
#: As wide as a sidebar.
_PRINTER = pprint.PrettyPrinter(width=40, depth=4, compact=True, sort_dicts=False)
_ANSI = re.compile(r"\x1b\[[0-9;]*[a-zA-Z]")


def preview(value: Any) -> dict[str, Any]:
    """A table, an image or text."""
    if (frame := _as_frame(value)) is not None:
        head = frame.iloc[:_ROWS, :_COLUMNS]
        return {
            "kind": "table",
            "columns": [_cell(label) for label in head.columns],
            "dtypes": [str(dtype) for dtype in head.dtypes],
            "index": [_cell(label) for label in head.index],
            "rows": [[_cell(item) for item in row] for row in head.itertuples(index=False, name=None)],
        }
    figures = sys.modules.get("matplotlib.figure")
    if figures and isinstance(value, figures.Figure):
        drawn: list[Shown] = []
        Screen().figure(value, drawn.append)
        return next(output_of(drawn))
    text = value if isinstance(value, str) else _PRINTER.pformat(_shortened(value))
    return {"kind": "text", "text": text[:_TEXT_CHARACTERS] + "…" * (len(text) > _TEXT_CHARACTERS)}


def _as_frame(value: Any) -> Any:
    package, name = type(value).__module__.partition(".")[0], type(value).__name__
    if (package, name) in (("polars", "DataFrame"), ("polars", "Series"), ("pyarrow", "Table")):
        value = value.slice(0, _ROWS).to_pandas()
    elif (package, name) == ("numpy", "ndarray") and value.ndim == 2:
        import pandas as pd

        value = pd.DataFrame(value[:_ROWS, :_COLUMNS])
    pandas = sys.modules.get("pandas")
    if pandas and isinstance(value, pandas.Series):
        return value.to_frame()
    return value if pandas and isinstance(value, pandas.DataFrame) else None


def _cell(item: Any) -> str:
    return (f"{item:.8g}" if isinstance(item, float) else str(item))[:_CELL_CHARACTERS]


def _shortened(value: Any) -> Any:
    """Printing a million items, only to cut them, would take seconds."""
    if type(value) in (list, tuple) and len(value) > _TEXT_CHARACTERS:
        return value[:_TEXT_CHARACTERS]
    if type(value) is dict and len(value) > _TEXT_CHARACTERS:
        return dict(item for item, _ in zip(value.items(), range(_TEXT_CHARACTERS), strict=False))
    return value


def output_of(shown: Iterable[Shown]) -> Iterator[dict[str, Any]]:
    """Of a rich display, only its PNG or its plain text."""
    for kind, content in shown:
        if kind != "display":
            yield {"kind": kind, "text": _ANSI.sub("", content)}
        elif png := content["data"].get("image/png"):
            yield {"kind": "image", "png": png}
        elif text := content["data"].get("text/plain"):
            yield {"kind": "text", "text": _ANSI.sub("", text)}

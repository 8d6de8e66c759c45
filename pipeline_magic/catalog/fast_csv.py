"""`to_csv(index=False)` for ordinary frames: the same bytes, formatted a column at a time by Arrow."""

import os
from pathlib import Path
from typing import Any

lazy import numpy as np
lazy import pandas as pd
lazy import pyarrow as pa
lazy import pyarrow.compute as pc

_WORTH_IT_ROWS = 2000
_BATCH_CELLS = 1_000_000
# Python's csv module treats these differently from one version to the next.
_AWKWARD = r"[\r\x00]"


def write(frame: Any, path: Path) -> bool:
    """Returns False, whatever it wrote, for a frame that pandas has to write."""

    is_table = type(frame) is pd.DataFrame and frame.shape[1] > 1 and frame.columns.nlevels == 1
    if not is_table or len(frame) < _WORTH_IT_ROWS or path.suffix != ".csv" or os.linesep != "\n":
        return False
    step = max(_WORTH_IT_ROWS, _BATCH_CELLS // frame.shape[1])
    try:
        columns = [_values(column, pd, pa) for _, column in frame.items()]
        with open(path, "wb") as file:
            file.write(frame.iloc[:0].to_csv(index=False).encode())
            for start in range(0, len(frame), step):
                file.write(_lines([_cells(column.slice(start, step), pa) for column in columns], pa))
    except pa.ArrowException, TypeError, UnicodeError:
        return False
    return True


def _values(column: Any, pd: Any, pa: Any) -> Any:
    kind = str(column.dtype)
    if kind in ("float64", "bool") or (kind.startswith(("int", "uint")) and "[" not in kind):
        return pa.chunked_array([pa.array(column.to_numpy(), from_pandas=True)])
    # Only whole days: pandas chooses a format for times anew in each block of rows.
    if kind.startswith("datetime64") and "," not in kind and column.eq(column.dt.normalize()).all():
        column = column.astype(str)
    elif not isinstance(column.dtype, pd.StringDtype) and (
        kind != "object" or set(map(type, column.dropna().to_numpy())) != {str}
    ):
        raise TypeError(kind)
    texts = pa.array(column, pa.large_string(), from_pandas=True)
    return texts if isinstance(texts, pa.ChunkedArray) else pa.chunked_array([texts])


def _cells(values: Any, pa: Any) -> Any:

    values = values.combine_chunks()
    if pa.types.is_boolean(values.type):
        return pc.if_else(values, "True", "False")
    texts = values.cast(pa.string())
    if pa.types.is_floating(values.type):
        return _as_python_writes(values, texts, pa)
    if pa.types.is_integer(values.type):
        return texts
    special = pc.match_substring_regex(texts, r'[",\n\r\x00]')
    if not pc.any(special).as_py():
        return texts
    if pc.any(pc.match_substring_regex(texts, _AWKWARD)).as_py():
        raise TypeError("text")
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(texts, '"', '""'), '"', "")
    return pc.if_else(special, quoted, texts)


def _as_python_writes(values: Any, texts: Any, pa: Any) -> Any:
    """Both give the shortest digits. They differ in when they use exponents, and in the `.0`."""
    numbers = values.to_numpy(zero_copy_only=False)
    size = np.abs(numbers)
    texts = pc.if_else(numbers == np.floor(numbers), pc.binary_join_element_wise(texts, ".0", ""), texts)
    extreme = (size >= 1e9) | ((size < 1e-4) & (size > 0))
    if not extreme.any():
        return texts
    return pc.replace_with_mask(texts, extreme, pa.array(map(repr, numbers[extreme].tolist()), pa.string()))


def _lines(columns: list[Any], pa: Any) -> Any:

    rows = pc.binary_join_element_wise(*columns, ",", null_handling="replace")
    lines = pc.binary_join_element_wise(rows, "\n", "")
    return pc.binary_join(pa.ListArray.from_arrays([0, len(lines)], lines), "")[0].as_buffer()

"""Frames and arrays, by their values: equal ones need not pickle to equal bytes."""

import sys
from collections.abc import Iterator
from typing import Any

lazy import numpy as np
lazy import pyarrow.compute as pc

# Numbers that fit the processor's cache, so that looking at them twice costs little.
_BLOCK = 32_768
# What people tag a frame with, as in `frame.name = "2024"`.
_LABELS = (str, int, float, bool)
_LAZY = {
    "polars": ("LazyFrame",),
    "dask": None,
    "dask_expr": None,
    "pyspark": None,
    "ibis": None,
    "duckdb": None,
    "_duckdb": None,
}


def is_lazy(kind: type) -> bool:
    """A plan for computing data, whose result may change while the plan does not."""
    package = str(kind.__module__).partition(".")[0]
    if package == "pyarrow":
        return "dataset" in kind.__module__
    return package in _LAZY and kind.__name__ in (_LAZY[package] or (kind.__name__,))


def pieces(value: Any) -> Iterator[Any] | None:
    """The content of an array or frame, as buffers and simpler values. None for any other value."""
    kind = type(value)
    package = str(kind.__module__).partition(".")[0]
    module: Any = sys.modules.get(package)
    if package == "numpy" and kind in (module.ndarray, module.memmap):
        return _array(value)
    if package == "numpy" and kind.__name__ == "MaskedArray":
        return iter([value.data, module.ma.getmaskarray(value), value.fill_value])
    if package == "matplotlib" and kind.__name__ in ("ListedColormap", "LinearSegmentedColormap"):
        # It builds its table when it is first used.
        return iter([value.name, value(list(range(-1, value.N + 1))), value.get_bad(), value.colorbar_extend])
    if package == "pandas":
        return _pandas(value, module)
    if package == "pyarrow" and isinstance(value, module.Table):
        return iter(
            [str(value.schema), [each.metadata for each in (value.schema, *value.schema)], *value.columns]
        )
    if package == "pyarrow" and isinstance(value, module.Array | module.ChunkedArray):
        return _arrow(value, module)
    if package == "polars" and kind.__name__ in ("DataFrame", "Series") and "Object" not in _schema(value):
        return _polars(value)
    if kind.__module__.startswith("scipy.sparse.") and getattr(value, "format", "") in ("csr", "csc", "bsr"):
        # The rest of its state is what it has found out about itself so far.
        return iter([value.shape, value.data, value.indices, value.indptr])
    return None


def _polars(value: Any) -> Iterator[Any]:
    yield _schema(value)
    yield value.to_arrow()


def _schema(value: Any) -> str:
    return str(value.schema if hasattr(value, "schema") else (value.name, value.dtype))


def _array(array: Any) -> Iterator[Any]:

    yield (repr(array.dtype) if array.dtype.names else array.dtype.str, array.shape)
    if array.dtype.names:
        # Padding between fields holds arbitrary bytes.
        yield from (array[name] for name in array.dtype.names)
    elif array.dtype.hasobject or array.dtype.kind == "T":
        yield array.ravel().tolist()
    elif array.dtype.kind == "f":
        yield from _floats(np.ascontiguousarray(array).reshape(-1), np)
    elif array.size and array.itemsize:
        yield np.ascontiguousarray(array).reshape(-1).view(np.uint8).data


def _floats(flat: Any, np: Any) -> Iterator[memoryview]:
    """With one NaN: that of `0 / 0` has other bits than `np.nan`."""
    for start in range(0, flat.size, _BLOCK):
        block = flat[start : start + _BLOCK]
        if (missing := np.isnan(block)).any():
            block = block.copy()
            np.putmask(block, missing, np.nan)
        yield block.view(np.uint8).data


def _pandas(value: Any, pd: Any) -> Iterator[Any] | None:
    kind = type(value)
    if kind is pd.DataFrame:
        return _frame(value)
    if kind is pd.Series:
        return iter(
            [value.name, value.index, _column(value), value.attrs, value.flags.allows_duplicate_labels]
        )
    if kind is pd.MultiIndex:
        return iter([list(value.names), *value.levels, *value.codes])
    if isinstance(value, pd.Index):
        return iter([value.name, str(getattr(value, "freq", None)), _column(value)])
    if kind is pd.Categorical:
        return iter([value.ordered, value.categories, value.codes])
    if isinstance(value, pd.arrays.ArrowExtensionArray):
        return iter([repr(value.dtype), value.__arrow_array__()])
    if isinstance(value, pd.arrays.IntegerArray | pd.arrays.FloatingArray | pd.arrays.BooleanArray):
        return iter([value.isna(), value.to_numpy(value.dtype.numpy_dtype, na_value=0)])
    if isinstance(value, pd.arrays.DatetimeArray | pd.arrays.PeriodArray):
        return iter([str(value.dtype), value.asi8])
    return None


def _frame(frame: Any) -> Iterator[Any]:
    yield from (frame.columns, frame.index, frame.attrs, frame.flags.allows_duplicate_labels)
    yield {name: value for name, value in vars(frame).items() if name[0] != "_" and type(value) in _LABELS}
    for _, column in frame.items():
        yield _column(column)


def _column(column: Any) -> Any:

    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _arrow(array: Any, pa: Any) -> Iterator[Any]:

    kind = array.type
    yield (str(kind), len(array), array.null_count)
    if array.null_count:
        yield array.is_null().to_numpy(zero_copy_only=False)
        array = array if pa.types.is_null(kind) or "view" in str(kind) else array.drop_null()
    chunks = getattr(array, "chunks", [array])
    if pa.types.is_string(kind) or pa.types.is_large_string(kind):
        yield pc.binary_length(array).to_numpy()
        width = np.int64 if pa.types.is_large_string(kind) else np.int32
        for chunk in filter(len, chunks):
            _, offsets, data = chunk.buffers()
            ends = np.frombuffer(offsets, width)
            yield memoryview(data or b"")[ends[chunk.offset] : ends[chunk.offset + len(chunk)]]
    elif pa.types.is_time(kind):
        yield array.cast(pa.int64() if kind.bit_width == 64 else pa.int32()).to_numpy()
    elif pa.types.is_primitive(kind) and not pa.types.is_null(kind):
        yield array.to_numpy(zero_copy_only=False)
    elif pa.types.is_dictionary(kind):
        yield from ((chunk.dictionary, chunk.indices) for chunk in chunks)
    else:
        yield array.to_pylist()

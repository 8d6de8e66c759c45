"""One table from a generator's chunks, with one chunk in memory at a time where the format allows."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any
lazy import tempfile

lazy import pandas as pd
lazy import pyarrow as pa
lazy import pyarrow.parquet as pq

from pipeline_magic.errors import DatasetError, quoted


def aligned(chunks: Iterable[Any]) -> Iterator[Any]:
    """Each frame with the first one's columns, in that order."""
    first = None
    for number, chunk in enumerate(chunks, 1):
        if not hasattr(chunk, "to_csv"):
            raise DatasetError(f"chunk {number} is a {type(chunk).__name__}. Yield pandas frames")
        columns = list(chunk.columns) if chunk.ndim == 2 else []
        first = columns if first is None else first
        if odd := set(columns) ^ set(first):
            raise DatasetError(
                f"chunk {number} differs from the first in the columns {quoted(sorted(map(str, odd)))}. "
                "Yield the same columns each time"
            )
        yield chunk if columns == first else chunk[first]


def _has_labels(frame: Any) -> bool:
    """Row numbers start again in each chunk, so they mean nothing in the whole."""
    return frame.index.name is not None or frame.index.dtype.kind != "i"


def joined(chunks: Iterable[Any]) -> Any:

    frames = list(aligned(chunks))
    return pd.concat(frames, ignore_index=not any(map(_has_labels, frames)))


def write_csv(chunks: Iterable[Any], path: Path, args: Mapping[str, Any]) -> None:
    if path.suffix.lower() in (".zip", ".tar", ".gz", ".bz2", ".xz", ".zst") or "compression" in args:
        joined(chunks).to_csv(path, **args)
        return
    for number, chunk in enumerate(aligned(chunks)):
        chunk.to_csv(path, **{**args, **({"mode": "a", "header": False} if number else {})})


def write_parquet(
    chunks: Iterable[Any], path: Path, index: bool | None = None, compression: str | None = "snappy"
) -> None:
    """A later chunk may widen a column's type, so the chunks wait on disk until all types are known."""
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        schemas: list[Any] = []
        for chunk in aligned(chunks):
            index = _has_labels(chunk) if index is None else index
            table = pa.Table.from_pandas(chunk, preserve_index=index)
            pq.write_table(table, Path(folder, str(len(schemas))), compression="none")
            # A column with nothing in it has whatever type pandas guessed.
            empty = [column.null_count == len(column) for column in table.columns]
            fields = [f.with_type(pa.null()) if e else f for f, e in zip(table.schema, empty, strict=True)]
            schemas.append(pa.schema(fields, table.schema.metadata))
            guessed = table.schema
        known = pa.unify_schemas(schemas, promote_options="permissive")
        fields = [guessed.field(f.name) if f.type == pa.null() else f for f in known]
        schema = pa.schema(fields, known.metadata)
        with pq.ParquetWriter(path, schema, compression=compression) as writer:
            for number in range(len(schemas)):
                table = pq.read_table(Path(folder, str(number)))
                columns = [
                    pa.nulls(len(column), f.type) if column.null_count == len(column) else column.cast(f.type)
                    for f, column in zip(schema, table.columns, strict=True)
                ]
                writer.write_table(pa.table(columns, schema=schema))

"""The catalog at a size and at a tenth of it, so that a cost that grows faster than the job shows."""

import time
import tracemalloc
from functools import partial
from itertools import count, islice

import numpy as np
import pandas as pd

from benchmarks.common import report, write
from pipeline_magic import DataCatalog, Pipeline, load_context, node
from pipeline_magic.catalog.versions import new_stamps


def shout(parts):
    return {name: load().upper() for name, load in parts.items()}


def entries(root, size, folder="data"):
    lines = (f"d{n}:\n  type: text.TextDataset\n  filepath: {folder}/{n}.txt\n" for n in range(size))
    unseen = f"# {root}\n"  # or the last round's parse would be used
    files = {"conf/base/catalog.yml": unseen + "".join(lines), "conf/base/globals.yml": "folder: data"}
    write(root, {**files, "data/0.txt": "text"})
    context, pipeline = load_context(root), Pipeline([node(len, "d0", "length")])
    yield "first load", partial(context.catalog.load, "d0")
    yield "next load", partial(context.catalog.load, "d0")
    yield "run", partial(context.run, pipeline)
    yield "list", context.catalog.rows


def partitions(root, size):
    entry = "{type: partitions.PartitionedDataset, dataset: text.TextDataset, path: %s}"
    write(root, {"conf/base/catalog.yml": f"raw: {entry % 'raw'}\nloud: {entry % 'loud'}"})
    write(root, {f"raw/{n}": f"part {n}" for n in range(size)})
    run = partial(load_context(root).run, Pipeline([node(shout, "raw", "loud")]))
    yield "first run", run
    yield "nothing changed", run
    write(root, {"raw/0": "edited"})
    yield "one edited", run


def versions(root, size):
    write(root, {"conf/base/catalog.yml": "text: {type: text.TextDataset, filepath: text, versioned: true}"})
    stamps = list(islice(new_stamps(), size))
    write(root, {f"text/{stamp}/text": stamp for stamp in stamps})
    context, pipeline = load_context(root), Pipeline([node(len, "text", "length")])
    yield "load", partial(context.catalog.load, "text")
    yield "save", partial(context.catalog.save, "text", "new")
    yield "list", partial(context.catalog.versions, "text")
    yield "pinned run", partial(context.run, pipeline, load_versions={"text": stamps[0]})


def frame_of(rows, columns):
    numbers = np.random.default_rng(0).integers(1000, size=(rows, columns))
    kinds = (lambda values: values, lambda values: values / 8, lambda values: [f"item {v}" for v in values])
    return pd.DataFrame({f"c{n}": kinds[n % 3](numbers[:, n]) for n in range(columns)})


def round_trips(root, frame, kinds):
    import polars as pl

    root.mkdir()
    values = {"json": frame.to_dict("list"), "yaml": frame.to_dict("list"), "text": frame.to_csv()}
    values["polars"] = pl.from_pandas(frame)
    for kind in kinds:
        entry = {"filepath": f"{kind}.xlsx" if "Excel" in kind else kind}
        if "SQL" in kind:
            entry = {"table_name": "rows", "credentials": {"con": "sqlite:///rows.db"}}
        catalog = DataCatalog.from_config({"data": {"type": kind, **entry}}, root=root)
        yield f"{kind}, save", partial(catalog.save, "data", values.get(kind.partition(".")[0], frame))
        yield f"{kind}, load", partial(catalog.load, "data")


FRAMES = [f"pandas.{name}Dataset" for name in ("CSV", "Parquet", "JSON", "Excel")]
OTHERS = ["pandas.SQLTableDataset", "polars.CSVDataset", "pickle.PickleDataset"]
DOCUMENTS = ["json.JSONDataset", "yaml.YAMLDataset", "text.TextDataset"]

JOBS = {
    "entries": (5_000, entries),
    "entries with ${globals:}": (5_000, partial(entries, folder="${globals:folder}")),
    "partitions": (10_000, partitions),
    "versions": (5_000, versions),
    "rows": (20_000, lambda root, n: round_trips(root, frame_of(n, 6), FRAMES + OTHERS + DOCUMENTS)),
    "columns": (5_000, lambda root, n: round_trips(root, frame_of(20, n), FRAMES)),
}


def seconds(step):
    started = time.perf_counter()
    step()
    return time.perf_counter() - started


def megabytes(step):
    """The peak of what Python and NumPy allocate."""
    tracemalloc.start()
    step()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def measure(folder, options):
    roots = (folder / str(n) for n in count())
    for unit, (full, job) in JOBS.items():
        for _, step in job(next(roots), 10):  # imports
            step()
        for size in (full // 10, full):
            samples = {}
            for _ in range(options.repeats):
                for name, step in job(next(roots), size):
                    samples.setdefault(name, []).append(seconds(step))
            peak = max(megabytes(step) for _, step in job(next(roots), size))
            report(f"{size:,} {unit}; at most {peak:.1f} MB allocated", samples)

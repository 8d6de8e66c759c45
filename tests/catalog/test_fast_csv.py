"""The quick writer counts only where its bytes are pandas' own."""

import random

import numpy as np
import pandas as pd
import pytest

from pipeline_magic import DataCatalog
from pipeline_magic.catalog import fast_csv

ROWS = 2000
EDGES = [
    0.0,
    -0.0,
    1e-4,
    9.9e-5,
    1e9,
    1e9 - 0.5,
    1e15,
    1e16,
    1e22,
    5e-324,
    np.inf,
    -np.inf,
    np.nan,
    0.1 + 0.2,
]
WORDS = ["", " ", "a", 'say "hi"', "1,5", "two\nlines", "é☃", "NA", "=1+1", None]
USUAL = {
    "bits": lambda rng: rng.integers(0, 2**64, ROWS, np.uint64).view(float),
    "scales": lambda rng: rng.normal(size=ROWS) * 10.0 ** rng.integers(-7, 18, ROWS),
    "money": lambda rng: rng.integers(-(10**11), 10**11, ROWS) / 100,
    "whole": lambda rng: rng.integers(-9, 9, ROWS) * 10.0 ** rng.integers(0, 18, ROWS),
    "edges": lambda rng: rng.choice(EDGES, ROWS),
    "int": lambda rng: rng.integers(-(2**63), 2**63 - 1, ROWS),
    "small": lambda rng: rng.integers(0, 255, ROWS, np.uint8),
    "flag": lambda rng: rng.random(ROWS) < 0.5,
    "a, text": lambda rng: pd.array(rng.choice(WORDS, ROWS), "string"),
    "objects": lambda rng: pd.Series(rng.choice(WORDS, ROWS), dtype=object),
    "days": lambda rng: pd.to_datetime(rng.integers(0, 30_000, ROWS), unit="D"),
}
UNUSUAL = {
    "seconds": lambda rng: pd.to_datetime(rng.integers(0, 2**31, ROWS), unit="s"),
    "some days": lambda rng: pd.to_datetime(rng.choice(["2024-01-31", None], ROWS)),
    "single": lambda rng: rng.random(ROWS, np.float32),
    "nullable": lambda rng: pd.array(rng.choice([1, None], ROWS), "Int64"),
    "mixed": lambda rng: pd.Series(rng.choice([1, 2.0, "a", b"b", None], ROWS), dtype=object),
    "returns": lambda rng: rng.choice(["a\rb", "c"], ROWS),
    "category": lambda rng: pd.Categorical(rng.choice(["a", "b"], ROWS)),
    "zoned": lambda rng: pd.date_range("2024", periods=ROWS, tz="Europe/Paris"),
    "span": lambda rng: pd.to_timedelta(rng.integers(0, 10**6, ROWS), unit="s"),
}


@pytest.mark.parametrize("seed", range(8))
def test_random_frames_give_the_bytes_of_pandas(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(fast_csv, "_BATCH_CELLS", 1)
    rng, names = np.random.default_rng(seed), random.Random(seed).sample(list(USUAL), 9)
    part = pd.DataFrame({name: USUAL[name](rng) for name in names})
    frame = pd.concat([part, part.iloc[5:700]])

    assert fast_csv.write(frame, tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes() == frame.to_csv(index=False).encode()


@pytest.mark.parametrize("name", UNUSUAL)
def test_other_columns_are_left_to_pandas(tmp_path, name):
    frame = pd.DataFrame({"n": range(ROWS), name: UNUSUAL[name](np.random.default_rng(0))})
    catalog = DataCatalog.from_config(
        {"a": {"type": "pandas.CSVDataset", "filepath": "a.csv"}}, root=tmp_path
    )
    catalog.save("a", frame)

    assert (tmp_path / "a.csv").read_bytes() == frame.to_csv(index=False).encode()

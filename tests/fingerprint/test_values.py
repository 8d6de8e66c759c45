"""Values that differ in any way that code can see have different digests; equal ones have one."""

import collections
import copy
import datetime as dt
import decimal
import pickle
import random
import threading

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from pipeline_magic.fingerprint.values import Opaque, digest_value


def column(values, dtype=None, **options):
    return pd.DataFrame({"a": pd.Series(values, dtype=dtype)}, **options)


def with_attrs(frame, **attrs):
    frame.attrs.update(attrs)
    return frame


MOMENT = pd.to_datetime(["2020-01-01"], utc=True)
DISTINCT = {
    "plain": [1, "1", 1.0, True, b"1", [1], (1,), {1}, frozenset({1}), None, 0.0, ["a", "b"], ["ab", ""]],
    "mappings": [{"a": 1, "b": 2}, {"b": 2, "a": 1}, {"a": 2, "b": 1}, collections.OrderedDict(a=1, b=2)],
    "standard": [
        *(dt.datetime(2020, 1, 1), dt.datetime(2020, 1, 2), dt.date(2020, 1, 1), MOMENT[0]),
        *(MOMENT[0] + pd.Timedelta(1), decimal.Decimal("1.0"), decimal.Decimal("1.00"), range(2), range(3)),
    ],
    "arrays": [
        *(np.zeros(4), np.zeros((2, 2)), np.zeros(4, "int64"), np.zeros(4, "M8[s]"), np.zeros(4, "M8[ms]")),
        *(
            np.zeros(4, [("a", "f8")]),
            np.zeros(4, [("b", "f8")]),
            np.zeros(4, object),
            np.float64(0),
            np.zeros(()),
        ),
        *(np.ma.array([0, 0], mask=[0, 1]), np.ma.array([0, 0], mask=[1, 0]), np.tri(2), np.tri(2).T),
    ],
    "columns": [
        *(
            column([1, 0], kind)
            for kind in ("int64", "int32", "Int64", "Int32", "float", object, "int64[pyarrow]")
        ),
        *(
            column([1, None], "Int64"),
            column([1, None]),
            column([1, 0], "Sparse[int]"),
            column([1, 0], "category"),
        ),
        *(column(["a", None], kind) for kind in ("string", object, "category")),
        *(column(["a", ""], "string"), column(["", "a"], "string"), column([None, "a"], "string")),
        *(column(["a"], pd.CategoricalDtype(c, o)) for c in (["a", "b"], ["b", "a"]) for o in (True, False)),
        *(column(MOMENT), column(MOMENT.tz_convert("Asia/Tokyo")), column(MOMENT.tz_localize(None))),
        *(column([pd.Period("2020", "M")]), column([pd.Period("2020", "D")]), column([[1]]), column([[2]])),
        *(column([pd.Interval(0, 1, closed)]) for closed in ("left", "right")),
    ],
    "labels": [
        *(column([1]), column([1]).a, column([1]).a.rename("b"), column([1]).rename(columns={"a": "b"})),
        *(column([1]).set_axis([1]), column([1]).rename_axis("i"), column([1]).rename_axis(columns="i")),
        *(column([1]).set_axis(pd.MultiIndex.from_tuples([pair])) for pair in [(1, 2), (2, 1)]),
        with_attrs(column([1]), unit="m"),
    ],
    "sparse": [
        *(sparse.csr_matrix(np.tri(2)), sparse.csc_matrix(np.tri(2).T), sparse.csr_array(np.tri(2))),
        *(sparse.csr_matrix(np.tri(2).T), sparse.coo_matrix(np.tri(2)), sparse.coo_matrix(np.eye(2))),
    ],
    "arrow_and_polars": [
        *(pa.array([n], pa.time64("ns")) for n in (1, 2, None)),
        *(pa.table({"a": values}) for values in ([1], [None], [[1]], [[2]], [{"k": 1}], [b"1"], ["1"])),
        *(
            pl.DataFrame({"a": values})
            for values in ([1], [2], [None], ["1"], [[1]], [{"k": 1}], [dt.time(1)])
        ),
        *(pl.DataFrame({"b": [1]}), pl.Series("a", [1])),
        *(pl.Series([text], dtype=kind) for text in "xy" for kind in (pl.Categorical, pl.Enum(["x", "y"]))),
    ],
}


@pytest.mark.parametrize("kind", DISTINCT)
def test_values_that_code_can_tell_apart_have_different_digests(kind):
    alike = collections.defaultdict(list)
    for value in DISTINCT[kind]:
        alike[digest_value(value)].append(value)
    assert [values for values in alike.values() if len(values) > 1] == []


@pytest.mark.parametrize("kind", DISTINCT)
def test_a_stored_copy_has_the_same_digest(kind):
    assert [v for v in DISTINCT[kind] if digest_value(pickle.loads(pickle.dumps(v))) != digest_value(v)] == []


EQUAL = {
    "concatenated": (column(["a", "b"]), pd.concat([column(["a"]), column(["b"])], ignore_index=True)),
    "sliced": (column(["b", None]), column(["a", "b", None])[1:].reset_index(drop=True)),
    "filtered": (column([1, 2]), column([1, 2, 3]).query("a < 3")),
    "column_by_column": (pd.DataFrame({"a": [1], "b": [2]}), column([1]).assign(b=2)),
    "masked": (column([1, None], "Int64"), column([1, 5], "Int64").where(lambda frame: frame < 2)),
    "missing": (column([np.nan]), column([np.inf]) - np.inf),
    "strided": (np.array([0, 2]), np.arange(4)[::2]),
    "fortran": (np.tri(2), np.asfortranarray(np.tri(2))),
    "chunked": (pl.Series(["a", "b"]), pl.concat([pl.Series(["a"]), pl.Series(["b"])], rechunk=False)),
    "set": ({0, 8}, {8, 0}),
}


@pytest.mark.parametrize("name", EQUAL)
def test_equal_values_by_two_routes_have_one_digest(name):
    assert digest_value(EQUAL[name][0]) == digest_value(EQUAL[name][1])


def test_one_list_held_twice_is_not_two_equal_lists():
    shared = []
    assert digest_value([shared, shared]) != digest_value([[], []])


@pytest.mark.parametrize("value", [threading.Lock(), (n for n in ()), pl.LazyFrame({"a": [1]})], ids=type)
def test_what_has_no_content_has_no_digest(value):
    with pytest.raises(Opaque):
        digest_value({"inside": [value]})


def nested(rng, depth=0):
    kind = rng.choice([list, tuple, dict, None] if depth < 3 else [None])
    if kind is None:
        return rng.choice([None, True, 1, 1.0, -0.0, "1", b"1"])
    items = [nested(rng, depth + 1) for _ in range(rng.randrange(3))]
    return dict(enumerate(items)) if kind is dict else kind(items)


@pytest.mark.parametrize("seed", range(5))
def test_a_long_table_of_plain_data_counts_by_every_item_and_by_what_it_shares(seed):
    rng = random.Random(seed)
    rows = [{"id": n, "tags": [n], "rest": nested(rng)} for n in range(2500)]
    one, other = rng.sample(range(len(rows)), 2)
    rows[other]["tags"] = [one]

    def changed(change):
        table = copy.deepcopy(rows)
        return digest_value([table, change(table) or [one]])

    changes = [
        lambda table: None,
        lambda table: table[one]["tags"].append(0),
        lambda table: table[one].update(tags=(one,)),
        lambda table: table[one].update(id=float(one)),
        lambda table: table[one].update(id=table[one].pop("id")),
        lambda table: table[one].update(tags=table[other]["tags"]),
        lambda table: table[one].update(rest=table),
        lambda table: table[one].update(rest={1}),
        lambda table: table[one]["tags"],
        lambda table: table[other]["tags"],
    ]
    digests = list(map(changed, changes))
    assert len(set(digests)) == len(changes)
    assert list(map(changed, changes)) == digests
    assert digest_value([pickle.loads(pickle.dumps(rows)), [one]]) == digests[0]

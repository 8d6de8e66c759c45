"""Each kind of dataset, in a pipeline."""

import json
import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from pipeline_magic import DataCatalog
from pipeline_magic.errors import DefinitionError
from tests.catalog.stories import data_story, parts, text  # noqa: F401
from tests.commands import call, refusal

OWN = """
from pathlib import Path, PurePosixPath
from pipeline_magic.io import AbstractDataSet, AbstractVersionedDataset

class Plain(AbstractDataSet):
    def __init__(self, filepath): self._filepath = Path(filepath)
    def _load(self): return self._filepath.read_text()
    def _save(self, data):
        with open(self._filepath, "w") as file: file.write(data)
    def _describe(self): return {}

class Kept(AbstractVersionedDataset):
    def __init__(self, filepath, version=None): super().__init__(PurePosixPath(filepath), version)
    def load(self): return Path(self._get_load_path()).read_text()
    def save(self, data): Path(self._get_save_path()).write_text(data)
"""
FRAME, POLARS = "pd.DataFrame({'n': [n]})", "pl.DataFrame({'n': [n]})"
BARS = {"type": "bar", "fig": {"y": "n"}}
# The entry, its file, what a node returns, and how its consumer finds `n` in `x` again.
KINDS = [
    ({"type": "CSVLocalDataSet"}, "x.csv", FRAME, "x.n[0]"),
    ({"type": "PickleLocalDataSet", "versioned": True}, "x.pickle", FRAME, "x.n[0]"),
    ({"type": "pandas.ExcelDataSet", "Load_args": {"engine": "openpyxl"}}, "x.xlsx", FRAME, "x.n[0]"),
    ({"type": "pandas.JSONDataSet", "save_args": {"orient": "records"}}, "x.json", FRAME, "x.n[0]"),
    ({"type": "polars.CSVDataset"}, "x.csv", POLARS, "x['n'][0]"),
    ({"type": "polars.EagerPolarsDataset", "file_format": "ipc"}, "x.ipc", POLARS, "x['n'][0]"),
    ({"type": "polars.LazyPolarsDataset", "file_format": "parquet"}, "x.pq", POLARS, "x.collect()['n'][0]"),
    ({"type": "plotly.JSONDataset"}, "x.json", "go.Figure(go.Bar(y=[n]))", "x.data[0].y[0]"),
    ({"type": "plotly.PlotlyDataset", "plotly_args": BARS}, "x.json", FRAME, "_first(x.data[0].y)"),
    ({"type": "matplotlib.MatplotlibWriter"}, "x.png", "Figure((n, 1), 10)", "x[19] / 10"),
    ({"type": "matplotlib.MatplotlibDataset"}, "x", "[Figure((n, 1), 10)]", "x['0.png'][19] / 10"),
    ({"type": "pandas.FeatherDataset"}, "x.feather", FRAME, "x.n[0]"),
    ({"type": "pandas.FeatherDataSet", "versioned": True}, "x.feather", FRAME, "x.n[0]"),
    ({"type": "shop.kinds.Plain"}, "x.txt", "str(n)", "x"),
    ({"type": "shop.kinds.Kept", "versioned": True}, "x.txt", "str(n)", "x"),
]


@pytest.mark.parametrize(("entry", "file", "made", "found"), KINDS, ids=[each[0]["type"] for each in KINDS])
def test_a_kind_is_reused_until_its_source_changes_and_survives_a_failed_save(
    story, entry, file, made, found
):
    story.write("src/shop/kinds.py", OWN)
    story.catalog(source=text("n.txt"), made_out={**entry, "filepath": f"data/{file}"})
    story.nodes(f"""
        import base64
        import pandas as pd, polars as pl, plotly.graph_objects as go
        from matplotlib.figure import Figure
        def _first(values): return base64.b64decode(values["bdata"])[0] if "bdata" in values else values[0]
        def made(source):
            n = int(source)
            return {made} if n else lambda: 0
        def found(made_out):
            x = made_out
            return int({found})
    """)
    story.write("n.txt", "1")
    story.settle()
    story.write("n.txt", "01")
    assert story.ran() == ["made"]
    story.write("n.txt", "2")
    assert (story.ran(), story.value("found")) == (["found", "made"], 2)

    story.write("n.txt", "0")
    before = story.files()
    story.go(expect=1)
    assert (story.files(), story.replaced()) == (before, [])
    dataset = story.session.catalog["made_out"]
    assert pickle.loads(pickle.dumps(dataset)).exists()


@pytest.mark.parametrize(
    ("kind", "file", "made"),
    [
        ("matplotlib.MatplotlibDataset", "x.svg", "Figure().subplots()"),
        ("matplotlib.MatplotlibDataset", "x.pdf", "Figure().subplots()"),
        ("plotly.HTMLDataset", "x.html", "go.Figure()"),
    ],
)
def test_an_equal_figure_gives_equal_bytes(story, kind, file, made):
    story.catalog(made_out={"type": kind, "filepath": file})
    story.nodes(f"""
        import plotly.graph_objects as go
        from matplotlib.figure import Figure
        def made(): return {made}
    """)
    story.go()
    first = (story / file).read_bytes()
    story.go(force=True)
    assert hash((story / file).read_bytes()) == hash(first)
    assert b"CreationDate" not in first


def test_editing_ones_own_dataset_class_reruns_its_readers(story):
    story.write("src/shop/kinds.py", OWN)
    story.catalog(source={"type": "shop.kinds.Plain", "filepath": "n.txt"})
    story.nodes("def echo(source): return source\ndef aside(): return 1")
    story.write("n.txt", "a")
    story.settle()
    story.edit("src/shop/kinds.py", "_filepath.read_text()", "_filepath.read_text().upper()")
    assert (story.ran(), story.value("echo")) == (["echo"], "A\n")


def test_the_most_specific_pattern_wins_and_catalog_list_shows_what_it_matched(story):
    story.catalog(
        **{"{name}_out": text("out/{name}.txt"), "{any}": text("in/{any}.txt"), "bad": {"type": "X"}}
    )
    story.nodes("def echo(raw): return raw")
    story.write("in/raw.txt", "a")
    story.settle()
    story.write("in/raw.txt", "b")
    assert (story.ran(), story.read("out/echo.txt")) == (["echo"], "b\n")

    rows = json.loads(call(story, "catalog", "list", "--json").out)["datasets"]
    assert [tuple(row.values()) for row in rows] == [
        ("bad", "faulty entry", "", ""),
        ("raw", "text.TextDataset", "in/raw.txt", ""),
        ("echo_out", "text.TextDataset", "out/echo.txt", "echo"),
        ("{name}_out", "text.TextDataset", "", ""),
        ("{any}", "text.TextDataset", "", ""),
    ]
    assert "out/echo.txt" in call(story, "catalog", "list").text


def test_patterns_resolve_as_in_kedro():
    from kedro.io import DataCatalog as Kedros

    patterns = ["{a}_csv", "{a}.{b}_csv", "raw_{a}", "{a}@pandas", "{a}"]
    config = {pattern: text(f"/{n}/{{a}}.txt") for n, pattern in enumerate(patterns)}
    ours, theirs = DataCatalog.from_config(config), Kedros.from_config(config)
    for name in ("x_csv", "n.m.x_csv", "raw_x_csv", "RAW_x", "x@pandas", "other"):
        assert ours[name].location() == str(theirs.get(name)._filepath)


def test_sixteen_threads_get_one_dataset_for_a_matched_name(tmp_path):
    catalog = DataCatalog.from_config({"{name}_txt": text("{name}.txt")}, root=tmp_path)
    (tmp_path / "a.txt").write_text("a")
    with ThreadPoolExecutor(16) as pool:
        found = pool.map(lambda _: (id(catalog["a_txt"]), catalog.load("a_txt")), range(16))
        assert set(found) == {(id(catalog["a_txt"]), "a")}


@pytest.mark.parametrize(
    ("absent", "entry", "command"),
    [
        ("sqlalchemy", {"type": "SQLQueryDataset", "sql": "x", "credentials": "db"}, "'pipeline-magic[sql]'"),
        ("psycopg2", {"type": "SQLQueryDataset", "sql": "x", "credentials": "db"}, "psycopg2-binary"),
        ("polars", {"type": "polars.CSVDataset", "filepath": "x"}, "polars"),
        ("polars", parts("x", dataset="polars.CSVDataset"), "polars"),
        ("gcsfs", text("gcs://bucket/x"), "gcsfs"),
        ("kedro_datasets", {"type": "pandas.FeatherDataset", "filepath": "x"}, "'pipeline-magic[kedro]'"),
        ("networkx", {"type": "networkx.GMLDataset", "filepath": "x"}, "networkx"),
    ],
)
def test_a_missing_package_is_named_with_its_install_command(story, monkeypatch, absent, entry, command):
    story.credentials(db={"con": "postgresql+psycopg2://127.0.0.1/shop"})
    story.catalog(far=entry)
    story.nodes("def fine(): return 1\ndef needy(far): return far")
    monkeypatch.setitem(sys.modules, absent, None)

    assert f"`pip install {command}`" in refusal(story, "run")
    assert story.ran(nodes="fine") == ["fine"]


def test_a_password_in_a_url_reaches_no_list_or_error_of_a_faulty_entry(story):
    url = "http://me:hunter2@127.0.0.1/x?token=hunter2"
    story.catalog(
        ours=text(url),
        theirs={"type": "pandas.FeatherDataset", "filepath": url},
        versioned={"type": "pandas.FeatherDataset", "filepath": url, "versioned": True},
        inline=text("x", credentials=url),
        folder=parts(url),
    )
    catalog = story.session.catalog
    shown = [call(story, "catalog", "list", "--json").text, *(repr(catalog[n]) for n in ("ours", "theirs"))]
    for name in ("versioned", "inline"):
        with pytest.raises(DefinitionError) as error:
            catalog[name]
        shown.append(str(error.value))
    assert "hunter2" not in "".join(shown)

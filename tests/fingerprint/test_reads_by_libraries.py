"""What libraries read for a node, from native code too, and what they read only for themselves."""

import numpy as np
import pandas as pd
import pytest
import scipy.io
from PIL import Image

from tests.engine import stories
from tests.harness import LOAD

story = stories.both_ways

IMPORTS = """
import functools, multiprocessing, os, joblib, numpy as np, pandas as pd, polars as pl, scipy.io
import pyarrow as pa, pyarrow.csv, pyarrow.dataset as ds, pyarrow.parquet as pq
from PIL import Image
from pandas import read_parquet
from polars import scan_csv
READERS = {"pandas": pd.read_parquet, "polars": pl.read_parquet, "arrow": pq.read_table, "csv": pl.read_csv}
def _at(suffix):
    return os.path.join("data", "n." + suffix)
@functools.cache
def _cached():
    return pd.read_csv(_at("csv")).n[0]
def bystander():
    return 0
"""
READERS = {
    "csv": "pd.read_csv(_at('csv'), decimal='.').n[0]",
    "parquet": "pd.read_parquet(_at('parquet')).n[0]",
    "imported": "read_parquet(path=_at('parquet')).n[0]",
    "folder": "pd.read_parquet(_at('parts')).n[0]",
    "feather": "pd.read_feather(_at('feather')).n[0]",
    "arrow": "pq.read_table(_at('parquet'))['n'][0].as_py()",
    "arrow_file": "pq.ParquetFile(_at('parquet')).read()['n'][0].as_py()",
    "arrow_csv": "pyarrow.csv.read_csv(_at('csv'))['n'][0].as_py()",
    "arrow_set": "ds.dataset(_at('parts')).to_table()['n'][0].as_py()",
    "arrow_map": "pa.ipc.open_file(pa.memory_map(_at('feather'))).read_all()['n'][0].as_py()",
    "polars": "pl.read_parquet(_at('parquet'))['n'][0]",
    "polars_lazy": "scan_csv(_at('c*')).collect()['n'][0]",
    "polars_sql": "pl.SQLContext().execute('select n from read_csv(%r)' % _at('csv')).collect()['n'][0]",
    "by_name": "getattr(pl, 'read_' + 'ipc')(_at('feather'))['n'][0]",
    "table_pandas": "READERS['pandas'](_at('parquet')).n[0]",
    "table_polars": "READERS['polars'](_at('parquet'))['n'][0]",
    "table_csv": "READERS['csv'](_at('csv'))['n'][0]",
    "table_arrow": "READERS['arrow'](_at('parquet'))['n'][0].as_py()",
    "mapped": "np.load(_at('npy'), mmap_mode='r')[0]",
    "raw": "np.fromfile(_at('bin'), 'int64')[0]",
    "text": "np.loadtxt(_at('csv'), skiprows=1)",
    "matrix": "scipy.io.mmread(_at('mtx'))[0, 0]",
    "image": "Image.open(_at('png')).getpixel((0, 0))",
    "pooled": "multiprocessing.get_context('spawn').Pool(1).map(pl.read_csv, [_at('csv')])[0]['n'][0]",
}


def fill(project, n):
    frame, data = pd.DataFrame({"n": [n]}), project / "data"
    (data / "n.parts").mkdir(parents=True, exist_ok=True)
    frame.to_csv(data / "n.csv", index=False)
    frame.to_parquet(data / "n.parquet")
    frame.to_parquet(data / "n.parts/0.parquet")
    frame.to_feather(data / "n.feather")
    np.save(data / "n.npy", [n])
    np.array([n], "int64").tofile(data / "n.bin")
    scipy.io.mmwrite(data / "n.mtx", np.array([[n]]))
    Image.new("L", (1, 1), n).save(data / "n.png")


def test_native_readers_are_seen_with_computed_paths(story):
    fill(story, 1)
    story.nodes(IMPORTS + "".join(f"def {name}(): return int({call})\n" for name, call in READERS.items()))
    story.settle()
    fill(story, 2)
    why = story.why()
    assert why.keys() == READERS.keys()
    assert why["parquet"] == why["polars"] == why["arrow"] == "data/n.parquet changed"
    assert {story.value(name) for name in READERS} == {2}


def test_a_library_first_imported_inside_a_node_is_seen(story):
    fill(story, 1)
    story.nodes("""
    def read():
        import pandas
        return int(getattr(pandas, "read_" + "parquet")("data/n." + "parquet").n[0])
    """)
    story.go()
    fill(story, 2)
    assert story.why() == {"read": "data/n.parquet changed"}
    assert story.value("read") == 2


def test_a_file_that_changes_after_a_native_reader_read_it_is_not_taken_for_an_output(project):
    story = stories.Story(project.root)
    fill(story, 1)
    story.nodes("""
    import pyarrow.parquet as pq, pandas as pd
    def read():
        n = pq.ParquetFile("data/n.parquet").read()["n"][0].as_py()
        pd.DataFrame({"n": [n + 1]}).to_parquet("data/n.parquet")
        return n
    """)
    story.go()
    assert story.why() == {"read": "data/n.parquet changed"}
    assert story.value("read") == 2


def test_joblibs_warm_workers_hide_neither_files_nor_variables(story, monkeypatch):
    story.nodes("""
    import functools, os, pathlib, joblib
    @functools.cache
    def _cached():
        return pathlib.Path("a.txt").read_text().strip()
    def _task():
        return _cached()
    def _variable():
        return os.getenv("SHOP_A")
    def read():
        return joblib.Parallel(2)([joblib.delayed(_task)()])
    def variable():
        return joblib.Parallel(2)([joblib.delayed(_variable)()])
    """)
    story.write("a.txt", "old")
    story.settle()
    story.write("a.txt", "new")
    assert story.why() == {"read": "a.txt changed"}
    monkeypatch.setenv("SHOP_A", "set")
    assert story.why() == {"variable": "environment variable SHOP_A changed"}
    assert (story.value("read"), story.value("variable")) == (["new"], ["set"])


def test_files_written_natively_are_outputs(story):
    writers = {
        "a": "pl.DataFrame({'n': [1]}).write_csv('a.out')",
        "b": "pd.DataFrame({'n': [1]}).to_parquet('b.out')",
        "c": "pq.write_table(pa.table({'n': [1]}), 'c.out')",
        "d": "pl.DataFrame({'n': [1]}).write_csv('d.tmp'); os.replace('d.tmp', 'd.out')",
    }
    imports = "import os, pandas as pd, polars as pl, pyarrow as pa, pyarrow.parquet as pq\n"
    story.nodes(imports + "".join(f"def {name}(): {call}; return 1\n" for name, call in writers.items()))
    story.settle()
    for name in writers:
        story.write(f"{name}.out", name)
    assert story.why() == {name: f"{name}.out, which it wrote, was changed or removed" for name in writers}
    assert story.replaced() == list(writers)


def test_results_survive_export_though_a_module_imports_its_readers_under_watch(project, start_kernel):
    fill(project, 1)
    cells = (
        LOAD,
        "from os import getcwd, stat\nfrom pandas import read_feather\nfrom polars import read_csv",
        """
        %%node -> n
        def read():
            return read_csv("data/n.csv"), read_feather("data/n.feather"), stat("data/n.csv")[6], getcwd()
        """,
    )
    project.notebook("prep.ipynb", *cells)
    kernel = start_kernel(project.root, "prep.ipynb")
    kernel.run_all(*cells)
    assert kernel.value("context.run().ran") == ["read"]
    project.cli("convert", "prep.ipynb")
    assert project.run().reused == ["read"]


NATIVE_LIBRARY = """
import ctypes, os
def _open(path, flags):
    return ctypes.CDLL(None).open(path.encode(), flags, 0o644)
class Result(str):
    def export(self, path):
        with open(_open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), "w") as file:
            file.write(self)
def _exported_under_another_name(query):
    with open(_open(query.split("'")[1], os.O_RDONLY)) as file:
        return Result(file.read().strip())
sql = _exported_under_another_name
"""


def test_an_unknown_native_library_is_watched_by_its_names_and_arguments(project):
    story = stories.Story(project.root, one_process=False)
    story.write("site-packages/engine.py", NATIVE_LIBRARY)
    story.nodes("""
    import engine
    def query():
        engine.sql("select * from '%s.%s'" % ("a", "txt")).export("out.txt")
        return 1
    """)

    def reasons():
        return story.run(env={"PYTHONPATH": str(story / "site-packages")}).nodes["query"]["reasons"]

    story.write("a.txt", "old")
    assert (reasons(), reasons()) == (["it has not run yet"], [])
    story.write("a.txt", "new")
    assert reasons() == ["a.txt changed"]
    story.write("out.txt", "mine")
    assert reasons() == ["out.txt, which it wrote, was changed or removed"]
    assert (story.read("out.txt"), story.replaced()) == ("new", ["mine"])


def test_data_in_a_cache_folder_counts_when_the_node_names_it(project, tmp_path):
    story = stories.Story(project.root, one_process=False)
    cache, env = tmp_path / "cache", {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    cache.mkdir()
    story.nodes(f"import numpy\ndef read(): return int(numpy.loadtxt({str(cache / 'n.txt')!r}))")
    for n in (1, 2):
        (cache / "n.txt").write_text(str(n))
        assert story.run(env=env).ran == ["read"]
        assert story.value("read") == n


ORDINARY = """
import logging, tempfile, warnings
import matplotlib.pyplot as plt, numpy as np, pandas as pd, seaborn as sns
from sklearn.datasets import load_iris
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score
def frame():
    logging.getLogger(__name__).info("loading")
    warnings.warn("careful")
    return load_iris(as_frame=True).frame.assign(at=pd.Timestamp("2020-01-01", tz="Europe/Paris"))
def table(frame_out):
    frame_out.drop(columns="at").to_excel("table.xlsx")
    frame_out.to_csv("table.csv", decimal=".")
    with tempfile.TemporaryDirectory() as folder:
        frame_out.to_parquet(f"{folder}/a.parquet")
        return pd.read_parquet(f"{folder}/a.parquet").groupby("target").size()
def scores(frame_out):
    model = RandomForestClassifier(3, n_jobs=-1, random_state=0)
    return cross_val_score(model, frame_out.iloc[:, :4], frame_out.target, cv=2, n_jobs=2)
def chart(frame_out):
    sns.histplot(frame_out.target)
    plt.title("$x^2$")
    plt.savefig("chart.png")
    plt.savefig("chart.pdf")
    return plt.gcf()
"""


@pytest.mark.filterwarnings("ignore:careful")
def test_ordinary_nodes_are_reused_even_with_an_empty_font_cache(story, tmp_path, monkeypatch):
    if not story.one_process:
        monkeypatch.setenv("MPLCONFIGDIR", str(tmp_path / "fonts"))
    story.nodes(ORDINARY)
    story.settle()
    (story / "chart.png").unlink()
    assert story.why() == {"chart": "chart.png, which it wrote, was changed or removed"}
    assert list(story.value("table")) == [50, 50, 50]

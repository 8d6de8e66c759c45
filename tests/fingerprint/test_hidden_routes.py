"""Routes by which code, files and settings reach a node without being named in it."""

import decimal
import os
import sys
import time
from importlib.util import spec_from_file_location
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from tests.engine import stories

story = stories.one_process


@pytest.fixture
def library(tmp_path, put_on_path):
    """Installs a module of this name and text, for one test."""
    folder = tmp_path / "site-packages"
    folder.mkdir()
    put_on_path(folder)
    yield lambda name, text: (folder / f"{name}.py").write_text(text)
    for file in folder.glob("*.py"):
        sys.modules.pop(file.stem, None)


def values(story, names):
    return {story.value(name) for name in names}


def test_code_loaded_at_run_time_counts_with_what_it_imports(story, library):
    library("locator", "import importlib\ndef find(name): return importlib.import_module(name)")
    story.write("helper.py", "def h(): return 1\ndef other(): return 0")
    story.write("script.py", "from helper import h\nv = h() + 0")
    story.nodes("""
    import helper, importlib.util as u, locator, runpy
    from importlib.machinery import SourceFileLoader
    def by_path(): return runpy.run_path("script.py")["v"]
    def by_module(): return runpy.run_module("script")["v"]
    def by_loader():
        exec_module = SourceFileLoader("script", "script.py").exec_module
        exec_module(module := type(u)("script"))
        return module.v
    def by_spec():
        spec = u.spec_from_file_location("script", "script.py")
        spec.loader.exec_module(module := u.module_from_spec(spec))
        return module.v
    def by_a_library(): return locator.find("helper").h()
    """)
    scripted = {"by_path", "by_module", "by_loader", "by_spec"}
    story.settle()
    story.edit("helper.py", "return 0", "return 9")
    assert story.why().keys() == {"by_a_library"}
    story.edit("helper.py", "return 1", "return 2")
    assert story.why().keys() == scripted | {"by_a_library"}
    assert values(story, scripted | {"by_a_library"}) == {2}
    before = os.stat(story / "script.py")
    story.edit("script.py", "+ 0", "+ 1")
    os.utime(story / "script.py", ns=(before.st_atime_ns, before.st_mtime_ns))
    assert story.why() == dict.fromkeys(scripted, "script.py changed")
    assert values(story, scripted) == {3}


def test_code_loaded_at_run_time_that_asks_the_date_always_runs(story):
    story.write("helper.py", "import datetime\ndef h(): return datetime.date.today()")
    story.nodes("""
    import importlib, runpy
    def by_name(): return importlib.import_module("helper").h()
    def by_path(): return runpy.run_path("helper.py")["h"]()
    """)
    story.go()
    assert story.why() == dict.fromkeys(["by_name", "by_path"], "it asks for the date or time")


def test_every_edit_to_an_editable_package_with_its_own_finder_counts(story, tmp_path, monkeypatch):
    file = tmp_path / "elsewhere.py"

    def find_spec(name, path=None, target=None):
        return spec_from_file_location(name, file) if name == "editable" else None

    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path, SimpleNamespace(find_spec=find_spec)])
    story.nodes("import editable\ndef use(): return editable.h()")
    for n in range(4):
        file.write_text(f"def h(): return {n}")
        assert (list(story.why()), story.value("use")) == (["use"], n)


def test_a_packages_init_may_be_edited_above_a_folder_that_has_none(story):
    story.nodes("import shop\ndef use(): return shop.K")
    for n in (1, 2):
        story.write("src/shop/__init__.py", f"K = {n}")
        assert (list(story.why()), story.value("use")) == (["use"], n)


def test_variables_count_as_bytes_and_through_settings_but_not_for_finding_proxies(story, monkeypatch):
    monkeypatch.setenv("SHOP_A", "old")
    story.nodes("""
    import os, urllib.request
    from omegaconf import OmegaConf
    def as_bytes(): return os.environb[b"SHOP_A"].decode()
    def configured(): return OmegaConf.create({"a": "${oc.env:SHOP_A}"}).a
    def proxies(): return type(urllib.request.getproxies_environment())
    """)
    story.settle()
    monkeypatch.setenv("SHOP_A", "new")
    assert story.why() == dict.fromkeys(["as_bytes", "configured"], "environment variable SHOP_A changed")
    assert values(story, ["as_bytes", "configured"]) == {"new"}


def test_the_local_time_zone_counts_for_code_that_uses_it(story):
    story.nodes("import time\ndef hour(): return time.localtime(0).tm_hour\ndef bystander(): return 0")
    try:
        with pytest.MonkeyPatch.context() as patch:
            for zone, ran, hour in [("AAA0", {"hour", "bystander"}, 0), ("BBB-9", {"hour"}, 9)]:
                patch.setenv("TZ", zone)
                time.tzset()
                assert (story.why().keys(), story.value("hour")) == (ran, hour)
    finally:
        time.tzset()


def test_what_an_object_loads_on_first_use_hides_no_file(story):
    story.write("a.txt", "old")
    story.nodes("""
    import functools, pathlib, shutil, threading
    def _text(name="a.txt"): return pathlib.Path(name).read_text().strip()
    class Source:
        _shared = None
        def __init__(self): self._lazy, self._known = None, {}
        @functools.cached_property
        def cached(self): return _text()
        @property
        def lazy(self):
            if self._lazy is None: self._lazy = _text()
            return self._lazy
        def keyed(self, name):
            if name not in self._known: self._known[name] = _text(name)
            return self._known[name]
        def asked(self):
            if not hasattr(self, "_asked"): self._asked = _text()
            return self._asked
        @classmethod
        def shared(cls):
            if cls._shared is None: cls._shared = _text()
            return cls._shared
    source = Source()
    def cached(): return source.cached
    def lazy(): return source.lazy
    def keyed(): return source.keyed("a.txt")
    def asked(): return source.asked()
    def shared(): return Source.shared()
    def threaded():
        thread = threading.Thread(target=shutil.copy, args=("a.txt", "b.txt"))
        thread.start(), thread.join()
        return _text("b.txt")
    """)
    names = ["cached", "lazy", "keyed", "asked", "shared", "threaded"]
    story.settle()
    story.write("a.txt", "new")
    assert story.why() == dict.fromkeys(names, "a.txt changed")
    assert values(story, names) == {"new"}


def test_no_cache_of_a_module_hides_a_file(story):
    story.write("a.txt", "old")
    story.write(
        "helper.py", "import functools, pathlib\nread = functools.cache(pathlib.Path('a.txt').read_text)"
    )
    story.nodes("""
    import functools, importlib, pathlib
    TEXT, _known, _read = None, {}, functools.cache(pathlib.Path.read_text)
    def once():
        global TEXT
        if TEXT is None: TEXT = pathlib.Path("a.txt").read_text()
        return TEXT
    def tried():
        try: text = _known["a"]
        except KeyError: text = _known["a"] = pathlib.Path("a.txt").read_text()
        return text
    def wrapped(): return _read(pathlib.Path("a.txt"))
    def by_name(): return importlib.import_module("helper").read()
    """)
    names = ["once", "tried", "wrapped", "by_name"]
    story.settle()
    story.write("a.txt", "new")
    assert story.why() == dict.fromkeys(names, "a.txt changed")
    assert values(story, names) == {"new\n"}


NATIVE = """
import ctypes, os
class Model:
    def restore(self, path):
        with open(ctypes.CDLL(None).open(os.fsencode(path), os.O_RDONLY)) as file:
            return file.read().strip()
"""


def test_a_path_joined_from_constants_counts_though_a_native_method_opens_it(story, library):
    library("native", NATIVE)
    story.write("data/raw/a.bin", "old")
    story.nodes("""
    import native, pathlib
    DATA = pathlib.Path("data")
    def read(): return native.Model().restore(DATA / "raw" / "a.bin")
    """)
    story.settle()
    story.write("data/raw/a.bin", "new")
    assert (story.why(), story.value("read")) == ({"read": "data/raw/a.bin changed"}, "new")


def test_a_shapefiles_table_counts(story, library):
    library("shapes", NATIVE + "def read_file(path): return Model().restore(path[:-3] + 'dbf')")
    story.write("a.shp", "")
    story.nodes("import shapes\ndef read(): return shapes.read_file('a.shp')")
    story.write("a.dbf", "old")
    story.settle()
    story.write("a.dbf", "new")
    assert (story.why(), story.value("read")) == ({"read": "a.dbf changed"}, "new")


def test_a_rust_class_that_says_it_is_built_in_is_known_as_its_librarys(story):
    story.nodes("""
    import os
    from python_calamine import CalamineWorkbook
    def read(): return CalamineWorkbook.from_path(os.path.join("data", "a.xlsx")).sheet_names
    """)
    (story / "data").mkdir()
    for name in ("old", "new"):
        pd.DataFrame().to_excel(story / "data/a.xlsx", sheet_name=name)
        assert (list(story.why()), story.value("read")) == (["read"], [name])


def test_watching_leaves_alone_a_library_that_edits_its_locals_as_plotly_express_does(story, library):
    library(
        "express",
        "import os\ndef bar(a=0): return fill(locals())\n"
        "def fill(given): given['a'] = 1; os.path.exists('b'); return given['a']",
    )
    story.nodes("import express\ndef chart(): return express.bar()")
    story.go()
    assert story.value("chart") == 1


def test_what_an_object_learns_from_an_argument_is_kept_for_the_next_node(story):
    story.nodes("""
    class Scaler:
        _first = None
        def scale(self, x):
            if self._first is None: self._first = x
            return x / self._first
    scaler = Scaler()
    def train(): return scaler.scale(2)
    def test(train_out): return scaler.scale(6)
    """)
    story.go()
    assert story.value("test") == 3


def test_a_file_that_becomes_a_folder_counts(story):
    file = story.write("data/a", "")
    story.nodes("""
    import glob, os
    def walked(): return len(next(os.walk("data"))[1])
    def globbed(): return len(glob.glob("data/*/"))
    """)
    story.settle()
    file.unlink()
    file.mkdir()
    assert story.why().keys() == {"walked", "globbed"}
    assert values(story, ["walked", "globbed"]) == {1}


DUCKDB = """
import sys
def sql(query):
    frame = sys._getframe(1)
    return {**frame.f_globals, **frame.f_locals}[query.split()[-1]]
"""


def test_a_query_finds_its_callers_variables_and_they_count(story, library, monkeypatch):
    monkeypatch.delitem(sys.modules, "duckdb", raising=False)
    library("duckdb", DUCKDB)
    library("patsy", "def dmatrix(formula): return 0")
    story.nodes("""
    import duckdb, patsy
    table, QUERY, FORMULA = 1, "select * from table", "y ~ I(x * table)"
    def of_a_global(): return duckdb.sql(QUERY)
    def of_a_local():
        table = 7
        return duckdb.sql(QUERY)
    def modelled(): return patsy.dmatrix(FORMULA)
    def dated(): return duckdb.sql("select current_date from QUERY")
    """)
    story.go()
    story.change("= 1,", "= 2,")
    always = {"dated": "it asks for the date or time"}
    assert story.why() == always | dict.fromkeys(["of_a_global", "modelled"], "global `table` changed")
    assert (story.value("of_a_global"), story.value("of_a_local")) == (2, 7)


def test_a_librarys_options_count_wherever_they_were_set(story):
    story.nodes("""
    import decimal, numpy as np, pandas as pd
    def third(): return str(decimal.Decimal(1) / 3)
    def printed(): return str(np.array([1 / 3]))
    def framed(): return pd.get_option("compute.use_numexpr")
    def bystander(): return 0
    """)
    story.settle()
    with pd.option_context("display.max_rows", 3):
        assert story.why() == {}
    with pd.option_context("compute.use_numexpr", False), decimal.localcontext(prec=2):
        assert story.why() == {
            "framed": "a global option of pandas is new",
            "third": "a global option of decimal is new",
        }
        assert (story.value("framed"), story.value("third")) == (False, "0.33")
    with np.printoptions(precision=1):
        assert story.why().keys() == {"printed", "framed"}
        assert story.value("printed") == "[0.3]"
    assert story.why() == {}


def test_the_precision_that_a_node_sets_ends_with_it(story):
    story.nodes("""
    import decimal, numpy as np
    def first():
        decimal.getcontext().prec = 1
        np.set_printoptions(precision=1)
        return 0
    def second(first_out): return str(decimal.Decimal(1) / 8), str(np.array([0.125]))
    """)
    story.go()
    assert story.value("second") == ("0.125", "[0.125]")


@pytest.mark.parametrize(
    "setup",
    [
        "class Config:\n    def __init__(self): _fix()\ndef _fix(): random.seed(7)\nconfig = Config()",
        "random.seed(int(os.environ['SHOP_SEED']))",
    ],
)
def test_a_seed_counts_from_a_constructor_or_a_variable(story, monkeypatch, setup):
    monkeypatch.setenv("SHOP_SEED", "7")
    source = f"import os, random\n{setup}\ndef draw(): return random.random()"
    story.nodes(source)
    story.settle()
    first = story.value("draw")
    story.go(force=True)
    assert story.value("draw") == first
    monkeypatch.setenv("SHOP_SEED", "8")
    story.nodes(source.replace("(7)", "(8)"))
    assert list(story.why()) == ["draw"]
    assert story.value("draw") != first


def test_a_tag_on_a_global_frame_counts(story):
    story.nodes("import pandas as pd\nF = pd.DataFrame()\nF.name = 'old'\ndef tag(): return F.name")
    story.settle()
    story.change("old", "new")
    assert (story.why(), story.value("tag")) == ({"tag": "global `F` changed"}, "new")

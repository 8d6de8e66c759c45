"""A live kernel runs the project's modules as they are on disk now."""

import os

import pytest

from tests.harness import LOAD, Kernel, Project, Tagged

UTILS = """
    import functools

    K = 1
    SETTINGS = {'a': 1, 'steps': []}
    LIMIT = 1

    def logged(func):
        @functools.wraps(func)
        def wrapper(*args):
            return func(*args)
        return wrapper

    @logged
    def f():
        return 1

    class Base:
        def get(self):
            return 1
"""


class Live:
    def __init__(self, project, kernel):
        self.project, self.kernel = project, kernel

    def why(self):
        return self.kernel.value("{n.name: n.reasons for n in context.run() if n.state == 'ran'}")

    def load(self, *names):
        return self.kernel.value(f"[context.catalog.load(name) for name in {names!r}]")

    def edit(self, name, old, new):
        """Within one tick of the clock, as far as the timestamp shows."""
        before = os.stat(self.project / name)
        self.project.edit(name, old, new)
        os.utime(self.project / name, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.fixture(scope="module")
def live(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("live"))
    project.write("utils.py", UTILS)
    kernel = Kernel(project.root)
    kernel.run_all(
        "import utils\nfrom utils import K, Base, f",
        LOAD,
        "def near(): return utils.f()\nSTEPS = {'f': f}\nclass Child(Base): pass\nchild = Child()",
        "%%node\ndef by_module(): return near()",
        "%%node\ndef by_name(): return f()",
        "%%node\ndef by_table(): return STEPS['f']()",
        "%%node\ndef constant(): return K",
        "%%node\ndef inherited(): return child.get()",
        "%%node\ndef neighbour(): return 0",
        "utils.SETTINGS['a'] = 5\nutils.SETTINGS['steps'].append(6)\nutils.LIMIT = 7",
        "%%node\ndef settings(): return [*utils.SETTINGS.values(), utils.LIMIT]",
    )
    yield Live(project, kernel)
    kernel.stop()


@pytest.fixture
def settled(live):
    live.project.write("utils.py", UTILS)
    live.why()
    return live


def test_an_edited_helper_runs_however_the_notebook_holds_it(settled):
    for number in (2, 3):
        settled.edit("utils.py", f"f():\n    return {number - 1}", f"f():\n    return {number}")
        changed = ["helper `f` changed"]
        assert settled.why() == {
            "by_module": changed,
            "by_name": changed,
            "by_table": ["global `STEPS` changed"],
        }
        assert settled.load("by_module", "by_name", "by_table") == [number] * 3


def test_an_imported_constant_follows_its_module(settled):
    settled.edit("utils.py", "K = 1", "K = 2")
    assert (settled.why(), settled.load("constant")) == ({"constant": ["global `K` changed"]}, [2])


def test_an_instance_follows_its_base_class(settled):
    settled.edit("utils.py", "        return 1", "        return 2")
    assert (settled.why(), settled.load("inherited")) == ({"inherited": ["global `child` changed"]}, [2])


def test_a_comment_in_a_module_runs_nothing(settled):
    settled.edit("utils.py", "K = 1", "# why\nK = 1")
    assert settled.why() == {}


def test_what_the_notebook_set_in_a_module_outlives_its_reload(settled):
    settled.edit("utils.py", "'steps': []", "'steps': [0]")
    assert (list(settled.why()), settled.load("settings")) == (["settings"], [[5, [0, 6], 7]])


def test_a_broken_module_stops_the_run_until_it_is_mended(settled):
    settled.edit("utils.py", "K = 1", "K = oops")
    assert "oops" in settled.kernel.run("context.run()", fails=True).text
    settled.edit("utils.py", "oops", "5")
    assert (list(settled.why()), settled.load("constant")) == (["constant"], [5])


def test_an_untagged_seed_reruns_only_the_nodes_that_draw(project, start_kernel):
    live = Live(project, start_kernel(project.root))
    nodes = "%%node\ndef draw(): return random.random()", "%%node\ndef fixed(): return 1"
    live.kernel.run_all(LOAD, "import random", "random.seed(1)", *nodes)
    live.why()
    first = live.load("draw")
    live.kernel.run("random.random(); context.run(force=True)")
    assert live.load("draw") == first
    live.kernel.run("random.seed(2)", id="c3")
    assert live.why() == {"draw": ["setup `random.seed` changed"]}
    assert live.load("draw") != first


def test_a_class_that_is_defined_again_in_a_cell_is_its_consumers_code(project, start_kernel):
    live = Live(project, start_kernel(project.root))
    model = "class Model:\n    def score(self): return 1"
    live.kernel.run_all(
        LOAD, model, "%%node -> m\ndef fit(): return Model()", "%%node\ndef use(m): return m.score()"
    )
    live.why()
    live.kernel.run(model.replace("1", "2"), id="c2")
    assert live.why() == {name: ["class `Model` changed"] for name in ("fit", "use")}
    assert live.load("use") == [2]


ORDINARY = [
    LOAD,
    """
    import enum, functools, logging, time, typing
    from dataclasses import dataclass, field
    import matplotlib.pyplot as plt
    import numpy as np
    import pandas as pd
    import seaborn as sns
    from sklearn.base import BaseEstimator, TransformerMixin
    from sklearn.linear_model import LinearRegression
    from sklearn.pipeline import make_pipeline
    from shop.utils import half
    """,
    Tagged("sns.set_theme()\nnp.random.seed(3)"),
    """
    log = logging.getLogger(__name__)
    T = typing.TypeVar("T")
    Pair = typing.NamedTuple("Pair", [("low", int), ("high", int)])

    class Kind(enum.Enum):
        SMALL = Pair(0, 9)

    @dataclass
    class Config(typing.Generic[T]):
        kind: Kind = Kind.SMALL
        columns: list[str] = field(default_factory=lambda: ["x"])
        other: typing.Optional["Config"] = None

    class Halve(TransformerMixin, BaseEstimator):
        def fit(self, X, y=None): return self
        def transform(self, X): return half(X)

    def timed(func):
        @functools.wraps(func)
        def wrapper(*args, **kwargs):
            start = time.perf_counter()
            result = func(*args, **kwargs)
            log.info("took %s", time.perf_counter() - start)
            return result
        return wrapper

    CONFIG = Config()
    """,
    """
    %%node
    @timed
    def table():
        return pd.DataFrame({"x": np.random.rand(CONFIG.kind.value.high)}).assign(y=lambda t: t.x * 2)
    """,
    """
    %%node table -> model
    def fit(table):
        return make_pipeline(Halve(), LinearRegression()).fit(table[CONFIG.columns], table.y)
    """,
    "%%node -> slope\nslope = round(model[-1].coef_[0])\ndisplay(slope)",
    """
    %%node
    def chart(table):
        figure, axes = plt.subplots()
        sns.scatterplot(table, x="x", y="y", ax=axes)
        return figure
    """,
]


def test_ordinary_nodes_are_reused_when_cells_run_again_and_after_export(project, start_kernel):
    project.write("src/shop/utils.py", "def half(x): return x / 2")
    project.notebook("notebooks/fit.ipynb", *ORDINARY)
    live = Live(project, start_kernel(project / "notebooks", "fit.ipynb"))
    live.kernel.run_all(*ORDINARY)
    live.why()
    assert live.load("slope") == [4]
    assert live.why() == {}
    live.kernel.run_all(*ORDINARY)
    assert live.why() == {}
    project.cli("convert", "--all")
    assert {name: node["reasons"] for name, node in project.run().nodes.items()} == {
        name: [] for name in ("table", "fit", "slope", "chart")
    }
    live.edit("src/shop/utils.py", "x / 2", "x / 4")
    assert (list(live.why()), live.load("slope")) == (["fit", "slope"], [8])


@pytest.mark.parametrize("first", [{}, {"__init__.py": "RATE = 1"}], ids=["added", "edited"])
def test_a_packages_init_counts_and_its_modules_stay_in_it(project, start_kernel, first):
    for name, text in {"part.py": "def f(): return 10", **first}.items():
        project.write(f"tools/{name}", text)
    live = Live(project, start_kernel(project.root))
    node = "%%node\ndef total(): return tools.part.f() * getattr(tools, 'RATE', 1)"
    live.kernel.run_all(LOAD, "import tools.part", node)
    live.why()

    project.write("tools/__init__.py", "RATE = 2")
    assert (list(live.why()), live.load("total")) == (["total"], [20])
    (project / "tools/__init__.py").unlink()
    live.why()
    assert live.load("total") == [10]


def test_inspect_works_after_a_package_loses_its_init(project):
    """Kedro's settings call it."""
    project.write("tools/__init__.py", "")
    script = """
import inspect, os, pathlib
from pipeline_magic.project import modules
modules.activate(pathlib.Path.cwd())
import tools
inspect.getmodule(inspect.currentframe())
os.remove("tools/__init__.py")
modules.refresh()
import tools
print(tools.__file__, inspect.getmodule(compile("", "elsewhere", "exec"), "elsewhere"))
"""
    assert project.process("-c", script).out == "None None\n"

"""Inputs, cut-off, seeds and shared state: run, change one thing, see what ran."""

import shutil

import pytest

from tests.fingerprint.test_code_driver import Seen, Story, both_ways
from tests.harness import Project

pytestmark = both_ways


@pytest.fixture
def story(project, mode):
    return Story(project, mode)


def test_a_parameter_reruns_only_its_readers_and_is_named(story):
    story.write("conf/base/parameters.yml", "vat: 1\nmodel: {depth: 2, rate: 3}")
    source = "def tax(vat): return vat\ndef fit(model): return model['depth']"
    story.module("one", source, "tax, 'params:vat', 'a'", "fit, 'params:model', 'b'")
    story.run()
    story.edit("conf/base/parameters.yml", "vat: 1", "vat: '1'  # text")
    assert story.run() == Seen({"tax": ["parameter vat changed"]}, {"a": "1", "b": 2})
    story.edit("conf/base/parameters.yml", "depth: 2", "depth: 2.5")
    assert story.run() == Seen({"fit": ["parameter model.depth changed"]}, {"a": "1", "b": 2.5})


def test_a_query_in_a_parameter_reaches_the_globals_that_it_names(story):
    story.write("conf/base/parameters.yml", "rule: a < @LIMIT")
    source = (
        "import pandas as pd\nLIMIT = 1\ndef f(rule): return len(pd.DataFrame({'a': [0, 1]}).query(rule))"
    )
    story.module("one", source, "f, 'params:rule', 'out'")
    story.run()
    story.edit("src/shop/nodes/one.py", "LIMIT = 1", "LIMIT = 2")
    assert story.run() == Seen({"f": ["global `LIMIT` changed"]}, {"out": 2})


def test_a_catalog_entrys_options_are_part_of_its_input(story):
    story.write("data/t.csv", "a;b|c\n1;2|3")
    entry = "t: {type: pandas.CSVDataset, filepath: data/t.csv, load_args: {sep: ';'}}"
    story.write("conf/base/catalog.yml", entry)
    story.module("one", "def f(t): return list(t)", "f, 't', 'out'")
    assert story.run().values == {"out": ["a", "b|c"]}
    story.edit("conf/base/catalog.yml", "';'", "'|'")
    assert story.run() == Seen({"f": ["catalog entry `t` changed"]}, {"out": ["a;b", "c"]})


def test_the_same_content_by_another_route_leaves_consumers_reused(story):
    source = "def make(): return {'a': {1, 2}, 'b': 'xx'}\ndef use(d): return d['b']"
    story.module("one", source, "make, None, 'd_object'", "use, 'd_object', 'out'")
    story.run()
    story.edit("src/shop/nodes/one.py", "{'a': {1, 2}, 'b': 'xx'}", "dict(a={2, 1}, b='x' * len('ab'))")
    assert story.run() == Seen({"make": ["its code changed"]}, {"out": "xx"})
    story.edit("src/shop/nodes/one.py", "'ab'", "'abc'")
    why = {"make": ["its code changed"], "use": ["input `d_object` changed"]}
    assert story.run() == Seen(why, {"out": "xxx"})


def test_equal_frames_cut_off_and_lazy_frames_never_do(story):
    source = """
        import polars as pl
        def make():
            frame = pl.DataFrame({"a": [1, 2]})
            return frame, frame.lazy()
        def eager(frame): return frame["a"].sum()
        def lazy(plan): return plan.collect()["a"].sum()
    """
    nodes = "make, None, ['e_object', 'l_object']", "eager, 'e_object', 'e'", "lazy, 'l_object', 'l'"
    story.module("one", source, *nodes)
    story.run()
    story.edit("src/shop/nodes/one.py", "[1, 2]", "[*range(1, 3)]")
    why = {"make": ["its code changed"], "lazy": ["input `l_object` changed"]}
    assert story.run() == Seen(why, {"e": 3, "l": 3})


def test_a_stored_instance_has_todays_methods_and_they_are_its_consumers_code(story):
    story.write(
        "src/shop/model.py", "def bonus(): return 1\nclass Model:\n    def score(self): return bonus()"
    )
    source = "from shop.model import Model\ndef fit(): return [Model()]\ndef use(m): return m[0].score()"
    story.module("one", source, "fit, None, 'm_object'", "use, 'm_object', 'out'")
    story.run()
    story.edit("src/shop/model.py", "return 1", "return 2")
    assert story.run() == Seen({name: ["helper `bonus` changed"] for name in ("fit", "use")}, {"out": 2})


def test_a_returned_closure_carries_its_helpers_to_its_consumer(story):
    source = "def h(): return 1\ndef make(): return lambda: h()\ndef use(g): return g()"
    story.module("one", source, "make, None, 'g_object'", "use, 'g_object', 'out'")
    story.run()
    story.edit("src/shop/nodes/one.py", "return 1", "return 2")
    after = story.run()
    assert (list(after.why), after.values) == (["make", "use"], {"out": 2})


def test_functions_of_one_name_in_two_modules_never_mix(story):
    for name, value in [("a", 1), ("b", 2)]:
        story.module(name, f"def clean(): return {value}", f"clean, None, '{name}', name='clean_{name}'")
    story.run()
    assert story.run() == Seen({}, {"a": 1, "b": 2})


def test_two_notebooks_that_each_define_clean_never_mix(story):
    for name, value in [("a", 1), ("b", 2)]:
        story.project.notebook(f"{name}.ipynb", f"K = {value}", "%%node -> out\ndef clean(): return K")
        assert story.project.run(f"{name}.ipynb").ran == ["clean"]
    context = story.project.context()
    for name, value in [("a", 1), ("b", 2)]:
        notebooks = [story.project / f"{name}.ipynb"]
        assert context.run(notebooks=notebooks).ran == []
        assert context.compute("out", notebooks=notebooks) == value


def test_an_output_that_was_overwritten_by_hand_feeds_nothing(story):
    story.write("conf/base/catalog.yml", "n: {type: json.JSONDataset, filepath: n.json}")
    story.module("one", "def make(): return 1\ndef use(n): return n", "make, None, 'n'", "use, 'n', 'out'")
    story.run()
    story.project.context().catalog.save("n", 99)
    after = story.run()
    assert (list(after.why), after.values) == (["make"], {"n": 1, "out": 1})


def test_a_moved_project_runs_nothing(story, tmp_path, mode):
    story.write("src/shop/utils.py", "K = 1")
    story.module("one", "from shop import utils\ndef f(): return utils.K", "f, None, 'out'")
    story.run()
    moved = Story(Project(shutil.move(story.project.root, tmp_path / "moved")), mode)
    assert moved.run() == Seen({}, {"out": 1})


def test_a_node_with_no_outputs_always_runs(story):
    story.module("one", "def show(): print('hello')", "show, None, None")
    story.run()
    assert story.run().why == {"show": ["it has no outputs, so it always runs"]}


@pytest.mark.parametrize(
    ("setup", "draw"),
    [
        ("import random\nrandom.seed(7)", "random.random()"),
        ("import random\nrng = random.Random(7)", "rng.random()"),
        ("import numpy as np\ndef fix(n): np.random.seed(n)\nfix(7)", "np.random.rand()"),
        ("import numpy as np\nrng = np.random.default_rng(7)", "rng.random()"),
    ],
)
def test_a_seeded_nodes_numbers_do_not_depend_on_which_others_ran(story, setup, draw):
    story.module(
        "one", f"{setup}\ndef a(): return {draw}\ndef b(): return {draw}", "a, None, 'x'", "b, None, 'y'"
    )
    first = story.run().values
    assert first["x"] != first["y"]
    assert story.run(nodes="b", force=True) == Seen({"b": ["it was forced"]}, first)
    story.edit("src/shop/nodes/one.py", "(7)", "(8)")
    after = story.run()
    assert list(after.why) == ["a", "b"]
    assert after.values["x"] != first["x"]


@pytest.mark.parametrize(
    ("write", "read"),
    [
        ("_state['k'] = k", "_state['k']"),
        ("global _k; _k = k", "_k"),
        ("_state.get('k') == k or _state.update(k=k)", "_state['k']"),
        ("config.K = k", "config.K"),
        ("Config.k = k", "Config.k"),
    ],
)
def test_a_global_that_one_node_sets_reaches_the_next(story, write, read):
    story.write("src/shop/config.py", "K = 0")
    source = f"""
        from shop import config
        _state, _k = {{}}, None
        class Config: k = 0
        def put(k):
            {write}
            return "done"
        def get(done): return {read}
    """
    story.module("one", source, "put, 'params:k', 'done'", "get, 'done', 'out'")
    assert [story.run(params={"k": k}).values["out"] for k in (1, 1, 2, 1)] == [1, 1, 2, 1]

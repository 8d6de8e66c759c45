"""The same hooks in a project of Kedro's, and in one whose import lines were changed."""

import random

import pytest

from pipeline_magic.errors import DefinitionError, OutputError
from tests.kedro_projects.shop import ALL, NODES, PARAMETERS, PIPELINE, SETTINGS, Shop, needs_kedro

HOOKS = "src/shop/hooks.py"


@pytest.fixture(params=["pipeline_magic", pytest.param("kedro", marks=needs_kedro)])
def shop(request, tmp_path):
    return Shop(tmp_path / "project", request.param)


@pytest.fixture
def own(tmp_path):
    return Shop(tmp_path / "project", "pipeline_magic")


def test_events_come_in_kedros_order_and_a_reused_node_has_its_own(shop, capsys):
    events = {
        "after_context_created": ("context", "context.params['spare']"),
        "after_catalog_created": ("conf_catalog, parameters", "*conf_catalog, parameters['params:tax.rate']"),
        "before_pipeline_run": ("run_params, pipeline", "run_params['node_names'], len(pipeline.nodes)"),
        "before_dataset_loaded": ("dataset_name", "dataset_name"),
        "after_dataset_loaded": ("dataset_name, data", "dataset_name, len(data)"),
        "before_node_run": ("node, inputs, is_async", "node.outputs, *inputs"),
        "after_node_run": ("outputs", "outputs"),
        "before_dataset_saved": ("dataset_name, data", "dataset_name, data"),
        "after_dataset_saved": ("dataset_name", "dataset_name"),
        "after_pipeline_run": ("run_result", "*run_result"),
        "on_node_reused": ("node", "node.outputs"),
    }
    shop.hook(
        "\n".join(f"def {e}(self, {a}):\n    print({e!r}, {shown})" for e, (a, shown) in events.items())
    )
    start = ["after_context_created 1", "after_catalog_created orders priced 0.5"]
    start += ["before_pipeline_run ['count'] 1"]

    shop.ran(nodes="count")
    assert capsys.readouterr().out.splitlines() == [
        *start,
        "before_dataset_loaded orders",
        "after_dataset_loaded orders 2",
        "before_node_run ['size'] orders",
        "after_node_run {'size': 2}",
        "before_dataset_saved size 2",
        "after_dataset_saved size",
        "after_pipeline_run size",
    ]

    shop.ran(nodes="count")
    assert capsys.readouterr().out.splitlines() == [
        *start,
        "on_node_reused ['size']",
        "after_pipeline_run size",
    ]


def test_a_failure_reaches_the_error_hooks(shop, capsys):
    shop.hook("""
        def on_node_error(self, error, inputs):
            print("node", error, *inputs)
        def on_pipeline_error(self, error):
            print("pipeline", error)
    """)
    shop.edit(NODES, "return len(orders)", "raise KeyError(7)")

    with pytest.raises(KeyError):
        shop.ran(nodes="count")

    assert capsys.readouterr().out.splitlines() == ["node 7 orders", "pipeline 7"]


def test_the_final_outputs_can_be_loaded_after_the_run(shop, capsys):
    shop.hook("def after_pipeline_run(self, run_result):\n    print(run_result['total'].load())")

    for params in ({}, {"tax.rate": 1}, {}):
        shop.ran(params=params)

    assert capsys.readouterr().out.split() == ["45.0", "60.0", "45.0"]


CHANGERS = {
    "a loaded value": """
        def after_dataset_loaded(self, dataset_name, data):
            if dataset_name == "priced":
                data["price"] *= FACTOR
    """,
    "a replaced input": """
        def before_node_run(self, node, catalog, inputs, is_async, run_id):
            if "priced" in inputs:
                return {"priced": inputs["priced"] * FACTOR}
    """,
    "an output": """
        def after_node_run(self, outputs):
            if "total" in outputs:
                outputs["total"] *= FACTOR
    """,
    "a value to save": """
        def before_dataset_saved(self, dataset_name, data):
            if dataset_name == "priced":
                data["price"] *= FACTOR
    """,
    "a wrapped function": """
        def before_node_run(self, node):
            if node.name == "add_up":
                inner = node.func
                node.func = lambda priced: inner(priced) * FACTOR
    """,
    "a function wrapped for the run": """
        def before_pipeline_run(self, pipeline):
            for node in pipeline.nodes:
                if node.name == "add_up":
                    node.func = (lambda inner: lambda priced: inner(priced) * FACTOR)(node.func)
    """,
}


@pytest.mark.parametrize("change", CHANGERS)
def test_a_hook_that_changes_data_is_reused_until_it_is_edited(shop, change):
    shop.hook(CHANGERS[change], top="FACTOR = 1")
    shop.settle()

    for old, factor in [(1, 2), (2, 3)]:
        shop.edit(HOOKS, f"FACTOR = {old}", f"FACTOR = {factor}")
        shop.settle()
        assert shop.total == 45 * factor

    shop.write(SETTINGS, "HOOKS = ()")
    assert shop.session.compute("total") == 45


def scaling(factor, arguments="outputs"):
    return f"""
        def __init__(self, factor=1):
            self.factor = factor
        def after_node_run(self, {arguments}):
            if "total" in outputs:
                outputs["total"] *= {factor}
    """


@pytest.mark.parametrize(
    ("factor", "file", "old", "new"),
    [
        ("self.factor", SETTINGS, "Mine()", "Mine(2)"),
        ("int(open('factor.txt').read())", "factor.txt", "1", "2"),
        ("catalog.load('params:spare')", PARAMETERS, "spare: 1", "spare: 2"),
        ("1 + len(node.tags)", PIPELINE, 'name="add_up"', 'name="add_up", tags="twice"'),
    ],
)
def test_what_a_hook_reads_counts_even_while_it_changes_nothing(shop, factor, file, old, new):
    shop.write("factor.txt", "1")
    shop.hook(scaling(factor, "outputs, node, catalog"))
    shop.settle()

    shop.edit(file, old, new)

    assert shop.session.compute("total") == 90


def test_an_environment_variable_that_a_hook_reads_counts(own, monkeypatch):
    own.hook(scaling("int(os.environ.get('SHOP_FACTOR', 1))"), top="import os")
    own.settle()

    monkeypatch.setenv("SHOP_FACTOR", "2")

    assert (own.ran(), own.total) == ({"add_up"}, 90)


@pytest.mark.parametrize(
    "factor", ["datetime.date.today().year", "len(run_id)", "len(SEEN.append(1) or SEEN) + 1"]
)
def test_a_node_always_runs_if_a_hook_changes_its_data_unrepeatably(own, factor):
    own.hook(scaling(factor, "outputs, run_id"), top="import datetime\nSEEN = []")
    own.ran()

    assert "a hook changes its data" in own.cli("status", "--json").nodes["add_up"]["reasons"][0]


def test_a_hook_that_counts_as_it_changes_data_always_runs_and_its_methods_count(own):
    own.hook(scaling("self._next()") + "    def _next(self):\n            return self.factor")
    own.settle()
    own.edit(HOOKS, "return self.factor", "self.factor += 1; return self.factor")

    assert (own.ran(), own.total) == (ALL, 90)
    assert own.session.run()["add_up"].state == "ran"


@pytest.mark.parametrize(("event", "again"), [("before_node_run", set()), ("before_pipeline_run", {"count"})])
def test_a_hook_that_seeds_gives_the_numbers_of_its_seed_on_any_runner(own, event, again):
    own.hook(
        f"def {event}(self, catalog):\n    random.seed(catalog.load('params:spare'))", top="import random"
    )
    own.edit(NODES, "return len(orders)", "import random; return random.random()")
    own.ran()
    assert own.ran() == again

    own.edit(PARAMETERS, "spare: 1", "spare: 2")

    assert own.session.compute("size", parallel=True) == random.Random(2).random()


def test_hooks_change_data_in_worker_processes_too(own):
    chosen = ("a loaded value", "an output", "a value to save", "a wrapped function")
    own.hook("\n".join(CHANGERS[name] for name in chosen), top="FACTOR = 2")

    assert own.session.compute("total", workers=1) == 45 * 2**4
    assert own.ran(to_outputs="total") == set()


@pytest.mark.parametrize("setting", ["nodes.SCALE = [self.factor]", "SCALE[0] = self.factor"])
def test_a_hook_that_sets_what_a_node_reads_counts_with_its_settings(own, setting):
    own.edit(NODES, "def _gross", "SCALE = [1]\ndef _gross")
    own.edit(NODES, "len(orders)", "len(orders) * SCALE[0]")
    own.hook(
        f"def __init__(self, factor=1):\n    self.factor = factor\ndef before_node_run(self):\n    {setting}",
        top="from shop.pipelines.sales import nodes\nfrom shop.pipelines.sales.nodes import SCALE",
    )
    assert own.session.compute("size") == 2

    own.edit(SETTINGS, "Mine()", "Mine(5)")

    assert own.session.compute("size") == 10


def test_a_hook_that_only_looks_on_costs_no_reuse(shop):
    shop.hook(
        """
        def __init__(self):
            self.started = {}
        def before_node_run(self, node, catalog, inputs, is_async, run_id):
            self.started[node.name] = time.time()
            self.last = time.time()
            SEEN.append(node.name)
        def after_dataset_loaded(self, dataset_name, data):
            with open("loads.log", "a") as log:
                print(datetime.datetime.now(), type(data), file=log)
        """,
        top="import datetime, time\nSEEN = []",
    )
    assert shop.ran() == ALL
    (shop / "loads.log").unlink()

    shop.edit(PARAMETERS, "spare: 1", "spare: 2")

    assert shop.ran() == set()


@pytest.mark.parametrize("event", ["after_catalog_created", "before_pipeline_run"])
def test_a_hook_may_replace_parameters_and_datasets(shop, event):
    shop.hook(
        f"""
        def {event}(self, catalog):
            catalog["params:tax.rate"] = 1
            catalog["orders"] = pandas.DataFrame({{"cost": [4]}})
        """,
        top="import pandas",
    )
    shop.settle()
    assert shop.session.compute("total") == 8

    shop.edit(HOOKS, "= 1", "= 2")

    assert shop.ran() == {"price", "add_up"}
    assert shop.session.compute("total") == 12


def test_a_hook_cannot_alter_the_configuration_of_later_runs(own):
    own.hook("def after_catalog_created(self, parameters):\n    parameters['parameters']['tax']['rate'] += 1")

    own.ran()

    assert own.session.params["tax"] == {"rate": 0.5}


def test_hooks_are_found_in_hooks_py_and_on_the_context(own, capsys):
    own.hook("def after_pipeline_run(self):\n    print('found')")
    (own / SETTINGS).unlink()
    own.ran()
    from shop.hooks import Mine

    own.session.hooks.append(Mine())
    own.ran()

    assert capsys.readouterr().out == "found\n" * 3


@pytest.mark.parametrize(
    ("methods", "error", "message"),
    [
        ("def before_node_runs(self): pass", DefinitionError, "before_node_run`?"),
        ("def before_node_run(self, nod): pass", DefinitionError, "nod"),
        ("def before_node_run(self): return {'other': 1}", OutputError, "other than inputs"),
        ("def after_catalog_created(self): 1 / 0", DefinitionError, "hooks.py, line 5: ZeroDivision"),
    ],
)
def test_a_faulty_hook_is_named(own, methods, error, message):
    own.hook(methods)

    with pytest.raises(error) as raised:
        own.ran()

    assert message in str(raised.value)

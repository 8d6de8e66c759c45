"""A Kedro project, with no line changed."""

import json

import pytest

from pipeline_magic.errors import DatasetError, DefinitionError
from tests.commands import call, refusal
from tests.harness import LOAD
from tests.ipython.test_panel_comm import Comm
from tests.kedro_projects.shop import (
    ALL,
    CATALOG,
    ENVIRONMENTS,
    NODES,
    PARAMETERS,
    PIPELINE,
    SETTINGS,
    Shop,
    needs_kedro,
)

pytestmark = needs_kedro


@pytest.fixture
def shop(tmp_path):
    return Shop(tmp_path / "project")


def test_each_edit_reruns_exactly_what_it_affects(shop):
    assert (shop.ran(), shop.total, shop.ran()) == (ALL, 45, set())
    assert type(shop.session.catalog["orders"].inner).__module__.startswith("kedro_datasets.")
    for file, old, new, ran, total in [
        (NODES, "len(orders)", "len(orders) + 0", {"count"}, 45),
        (NODES, "1 + rate", "2 + rate", {"price", "add_up"}, 75),
        (PARAMETERS, "spare: 1", "spare: 2", set(), 75),
        (PARAMETERS, "0.5", "1.0", {"price", "add_up"}, 90),
        ("data/orders.csv", "20", "30", ALL, 120),
        (CATALOG, "priced.csv", "priced.csv, load_args: {nrows: 1}", {"price", "add_up"}, 30),
        (PIPELINE, "params:tax.rate", "params:spare", {"price", "add_up"}, 40),
    ]:
        shop.edit(file, old, new)
        assert (shop.ran(), shop.total) == (ran, total), new


def test_the_commands_take_kedros_flags(shop):
    shop.write("conf/prod/parameters.yml", "tax: {rate: 1}")

    assert call(shop, "run", "--json", "--pipeline=sales", "--tags=money").ran == ["price"]
    assert call(shop, "status", "--json").names("fresh") == ["price"]
    call(shop, "plot", "-o", "graph.mmd")
    assert "add_up" in shop.read("graph.mmd")
    assert "CSVDataset" in call(shop, "catalog", "list").out
    assert "sales" in call(shop, "pipeline", "list").out
    assert shop.session.compute("total", env="prod") == 60
    assert shop.session.compute("total", params={"tax.rate": 2}) == 90
    assert "tax.rate" in refusal(shop, "run", "--params", "tax.rat=1")
    assert "nowhere" in refusal(shop, "run", "--env", "nowhere")


def test_kedros_settings_apply_and_an_edited_resolver_does_too(shop):
    (shop / "conf").rename(shop / "settings")
    (shop / "src").rename(shop / "code")
    shop.write("pyproject.toml", shop.read("pyproject.toml") + 'source_dir = "code"')
    shop.write("settings/base/parameters.yml", "tax: {rate: '${twice:1}'}")
    shop.write("settings/prod/parameters.yml", "tax: {other: 0}")
    shop.write(
        "code/shop/settings.py",
        f"""
        CONF_SOURCE = "settings"
        CONFIG_LOADER_ARGS = {{
            {ENVIRONMENTS},
            "custom_resolvers": {{"twice": lambda x: x * 2}},
            "merge_strategy": {{"parameters": "soft"}},
        }}
        """,
    )
    assert shop.session.compute("total", env="prod") == 90

    shop.edit("code/shop/settings.py", "x * 2", "x * 3")

    assert shop.session.compute("total", env="prod") == 120


def test_patterns_versions_and_the_projects_own_dataset_class(shop):
    shop.write(
        "src/shop/datasets.py",
        """
        from pathlib import Path
        from kedro.io import AbstractDataset

        class Number(AbstractDataset):
            def __init__(self, filepath):
                self._filepath = Path(filepath)
            def load(self):
                return float(self._filepath.read_text())
            def save(self, data):
                self._filepath.write_text(str(data))
            def _describe(self):
                return {}
        """,
    )
    shop.edit(CATALOG, "priced: {", "total: {type: shop.datasets.Number, filepath: data/total}\n'{a}ced': {")
    shop.edit(CATALOG, "priced.csv", "priced.csv, versioned: true")
    shop.settle()
    shop.ran(params={"tax.rate": 0})
    first, _ = shop.session.catalog.versions("priced")
    assert shop.ran(nodes="add_up", load_versions={"priced": first}) == {"add_up"}
    assert shop.total == 45
    shop.settle()

    shop.edit("src/shop/datasets.py", "str(data)", "str(-data)")

    assert (shop.ran(), shop.total) == ({"add_up"}, -45)


def test_a_parameter_becomes_the_class_that_its_node_asks_for(shop):
    pytest.importorskip("kedro.validation")
    tax = "import dataclasses\n@dataclasses.dataclass\nclass Tax:\n    rate: float\n"
    shop.edit(NODES, "def price(orders, rate)", f"{tax}def price(orders, rate: Tax)")
    shop.edit(NODES, "orders.cost, rate", "orders.cost, rate.rate")
    shop.edit(PIPELINE, "params:tax.rate", "params:tax")
    shop.settle()

    shop.edit(PARAMETERS, "0.5", "1.0")

    assert (shop.ran(), shop.total) == ({"price", "add_up"}, 60)


def test_a_datasets_validator_is_applied_and_counts_as_its_entry(shop):
    pytest.importorskip("kedro.validation")
    shop.write("src/shop/checks.py", "def cap(data):\n    return data.clip(upper=20)")
    shop.edit(CATALOG, "priced.csv", "priced.csv, validator: {class: shop.checks.cap, 'on': [save]}")
    shop.settle()
    assert shop.total == 35

    shop.edit("src/shop/checks.py", "20", "16")
    assert (shop.ran(), shop.total) == ({"price", "add_up"}, 31)

    shop.edit("src/shop/checks.py", "return data.clip(upper=16)", "raise ValueError('too dear')")
    with pytest.raises(DatasetError, match="too dear"):
        shop.ran()


def test_a_node_confirms_an_incremental_dataset(shop):
    shop.write("data/days/1.txt", "a")
    entry = "days: {type: partitions.IncrementalDataset, path: data/days, dataset: text.TextDataset}"
    shop.edit(CATALOG, "orders:", f"{entry}\norders:")
    shop.edit(PIPELINE, 'Node(count, "orders", "size")', 'Node(count, "days", "size", confirms="days")')
    assert shop.session.compute("size") == 1

    for day in (2, 3):
        shop.write(f"data/days/{day}.txt", "a")

    assert [shop.session.compute("size", parallel=True), shop.session.compute("size")] == [2, 0]


def test_hooks_get_kedros_own_objects(shop, capsys):
    shop.hook("""
        def after_context_created(self, context):
            print("context", type(context).__name__, context.config_loader["parameters"]["spare"])
        def before_pipeline_run(self, pipeline, catalog, run_params):
            print("run", type(pipeline).__module__, type(catalog.config_resolver).__name__, run_params["env"])
        def after_node_run(self, node):
            print("node", type(node).__module__, node.short_name)
        def on_something_that_a_plugin_adds(self):
            pass
    """)

    shop.ran(nodes="price")

    assert capsys.readouterr().out.splitlines() == [
        "context KedroContext 1",
        "run kedro.pipeline.pipeline CatalogConfigResolver local",
        "node kedro.pipeline.node Price",
    ]


def test_a_fault_is_shown_at_its_place_and_a_left_out_pipeline_is_named(shop):
    shop.edit(NODES, "def _gross", "import absent_library\ndef _gross")
    assert f"{NODES}, line 1: ModuleNotFoundError" in refusal(shop, "run")

    shop.edit("src/shop/pipeline_registry.py", "raise_errors=True", "")
    shop.write(
        "src/shop/pipelines/other/__init__.py",
        "from kedro.pipeline import Node, Pipeline\n"
        "def create_pipeline(): return Pipeline([Node(lambda: 1, None, 'one')])",
    )
    for _ in range(2):
        assert "absent_library" in call(shop, "run").err

    shop.write("conf/local/credentials.yml", "db: {password: hunter22, x: [}")
    message = refusal(shop, "run")
    assert "credentials.yml" in message and "hunter22" not in message


def test_a_faulty_entry_stops_only_the_nodes_that_use_it(shop):
    shop.edit(CATALOG, "priced.csv", "priced.csv, nonsense: 1")

    assert "nonsense" in refusal(shop, "run")
    assert "faulty entry" in call(shop, "catalog", "list").out
    assert shop.ran(nodes="count") == {"count"}


def test_a_project_for_an_earlier_kedro_is_told_its_two_ways(shop):
    shop.edit("pyproject.toml", "1.0.0", "0.19.5")

    with pytest.raises(DefinitionError, match=r"Upgrade it, or change .* to `pipeline_magic`"):
        shop.ran()


WITHOUT_KEDRO = "import sys; sys.modules['kedro'] = None; from pipeline_magic.cli import main; main()"


def test_without_kedro_the_extra_is_named_and_changed_imports_need_none(shop, tmp_path):
    assert "pipeline-magic[kedro]" in shop.process("-c", WITHOUT_KEDRO, "run", expect=2).err

    moved = Shop(tmp_path / "moved", "pipeline_magic")
    moved.edit(SETTINGS, "# HOOKS", "from kedro.config import OmegaConfigLoader\n# HOOKS")

    assert set(moved.process("-c", WITHOUT_KEDRO, "run", "--json").ran) == ALL
    call(moved, "pipeline", "create", "more")
    assert "from pipeline_magic import" in moved.read("src/shop/pipelines/more/pipeline.py")


PLUGINS = """
import json, logging, os, sys

def refuse(event, arguments):
    if event.startswith("socket.") and event != "socket.gethostname":
        os._exit(9)
sys.addaudithook(refuse)
# Only now that nothing can connect.
del os.environ["DO_NOT_TRACK"], os.environ["KEDRO_DISABLE_TELEMETRY"]

from pipeline_magic import load_context
before = sys.excepthook, sys.displayhook, [*logging.root.handlers]
load_context().run()
same = before == (sys.excepthook, sys.displayhook, logging.root.handlers)
print(json.dumps([same, [name for name in sys.modules if name.startswith(("kedro_telemetry", "plugin_"))]]))
"""


def test_installed_plugins_run_but_telemetry_is_never_even_imported(shop):
    for name in ("plugin_on", "plugin_off"):
        shop.write(f"site/{name}-1.dist-info/METADATA", f"Name: {name.replace('_', '-')}\nVersion: 1")
        shop.write(f"site/{name}-1.dist-info/entry_points.txt", f"[kedro.hooks]\n{name} = {name}:hooks")
        shop.write(
            f"site/{name}.py",
            """
            from kedro.framework.hooks import hook_impl
            class Hooks:
                @hook_impl
                def after_pipeline_run(self):
                    print(__name__)
            hooks = Hooks()
            """,
        )
    shop.write(SETTINGS, 'DISABLE_HOOKS_FOR_PLUGINS = ("plugin-off",)')
    shop.write(".telemetry", "consent: true")
    before = set(shop.files())

    heard, state = shop.process("-c", PLUGINS, env={"PYTHONPATH": str(shop / "site")}).out.splitlines()

    assert (heard, json.loads(state)) == ("plugin_on", [True, ["plugin_on"]])
    assert set(shop.files()) - before == {shop / "data/priced.csv"}


def test_a_telemetry_hook_that_the_settings_list_is_left_out(shop, capsys):
    shop.hook(
        "def after_context_created(self):\n    print('sent')", top='__name__ = "kedro_telemetry.plugin"'
    )

    assert (shop.ran(), capsys.readouterr().out) == (ALL, "")


CELLS = [
    LOAD,
    "%%params\ntax: {bonus: 5}",
    "%%catalog\ntotal: {type: json.JSONDataSet, filepath: data/total.json}",
    "%%node priced, params:tax.bonus -> total\ndef add_up(priced, bonus):\n"
    "    return float(priced.price.sum()) + bonus",
]


def test_a_notebook_overlays_the_project_and_edits_need_no_reload(shop, start_kernel):
    shop.settle()
    shop.notebook("notebooks/tries.ipynb", *CELLS)
    kernel = start_kernel(shop / "notebooks", "tries.ipynb")
    kernel.run("import logging; handlers = [*logging.root.handlers]; shower = get_ipython().showtraceback")
    kernel.run_all(*CELLS)

    assert kernel.value("context.run().ran, catalog.load('total')") == (["add_up"], 50)
    shop.edit(NODES, "1 + rate", "2 + rate")
    shop.edit(PARAMETERS, "0.5", "1.0")
    assert kernel.value("context.run().ran, catalog.load('total')") == (["price", "add_up"], 95)
    assert kernel.value("handlers == logging.root.handlers and shower == get_ipython().showtraceback")
    panel = Comm(kernel)
    shop.edit(NODES, "len(orders)", "len(orders) + 0")
    assert panel.refresh() == {"count": "stale", "price": "fresh", "add_up": "fresh"}
    assert panel.details("dataset", "priced")["preview"]["columns"] == ["cost", "price"]

    assert call(shop, "run", "--json", "notebooks/tries.ipynb").ran == []
    shop.edit(PIPELINE, 'Node(add_up, "priced", "total", name="add_up"),', "")
    assert "create_pipeline()" in call(shop, "convert", "--all").text
    kernel.run("%%params\ntax: {bonus: 6}", "c2")
    assert kernel.value("context.compute('total')") == 96
    assert "CSVDataset" in kernel.run("%pipeline catalog list").text
    assert "def count(orders)" in str(kernel.run("%pipeline edit count").payloads)


def test_a_catalog_class_of_the_projects_loads_and_saves_by_its_own_code(shop):
    shop.write(
        SETTINGS,
        """
        from kedro.io import DataCatalog

        class Sampling(DataCatalog):
            def load(self, name, version=None):
                return super().load(name, version).head(1)

        DATA_CATALOG_CLASS = Sampling
        """,
    )
    shop.settle()
    assert shop.total == 15

    shop.edit(SETTINGS, "head", "tail")

    assert (shop.ran(), shop.total) == (ALL, 30)


def test_a_generator_appends_its_chunks_as_in_kedro(shop):
    shop.edit(NODES, "return orders.assign(price=_gross(orders.cost, rate))", "yield from [orders] * 2")
    shop.edit(NODES, "float(priced.price.sum())", "len(priced)")
    shop.edit(CATALOG, "priced.csv", "priced.csv, save_args: {header: false}, load_args: {header: null}")
    shop.edit(CATALOG, "priced.csv", "priced.csv, fs_args: {open_args_save: {mode: a}}")

    shop.settle()

    assert shop.total == 4


def test_a_pipeline_made_with_kedro_can_be_handed_to_run(shop):
    from kedro.pipeline import Node, Pipeline

    shop.session.run(Pipeline([Node(abs, "total", "positive")]))

    assert shop.session.catalog.load("positive") == 45

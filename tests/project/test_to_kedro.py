"""`convert --all --target kedro`, with real Kedro as the judge."""

import json
import shutil
import tomllib

import pytest

from pipeline_magic.project.drift import ahead
from pipeline_magic.project.registry import REGISTRY
from tests.commands import call, refusal
from tests.harness import Project

TO_KEDRO = ("convert", "--all", "--target", "kedro")
# Kedro's own command, in a Python that cannot import us.
KEDRO = "import sys; sys.modules['pipeline_magic'] = None; from kedro.framework.cli import main; main()"
CELLS = [
    "import random\nimport numpy as np\nimport pandas as pd\n\nrng = np.random.default_rng(5)",
    "%%node\nrandom.seed(1)\nnp.random.seed(2)",
    """
    %%catalog
    _csv: &csv {Type: CSVLocalDataSet, Load_args: {SEP: ","}}
    orders: {<<: *csv, filepath: data/orders.csv, layer: raw}  # from the shop
    report: {type: json.JSONDataSet, filepath: out/report.json}
    """,
    "%%params\neu: {vat: 0.25}\nus: {vat: 0.5}",
    """
    %%node orders, params:vat -> total --namespace eu,us --reads data/*.txt --tags money
    def add_up(orders, vat):
        return float(orders.cost.sum() * (1 + vat)) + random.random()
    """,
    "%%node -> noise --always\nnoise = [np.random.rand(), rng.random(), len(pd.unique(orders.cost))]",
    """
    %%node eu.total, us.total, noise -> report --pipeline reporting
    def collect(eu, us, noise):
        return {"eu": eu, "us": us, "noise": noise, "own": rng.random()}
    """,
]
BY_HAND = """
    import pipeline_magic as pm
    from pipeline_magic import Pipeline, node  # mine


    def scale(report, factor):
        return report["eu"] * int(factor)


    def create_pipeline(**kwargs):
        inner = Pipeline([node(scale, ("report", "params:factor"), "scaled", always=True)], name="late")
        return pm.pipeline(pipe=inner) + Pipeline()
"""


HOOKS = """
    from pipeline_magic import hook_impl

    class Doubling:
        @hook_impl
        def before_node_run(self, node, inputs):
            return {"params:factor": 2 * int(inputs["params:factor"])} if "params:factor" in inputs else None
"""


def kedro_run(project, *args):
    return project.process("-c", KEDRO, "run", *args)


def outputs(project):
    found = {path.name: json.loads(path.read_bytes()) for path in (project / "out").iterdir()}
    shutil.rmtree(project / "out")
    return found


def test_the_spaceflights_example_scores_the_same_in_kedro(tmp_path):
    call(Project(tmp_path, marked=False), "new", "flights", "--example", "spaceflights")
    project = Project(tmp_path / "flights", marked=False)
    project.write("conf/base/catalog.yml", "r2: {type: json.JSONDataset, filepath: out/r2.json}")
    call(project, "run")
    ours = outputs(project)

    call(project, *TO_KEDRO)
    kedro_run(project)

    assert outputs(project) == ours
    assert ours["r2.json"] > 0.5
    assert not [p for p, data in project.files().items() if p.suffix == ".py" and b"pipeline_magic" in data]


def test_seeds_namespaces_old_spellings_and_hand_written_code_give_the_same(project, monkeypatch):
    monkeypatch.setenv("FACTOR", "3")
    project.notebook("notebooks/sales.ipynb", *CELLS)
    project.write("data/orders.csv", "cost\n2\n4")
    project.write("src/shop/pipelines/late/pipeline.py", BY_HAND)
    project.write("src/shop/hooks.py", HOOKS)
    project.write("conf/base/parameters.yml", "factor: ${oc.env:FACTOR}")
    project.write("conf/base/globals_paths.yml", "out: out")
    project.write(
        "conf/base/catalog.yml", "scaled:\n  type: json.JSONDataSet\n  filepath: ${globals:out}/s.json"
    )
    call(project, "convert", "--all")
    call(project, "run")
    ours = outputs(project)

    assert "late/pipeline.py was written by hand" in refusal(project, *TO_KEDRO)
    assert "out of date src/shop/settings.py" in call(project, *TO_KEDRO, "--check", expect=1).out
    call(project, *TO_KEDRO, "--overwrite")
    kedro_run(project)

    assert outputs(project) == ours
    assert ours["s.json"] == ours["report.json"]["eu"] * 6
    assert "# from the shop" in project.read("conf/base/catalog_sales.yml")
    assert "# mine" in project.read("src/shop/pipelines/late/pipeline.py")
    assert {p.name for p in (project / ".pipeline-magic/replaced").rglob("*.*") if p.is_file()} == {
        "catalog.yml",
        "hooks.py",
        "pipeline.py",
    }
    call(project, *TO_KEDRO, "--check")
    call(project, "convert", "--all", "--check")
    assert not list(ahead(project.context().layout, ()))

    call(project, "run")
    assert outputs(project) == ours
    call(project, "run", "notebooks/sales.ipynb", "--force")
    assert outputs(project)["report.json"] == ours["report.json"]


def test_a_hand_written_catalog_stays_as_it_is_without_overwrite(project):
    project.notebook("a.ipynb", "%%node -> total\ntotal = int(orders.cost.sum())")
    project.write("orders.csv", "cost\n2\n4")
    catalog = """
        orders: {type: CSVLocalDataSet, filepath: orders.csv, Load_args: {nrows: 1}, layer: raw}
        total: {type: json.JSONDataSet, filepath: out/total.json}
    """
    before = project.write("conf/base/catalog.yml", catalog).read_text()

    assert "older spellings" in call(project, *TO_KEDRO).out
    kedro_run(project, "--pipeline", "a")

    assert outputs(project) == {"total.json": 2}
    assert project.read("conf/base/catalog.yml") == before
    assert "removed     src/shop/spellings.py" in call(project, *TO_KEDRO, "--overwrite").out


def test_after_the_move_convert_goes_on_writing_for_kedro(project):
    project.notebook("a.ipynb", "%%node -> one\none = 1")
    assert "as a whole" in refusal(project, "convert", "a.ipynb", "--target", "kedro")
    assert "keep `one`" in call(project, *TO_KEDRO).out
    settings = project.write("src/shop/settings.py", "HOOKS = ()").read_text()
    project.notebook("a.ipynb", "%%node -> one\none = 2")
    assert list(ahead(project.context().layout, ()))

    call(project, "convert", "a.ipynb")
    call(project, "pipeline", "create", "more")

    assert project.read("src/shop/settings.py") == settings
    assert not any(b"pipeline_magic" in data for data in project.files().values())
    project.notebook(
        "a.ipynb", "%%node\nimport random\nrandom.seed(1)", "%%node -> one\none = random.random()"
    )
    assert "HOOKS = (SeedHooks(),)" in refusal(project, "convert", "a.ipynb")


def test_an_older_kedro_table_keeps_only_todays_keys(project):
    project.write(
        "pyproject.toml",
        '[tool.kedro]\npackage_name = "shop"\nproject_version = "0.18.3"\n\n[tool.black]  # mine\nx = 1',
    )
    assert "its [tool.kedro] changed" in refusal(project, *TO_KEDRO)

    call(project, *TO_KEDRO, "--overwrite")

    table = tomllib.loads(project.read("pyproject.toml"))["tool"]["kedro"]
    assert table == {"package_name": "shop", "project_name": "project", "kedro_init_version": "1.0.0"}
    assert project.read("pyproject.toml").endswith("\n\n[tool.black]  # mine\nx = 1\n")


def test_all_that_kedro_cannot_express_is_refused_at_once_by_name(project):
    project.notebook("a.ipynb", "%%node -> None\ndef greet():\n    print(1)")
    project.write("pipeline.yaml", "tasks: []")
    project.write("titled.csv", "a;b\n1;2")
    project.write(
        "conf/base/catalog.yml",
        """
        titled: {type: pandas.CSVDataset, filepath: titled.csv}
        note: {type: text.TextDataset, filepath: note.txt, load_args: {encoding: cp1252}}
        """,
    )
    project.write("tools.py", "")
    project.write("src/shop/hooks.py", HOOKS.replace("node, inputs", "inputs, session_id"))
    project.write("src/shop/draws.py", "import random\nimport tools\nrandom.seed(3)")
    project.write(
        "src/shop/extra.py",
        """
        from pipeline_magic import AbstractDataset, node
        from pipeline_magic.decorators import log_time
        node(print, "a", None, name="say it", retries=2).decorate(log_time)
        class Mine(AbstractDataset): ...
        """,
    )

    message = refusal(project, *TO_KEDRO, "--overwrite")

    for culprit in [
        "a.ipynb, cell 1",
        "`greet`",
        "pipeline.yaml",
        "The dataset `titled`",
        "line 2: Kedro's text.TextDataset takes no `load_args`",
        "draws.py, line 3: `random.seed(3)`",
        "imports `tools`",
        "extra.py, line 2: Kedro has nothing like `pipeline_magic.decorators.log_time`",
        "`retries`",
        "`say it`",
        "`.decorate()`",
        "`Mine`",
        "`Doubling.before_node_run` no `session_id`",
    ]:
        assert culprit in message


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("pipeline.py", "def create_pipelines():\n    return {'de': made}"),
        (
            "hooks.py",
            "class Hooks:\n @hook_impl\n def register_pipelines(self):\n  return {'de': made}",
        ),
    ],
)
def test_an_older_form_of_registry_gets_one_that_kedro_finds(project, file, text):
    head = "from pipeline_magic import Pipeline, hook_impl, node\n"
    head += "made = Pipeline([node(lambda: 1, None, 'x')])\n"
    project.write(f"src/shop/{file}", head + text)
    if file == "pipeline.py":
        project.write("src/shop/pipeline_registry.py", REGISTRY)
    call(project, *TO_KEDRO, "--overwrite")

    code = "from shop.pipeline_registry import register_pipelines as r; print(*r())"
    assert project.process("-c", code, folder="src").out.split() == ["de", "__default__"]

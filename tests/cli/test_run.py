import json

import pexpect
import pytest

from tests.harness import LOAD

PIPELINE = """
from pipeline_magic import Pipeline, node

def start(base):
    print("starting")
    return base

def double(x):
    return x * 2

def add(x, y):
    return x + y

def create_pipeline():
    return Pipeline([
        node(start, "params:base", "a", name="first", tags="early"),
        node(double, "a", "b", name="left", tags=["early", "arm"]),
        node(double, "a", "c", name="right", tags="arm", namespace="east"),
        node(add, ["b", "c"], "d", name="last"),
    ])
"""


@pytest.fixture
def diamond(project):
    project.write("src/shop/pipelines/diamond/__init__.py", PIPELINE)
    project.write("conf/base/parameters.yml", "base: 1")
    project.write("conf/base/catalog.yml", "d: {type: json.JSONDataset, filepath: data/d.json}")
    return project


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("", "first left east.right last"),
        ("--pipeline diamond", "first left east.right last"),
        ("--node left", "left"),
        ("--nodes left,last", "left last"),
        ("--nodes left --nodes last", "left last"),
        ("--tag early", "first left"),
        ("--tags early,arm", "first left east.right"),
        ("--from-nodes left", "left last"),
        ("--to-nodes left", "first left"),
        ("--from-inputs c", "last"),
        ("--to-outputs c", "first east.right"),
        ("--namespaces east", "east.right"),
        ("--tags arm --to-nodes left", "left"),
    ],
)
def test_a_forced_slice_runs_exactly_its_nodes(diamond, flags, expected):
    diamond.context().run()

    assert diamond.run("--force", *flags.split()).ran == expected.split()


def test_a_slice_says_which_upstream_nodes_it_added(diamond):
    done = diamond.cli("run", "--nodes", "left")

    assert "Added upstream of the slice: `first`." in done.out
    assert "2 ran" in done.out


def test_a_pipeline_gets_its_inputs_from_other_pipelines(diamond):
    diamond.write(
        "src/shop/pipelines/report/pipeline.py",
        """
        from pipeline_magic import node, pipeline

        def create_pipeline():
            return pipeline([node(str, "b", "text")])
        """,
    )

    assert diamond.run("--pipeline", "report").ran == ["first", "left", "str"]


def test_json_is_alone_on_standard_output_even_when_a_program_prints(diamond):
    diamond.edit(
        "src/shop/pipelines/diamond/__init__.py", 'print("starting")', "__import__('os').write(1, b'raw')"
    )

    done = diamond.run()

    assert set(json.loads(done.out)["nodes"][0]) == {"name", "state", "reasons", "seconds"}
    assert "raw" in done.err


def test_params_and_env_override_the_files_from_any_folder(diamond):
    diamond.write("conf/prod/parameters.yml", "base: 10")

    diamond.cli("build", folder="src/shop")
    assert diamond.read("data/d.json") == "4"
    done = diamond.run("--env", "prod")
    assert diamond.read("data/d.json") == "40"
    assert done.nodes["first"]["reasons"] == ["parameter base changed"]
    diamond.run("--env", "prod", "--params", "base=2.5")
    assert diamond.read("data/d.json") == "10.0"


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("run --nodes lefft", "Did you mean `left`?"),
        ("run --nodes right", "Did you mean `east.right`?"),
        ("run --tags erly", "Did you mean `early`?"),
        ("run --pipeline diamnd", "Did you mean `diamond`?"),
        ("run --params bse=2", "Did you mean `params:base`?"),
        ("run --params base", "name=value"),
        ("run --env prd", "no environment `prd`"),
        ("run --nodes first --tags arm", "holds no node"),
        ("run missing.ipynb", "no notebook missing.ipynb"),
        ("run --froce", "--force"),
    ],
)
def test_a_wrong_call_exits_with_2_and_runs_nothing(diamond, args, message):
    done = diamond.cli(*args.split(), expect=2)

    assert message in done.err
    assert "starting" not in done.text
    assert "Traceback" not in done.text


def test_every_fault_of_the_graph_is_reported_before_any_node_starts(diamond):
    diamond.edit(
        "src/shop/pipelines/diamond/__init__.py",
        'name="last"),',
        """name="last"),
        node(double, "q", "p", name="ping"), node(double, "p", "q", name="pong"),
        node(double, "a", "b", name="twin"),
        node(add, "a", "e", name="short"),
        node(double, "params:bass", "f", name="typo"),""",
    )

    done = diamond.run(expect=2)

    assert "ping -> pong -> ping" in done.err
    assert "`b` is an output of `left`" in done.err
    assert "node `short` has the inputs `a`" in done.err
    assert "Did you mean `params:base`?" in done.err
    assert "starting" not in done.err
    assert len(json.loads(done.out)["errors"]) == 4


def test_a_failure_shows_the_users_line_and_the_next_run_resumes(diamond):
    module = "src/shop/pipelines/diamond/__init__.py"
    diamond.edit(module, "return x * 2", "return x / 0")

    failed = diamond.run(expect=1)

    assert {name: node["state"] for name, node in failed.nodes.items()} == {
        "first": "ran",
        "left": "failed",
        "east.right": "blocked",
        "last": "blocked",
    }
    traceback = failed.err[failed.err.index("Traceback") :]
    assert "return x / 0" in traceback
    assert "pipeline_magic" not in traceback
    assert "Fix `left` and run again" in failed.err

    diamond.edit(module, "return x / 0", "return x * 3")
    assert diamond.run().reused == ["first"]
    assert diamond.read("data/d.json") == "6"


def test_a_module_that_does_not_import_is_named_with_its_line(diamond):
    diamond.write("src/shop/nodes/extra.py", "import json\nimport not_installed")

    assert "src/shop/nodes/extra.py, line 2: ModuleNotFoundError" in diamond.cli("run", expect=2).err


def test_an_empty_project_says_how_to_start(project):
    project.notebook("sales.ipynb", LOAD, "%%node\ndef one():\n    return 1")

    assert "convert --all" in project.cli("run", expect=2).err
    assert project.run("sales.ipynb").ran == ["one"]


def test_a_terminal_shows_a_live_bar_while_a_node_runs(diamond):
    waits = "import sys; sys.stdin.readline()"
    diamond.edit("src/shop/pipelines/diamond/__init__.py", "return x + y", f"{waits}; return x + y")
    terminal = pexpect.spawn(
        "python -m pipeline_magic run", cwd=diamond.root, encoding="utf-8", timeout=60, dimensions=(24, 120)
    )

    terminal.expect(r"3/4.*last")
    terminal.sendline()
    terminal.expect("4 ran")
    terminal.expect(pexpect.EOF)

    assert terminal.wait() == 0


def test_running_a_notebook_says_which_setup_it_left_behind(project):
    project.notebook("dice.ipynb", "import random\nrandom.seed(0)", "%%node -> roll\nroll = random.random()")

    assert "dice.ipynb, cell 1, line 2: `random.seed(0)`" in project.run("dice.ipynb").err

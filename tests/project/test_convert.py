"""`convert`: what it writes, what it refuses, and what it says."""

import time
from contextlib import chdir

import pytest

from pipeline_magic.errors import DefinitionError
from pipeline_magic.project.convert import convert
from pipeline_magic.project.drift import ahead, note_exported
from pipeline_magic.project.layout import read_layout

NOTEBOOK = "notebooks/sales.ipynb"
MODULE = "src/shop/nodes/sales.py"
GOOD = "%%node -> total\ntotal = 1"
USES_K = "%%node\ndef f():\n    return K"


def converted(project, *names, **options):
    with chdir(project.root):
        return convert(read_layout(project.root), [project / name for name in names] or None, **options)


def refusal(project, *names, **options):
    before = project.files()
    with pytest.raises(DefinitionError) as caught:
        converted(project, *names, **options)
    assert project.files() == before
    return str(caught.value)


def notes(project, *cells):
    project.notebook(NOTEBOOK, *cells)
    return "\n".join(converted(project).notes)


# The cells, the place, and words of the remedy.
REFUSED = {
    "shell in a node": (["%%node\ndef f():\n    !ls\n    return 1"], "cell 1, line 3", "subprocess.run"),
    "magic in a statement cell": (["%%node -> a\na = 1\n%who"], "cell 1, line 3", "plain Python"),
    "constant from a magic": (["\nx = 1\nK = !ls", USES_K], "cell 1, line 2", "plain Python"),
    "get_ipython": (["K = get_ipython()", USES_K], "cell 1, line 1", "plain Python"),
    "constant from context": (["K = context.params", USES_K], "cell 1, line 1", "an input"),
    "filled from catalog": (
        ["K = []\nb = K\nb.append(catalog.load('a'))", USES_K],
        "cell 1, line 3",
        "an input",
    ),
    "global from catalog": (
        ["K = 0\ndef go():\n    global K\n    K = catalog.load('a')\ngo()", USES_K],
        "cell 1, line 4",
        "an input",
    ),
    "node reaches catalog": (
        ["%%node\ndef f():\n    return catalog.load('a')"],
        "cell 1, line 3",
        "%%node a",
    ),
    "undefined": (["RATE = 1", "%%node -> a\na = RATES"], "cell 2, line 2", "Did you mean `RATE`?"),
    "another node's temporary": (
        ["%%node -> a\nK = a = 1", USES_K],
        "cell 2, line 3",
        "stays inside the node",
    ),
    "constant's helper needs catalog": (
        ["J = 1\ndef go():\n    return J, catalog\nK = go()\nJ = 2", USES_K],
        "cell 1, line 3",
        "an input",
    ),
    "from %run": (["%run tools.py", USES_K], "cell 2, line 3", "import it instead"),
    "defined later": (["K = J", "J = 1", USES_K], "cell 1, line 1", "Move that cell up"),
    "in a broken cell": (["K = = 1", USES_K], "cell 1, line 1", "Fix that line"),
    "broken node": (["%%node\ndef f(:"], "cell 1, line 2", "Fix that line"),
    "constant from an output": ([GOOD, "K = total + 1", USES_K], "cell 2, line 1", "%%node -> K"),
    "lambda reads an output": ([GOOD, "K = lambda: total", USES_K], "cell 2, line 1", "%%node"),
    "one name": ([GOOD, "%%node -> b --name total\nb = 1"], "cell 2, line 1", "--name"),
    "one output": ([GOOD, "%%node -> total\ndef f():\n    return 1"], "cell 2, line 1", "rename its output"),
    "main guard": (["K = 1\nif __name__ == '__main__':\n    K = 2", USES_K], "cell 1, line 2", "out of it"),
    "await": (["import asyncio\nK = await asyncio.sleep(0)", USES_K], "cell 1, line 2", "Rewrite it"),
    "late header": ([GOOD, "x = 1\n%%node -> b\nb = 1"], "cell 2, line 2", "first line"),
    "create_pipeline": (["%%node\ndef create_pipeline():\n    return 1"], "cell 1, line 2", "Rename"),
    "broken YAML": (["%%params\na: 1\nb: ]", GOOD], "cell 1, line 3", "brackets"),
}


@pytest.mark.parametrize(("cells", "place", "remedy"), REFUSED.values(), ids=REFUSED)
def test_a_refusal_names_place_and_remedy_and_writes_nothing(project, cells, place, remedy):
    project.notebook(NOTEBOOK, GOOD)
    converted(project)
    project.notebook("notebooks/fine.ipynb", "%%node -> fine\nfine = 1")
    project.notebook(NOTEBOOK, *cells)
    message = refusal(project)
    assert f"{NOTEBOOK}, {place}" in message
    assert remedy in message


def test_exit_statuses_tell_a_refusal_from_a_failed_check(project):
    project.notebook(NOTEBOOK, GOOD)
    assert "out of date" in project.cli("convert", "--all", "--check", expect=1).out
    project.cli("convert", expect=2)
    project.notebook(NOTEBOOK, USES_K)
    assert "Traceback" not in project.cli("convert", NOTEBOOK, expect=2).text
    assert not (project / "src").exists()


def test_convert_executes_nothing(project):
    project.write("notebooks/tools.py", "open('imported', 'w')")
    project.notebook(NOTEBOOK, "import tools\nK = open('ran', 'w'), tools", USES_K)
    project.cli("convert", "--all")
    project.cli("convert", "--all")
    assert {path.name for path in project.files()}.isdisjoint({"ran", "imported"})


@pytest.mark.parametrize("together", [True, False])
def test_two_notebooks_with_one_module_name_are_refused(project, together):
    project.notebook("a/prep.ipynb", GOOD)
    if not together:
        converted(project)
    project.notebook("b/prep.ipynb", "%%node -> b\nb = 1")
    message = refusal(project, *["b/prep.ipynb"] * (not together), overwrite=True)
    assert "a/prep.ipynb" in message and "b/prep.ipynb" in message


@pytest.mark.parametrize("together", [True, False])
def test_one_output_in_two_notebooks_is_refused(project, together):
    project.notebook("a.ipynb", GOOD)
    if not together:
        converted(project)
    project.notebook("b.ipynb", GOOD)
    message = refusal(project, *["b.ipynb"] * (not together))
    assert "a.ipynb" in message and "b.ipynb, cell 1, line 1" in message


@pytest.mark.parametrize("together", [True, False])
def test_two_helper_modules_with_one_name_are_refused(project, together):
    for name in "ab":
        if not together and name == "b":
            converted(project)
        project.write(f"{name}/utils.py", f"K = {name!r}")
        project.notebook(f"{name}/{name}.ipynb", "import utils", f"%%node -> {name}\n{name} = utils.K")
    assert "a different `utils`" in refusal(project, *["b/b.ipynb"] * (not together))


@pytest.mark.parametrize("exported_before", [True, False])
def test_work_by_hand_is_replaced_only_with_overwrite_and_is_kept(project, exported_before):
    project.notebook(NOTEBOOK, GOOD)
    if exported_before:
        converted(project)
    project.write(MODULE, (project.read(MODULE) if exported_before else "") + "MINE = 1")
    assert "--overwrite" in refusal(project)
    assert converted(project, check=True).out_of_date
    converted(project, overwrite=True)
    assert "MINE" not in project.read(MODULE)
    (kept,) = (project / ".pipeline-magic/replaced").rglob("*.py")
    assert "MINE = 1" in kept.read_text()


def test_a_checkout_with_windows_line_ends_is_no_edit(project):
    project.notebook(NOTEBOOK, GOOD)
    converted(project)
    (project / MODULE).write_bytes((project / MODULE).read_bytes().replace(b"\n", b"\r\n"))
    assert converted(project).files == {MODULE: "unchanged"}


def test_a_file_in_the_way_is_refused(project):
    project.notebook(NOTEBOOK, GOOD)
    project.write("src/shop/nodes", "")
    assert "src/shop/nodes is in the way" in refusal(project)


def test_a_module_that_the_new_package_would_hide_is_refused(project):
    project.notebook(NOTEBOOK, GOOD)
    project.write("src/shop/nodes.py", "MINE = 1")
    assert "src/shop/nodes.py is in the way" in refusal(project)


def test_configuration_follows_its_cells(project):
    project.notebook(NOTEBOOK, "%%params\n# Tax.\nvat: 0.2", "%%params\nn: 1", GOOD)
    converted(project)
    assert project.read("conf/base/parameters_sales.yml").endswith("# Tax.\nvat: 0.2\n\nn: 1\n")
    project.notebook(NOTEBOOK, GOOD)
    assert converted(project).files == {MODULE: "unchanged", "conf/base/parameters_sales.yml": "removed"}


def test_a_module_whose_notebook_is_gone_is_reported_and_kept(project):
    path = project.notebook(NOTEBOOK, GOOD)
    converted(project)
    path.unlink()
    assert f"{MODULE} came from {NOTEBOOK}, which is gone" in converted(project).notes[0]
    assert (project / MODULE).exists()


def test_checkpoints_and_notebooks_without_nodes_are_passed_over(project):
    project.notebook("notebooks/.ipynb_checkpoints/sales-checkpoint.ipynb", GOOD)
    project.notebook("notebooks/scratch.ipynb", "x = 1")
    project.write("notebooks/torn.ipynb", "{")
    assert "torn.ipynb is not a valid notebook" in notes(project, GOOD)
    assert list(converted(project).files) == [MODULE]
    assert "has no node cell" in refusal(project, "notebooks/scratch.ipynb")
    assert f"Did you mean `{NOTEBOOK}`" in refusal(project, "notebooks/sale.ipynb")


NOTED = {
    "import numpy as np\nnp.random.seed(0)": "cell 2, line 2: `np.random.seed(0)` looks like setup",
    "import os\nos.environ['KEY'] = 'secret'": "`os.environ['KEY'] = ...` looks like setup",
    "import random\ndef start():\n    random.seed(0)\nstart()": "line 4: `start()` looks like setup",
    "import os\nos.makedirs('out')": "`os.makedirs('out')` looks like setup",
    "globals().update(K=2)": "`globals().update(K=2)` looks like setup",
    "%env KEY=secret": "cell 2, line 1: `%env` was left behind",
    "import tools\n"
    "tools.fill(K, catalog.load('a'))": "cell 2, line 2: `tools.fill(K, catalog.load('a'))` was left",
    "%%node orders -> b\nb = orders": "cell 2, line 1: nothing provides `orders`",
    "%%node params:vat -> b\nb = vat": "nothing provides `params:vat`",
}


@pytest.mark.parametrize(("cell", "note"), NOTED.items())
def test_what_a_run_may_miss_is_noted(project, cell, note):
    said = notes(project, "K = []", cell, USES_K)
    assert note in said
    assert "secret" not in said


def test_an_explicit_registry_is_told_the_lines_it_lacks(project):
    registry = "from shop.nodes import {}\ndef register_pipelines():\n    return {{}}"
    project.write("src/shop/pipeline_registry.py", registry.format("old_sales"))
    assert "from shop.nodes import sales" in notes(project, GOOD)
    project.write("src/shop/pipeline_registry.py", registry.format("(\n    other,\n    sales,\n)"))
    assert notes(project, GOOD) == ""


def test_a_notebook_saved_while_it_is_converted_is_ahead(project):
    layout, since = read_layout(project.root), time.time()
    project.notebook(NOTEBOOK, "K = 1", USES_K)
    converted(project)
    project.notebook(NOTEBOOK, "K = 2", USES_K)
    note_exported(layout, [NOTEBOOK], since)
    assert f"{NOTEBOOK} is ahead of its module" in project.run().err


def test_only_an_edit_that_reaches_the_module_puts_a_notebook_ahead(project):
    layout = read_layout(project.root)
    project.notebook(NOTEBOOK, "K = 1", USES_K)
    converted(project)
    project.notebook(NOTEBOOK, "print('hello')", "K = 1", USES_K, "context.compute('f')")
    assert list(ahead(layout, ())) == []
    project.notebook(NOTEBOOK, "K = 2", USES_K)
    assert f"{NOTEBOOK} is ahead of its module" in project.run().err
    converted(project)
    assert list(ahead(layout, ())) == []

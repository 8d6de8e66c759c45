"""A task's notebook shows what nbclient's would, and scripts have the cells that Jupytext finds."""

import random
import re

import jupytext
import nbclient
import nbformat
import pytest

from pipeline_magic.tasks.scripts import percent
from tests.harness import Project

CELLS = {
    "imports": "import os, sys, ctypes, logging\nimport pandas as pd\nimport matplotlib.pyplot as plt",
    "text": "print('é', end='')\nprint(1, 2)\n6 * 7",
    "silenced": "6 * 7;",
    "standard error": "logging.warning('careful')",
    "native": "import time\nctypes.CDLL(None).write(1, b'from C\\n', 7)\ntime.sleep(0.3)",
    "table": "frame = pd.DataFrame({'a': [1.5, 2], 'b': ['x', '<y>']})\nframe",
    "wide table": "pd.DataFrame([range(40)] * 70)",
    "figure": "plt.plot([1, 3, 2])",
    "figure between texts": "print('a')\nframe.plot()\nplt.show()\nprint('b')",
    "backend": "%matplotlib inline\n%config InlineBackend.figure_formats = ['retina']\nplt.bar([1], [2]);",
    "display": "from IPython.display import *\ndisplay(HTML('<b>x</b>'), JSON({'a': [1]}), Markdown('*y*'))",
    "updated": "handle = display('old', display_id=True)",
    "updates": "handle.update('new')",
    "cleared": "print('gone')\nclear_output(wait=True)\nprint('kept')\nclear_output(wait=True)",
    "shell": "name = 'you'\n!echo hello {name}",
    "captured": "%%capture held\nprint('hidden')",
    "history": "held.stdout, __name__, type(get_ipython()).__name__, sys.stdout.isatty()",
    "await": "import asyncio\nawait asyncio.sleep(0, 'awaited')",
    "error": "print('before')\n{}['key']",
    "after": "'goes on'",
}


def plain(outputs):
    """Without addresses, and without IPython's colours for a traceback."""
    kept = [{key: value for key, value in output.items() if key != "traceback"} for output in outputs]
    return re.sub("0x[0-9a-f]+", "", str(sorted_keys(kept)))


def sorted_keys(value):
    if isinstance(value, dict):
        return {key: sorted_keys(value[key]) for key in sorted(value)}
    return list(map(sorted_keys, value)) if isinstance(value, list) else value


@pytest.fixture(scope="module")
def notebooks(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("outputs"))
    widgets = """
        import ipywidgets
        box = ipywidgets.Output()
        with box:
            print("inside")
        ipywidgets.VBox([box, ipywidgets.IntSlider(7)])
    """
    notebook = nbformat.read(project.notebook("all.ipynb", "upstream = None", *CELLS.values(), widgets), 4)
    notebook.cells[0].metadata.tags = ["parameters"]
    notebook.cells[1 + list(CELLS).index("error")].metadata.tags = ["raises-exception"]
    nbformat.write(notebook, project / "all.ipynb")
    project.write("pipeline.yaml", "tasks: [{source: all.ipynb, product: out.ipynb}]")
    project.run()
    ours, theirs = (nbformat.read(project / "out.ipynb", 4) for _ in range(2))
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("PYTEST_CURRENT_TEST")  # with it, ipykernel leaves native output alone
        nbclient.execute(theirs, cwd=str(project.root), coalesce_streams=False)
    return ours, theirs


@pytest.mark.parametrize("name", CELLS)
def test_a_cell_shows_what_it_does_under_nbclient(notebooks, name):
    ours, theirs = (notebook.cells[2 + list(CELLS).index(name)] for notebook in notebooks)
    assert plain(ours.outputs) == plain(theirs.outputs)
    assert ours.execution_count == theirs.execution_count


def test_widgets_keep_their_state(notebooks):
    def states(notebook):
        models = notebook.metadata.widgets["application/vnd.jupyter.widget-state+json"].state.values()
        found = [(model.model_name, model.state.get("value"), model.state.get("outputs")) for model in models]
        return sorted(found, key=lambda model: model[0])  # their ids are random

    ours, theirs = notebooks
    nbformat.validate(ours)
    assert states(ours) == states(theirs)
    assert ("IntSliderModel", 7, None) in states(ours)


def test_jsonschema_still_checks_addresses_after_its_quick_import(project):
    project.write("rfc3987_syntax.py", "def is_valid_syntax(kind, text): return text == 'good'")
    code = """
        import sys
        from pipeline_magic.tasks.scripts.schemas import import_jsonschema
        import_jsonschema()
        print("rfc3987_syntax" in sys.modules)
        print(*(sys.modules["jsonschema"].FormatChecker().conforms(text, "iri") for text in ("good", "bad")))
    """
    assert project.process(project.write("check.py", code)).out.split() == ["False", "True", "False"]


MARKERS = ["# %%", "# %%", "# %% [markdown]", '# %% tags=["parameters"]', '# %% [markdown] tags=["a", "b"]']
USUAL = ["x = 1", "# A comment", "", "", "#", "# # Title", "# %matplotlib inline", "def f():", "    return 1"]
ODD = [
    *("#%%", "# %% A title", "# %% [raw]", "# +", "# -", "# %%time", "%time x", "# !ls", "# x = !ls", "# f?"),
    *('"""', "'''", '"""text"""', 'x = \'"""\'', '# """', "'", "# ```", "# ~~~", "  ", "# cat x", "#tight"),
    *("    # %%", "# In[1]:", "# %time x \\", "x = 'a\\", "# ---", "# # %time x", "ls", "# ````", "\t"),
]
HEADER = "# ---\n# jupyter:\n#   kernelspec: {name: python3, language: python, display_name: P}\n# ---\n\n"


def test_the_quick_reader_finds_the_cells_that_jupytext_finds_or_declines():
    generator, accepted = random.Random(0), 0
    for _ in range(3000):
        lines = generator.choices(MARKERS * 2 + USUAL * 6 + ODD, k=generator.randrange(9))
        text = (
            generator.choice(["", "", HEADER])
            + "\n".join([generator.choice([*MARKERS, "import os"]), *lines])
            + "\n"
        )
        if ours := percent.read(text):
            accepted += 1
            found = [(c["cell_type"], c["source"], c["metadata"].get("tags")) for c in ours["cells"]]
            cells = jupytext.reads(text, {"extension": ".py"}).cells
            assert found == [(c.cell_type, c.source, c.metadata.get("tags")) for c in cells], text
    assert accepted > 500

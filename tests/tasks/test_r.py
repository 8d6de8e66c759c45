"""R scripts, on a real IRkernel."""

import os
import sys

import nbformat
import pytest
from jupyter_client.kernelspec import find_kernel_specs

SCRIPT = r"""
# %% tags=["parameters"]
upstream <- NULL
product <- NULL

# %%
source("lib/outer.R")
total <- scale * read.csv(file.path("data", "base.csv"))$n + length(list.files("parts")) + bonus()
writeLines(c(format(total), label, format(options$on)), product$data)
data.frame(total)

# %%
plot(1:3)
"""


@pytest.fixture
def r_project(project):
    project.write(
        "pipeline.yaml",
        r"""
        tasks:
          - source: total.R
            product: {nb: out/total.ipynb, data: out/total.txt}
            params: {scale: 10, label: 'a "b" \ c', options: {"on": true}}
        """,
    )
    project.write("total.R", SCRIPT)
    project.write("lib/outer.R", 'source("lib/inner.R")')
    project.write("lib/inner.R", 'bonus <- function() as.numeric(Sys.getenv("BONUS", "100"))')
    project.write("data/base.csv", "n\n2")
    project.write("parts/a.txt", "a")
    return project


@pytest.fixture
def needs_r():
    if "ir" not in find_kernel_specs():
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("R's IRkernel is not installed")


def test_an_r_script_builds_and_is_stale_after_each_change_to_what_it_names(needs_r, r_project, monkeypatch):
    project, context = r_project, r_project.context()
    assert context.run().ran == ["total"]
    assert project.read("out/total.txt") == '121\na "b" \\ c\nTRUE\n'
    notebook = nbformat.read(project / "out/total.ipynb", 4)
    nbformat.validate(notebook)
    assert notebook.metadata.kernelspec.name == "ir"
    assert "<table" in notebook.cells[2].outputs[0].data["text/html"]
    assert "image/png" in notebook.cells[3].outputs[0].data

    def state():
        return context.status().as_json()["nodes"][0]["state"]

    for name, old, new in [
        ("lib/inner.R", "100", "200"),
        ("data/base.csv", "2", "3"),
        ("parts/a.txt", "a", "b"),
    ]:
        assert state() == "fresh"
        project.edit(name, old, new)
        assert state() == "stale", name
        project.edit(name, new, old)
    with monkeypatch.context() as patch:
        patch.setenv("BONUS", "1")
        assert state() == "stale"
    project.write("parts/b.txt", "b")
    assert state() == "stale"


def test_an_r_error_names_its_cell(needs_r, r_project):
    r_project.edit("total.R", "source(", 'stop("no luck")\nsource(')
    failed = r_project.cli("build", expect=1)
    assert "total.R, cell 2, from line 6" in failed.text and "no luck" in failed.text
    assert os.listdir(r_project / "out") == ["total.partial.ipynb"]


def test_without_irkernel_the_message_says_how_to_get_it(r_project):
    # The task's process then finds kernels only in this Python's environment.
    hide = "import jupyter_core.paths\njupyter_core.paths.SYSTEM_JUPYTER_PATH[:] = []"
    site = r_project.write("site/sitecustomize.py", hide).parent
    failed = r_project.cli("build", expect=1, env={"PYTHONPATH": str(site), "JUPYTER_PATH": sys.prefix})
    assert "total.R: it needs R with IRkernel" in failed.text and "r-cran-irkernel" in failed.text

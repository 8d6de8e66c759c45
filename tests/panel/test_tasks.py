"""The tasks of a `pipeline.yaml`: their progress, and their sources opened from the panel."""

import re

import pytest
from playwright.sync_api import expect

from tests.harness import LOAD, Project

FILES = {
    "pipeline.yaml": """
        tasks:
          - source: steps.fetch
            product: out/raw.txt
          - source: scripts/clean.py
            product: {nb: out/clean.ipynb, data: out/clean.txt}
            params: {times: 2}
          - source: scripts/chart.R
            product: out/chart.ipynb
          - source: scripts/report.ipynb
            product: out/report.ipynb
          - source: scripts/count.sql
            product: out/count.csv
            client: steps.database
        """,
    "steps.py": """
        def database():
            return "sqlite://"

        def fetch(product):
            product.write_text("ab")
        """,
    "scripts/clean.py": """
        # %% tags=["parameters"]
        upstream = ["fetch"]
        product = None
        times = 1

        # %%
        import time
        from pathlib import Path

        written = Path(product["data"])
        while not written.with_name("go").exists():
            time.sleep(0.02)

        # %%
        written.write_text(Path(upstream["fetch"]).read_text() * times)
        """,
    "scripts/chart.R": '# %% tags=["parameters"]\nupstream = NULL\n\n# %%\nplot(1)',
    "scripts/count.sql": "SELECT 1 AS n",
}


@pytest.fixture(scope="module")
def project(shared_lab, server):
    project = Project(server.root / "tasks", marked=False)
    for name, text in FILES.items():
        project.write(name, text)
    project.notebook("scripts/report.ipynb", "upstream = None")
    shared_lab.open(project.notebook("main.ipynb", LOAD))
    shared_lab.run_all()
    yield project
    shared_lab.close_all()


@pytest.fixture
def lab(shared_lab, project):
    shared_lab.open(project / "main.ipynb")
    return shared_lab


def open_source(lab, task, button, path):
    """Returns the type of the document that opened."""
    lab.select(task)
    lab.press(button)
    lab.page.wait_for_function("path => jupyterapp.shell.currentWidget?.context?.path === path", arg=path)
    return lab.page.evaluate(
        """async () => {
            const widget = jupyterapp.shell.currentWidget;
            await widget.revealed;
            return widget.content.model.cells ? (window.notebookPanel = widget) && 'notebook' : 'text';
        }"""
    )


def test_a_script_shows_its_progress_and_opens_as_a_notebook_with_a_builds_variables(lab, project):
    lab.select("clean")
    lab.press("Run up to here")
    expect(lab.node("clean")).to_contain_text(re.compile(r"[12] of [34] cells"))
    project.write("out/go", "")
    expect(lab.outcome).to_contain_text("2 ran")
    (project / "out/clean.txt").unlink()

    assert open_source(lab, "clean", "Open as a notebook", "tasks/scripts/clean.py") == "notebook"
    lab.press("Load the extension")
    expect(lab.cell(0)).to_contain_text("task clean: set upstream, product, times")
    lab.run_all()
    assert project.read("out/clean.txt") == "abab"


@pytest.mark.parametrize(
    ("task", "file", "button", "opened"),
    [
        ("fetch", "steps.py", "Go to the file", "text"),
        ("count", "scripts/count.sql", "Go to the file", "text"),
        ("report", "scripts/report.ipynb", "Open as a notebook", "notebook"),
        ("chart", "scripts/chart.R", "Open as a notebook", "notebook"),
    ],
)
def test_each_kind_of_source_opens_in_its_own_way(lab, task, file, button, opened):
    assert open_source(lab, task, button, f"tasks/{file}") == opened

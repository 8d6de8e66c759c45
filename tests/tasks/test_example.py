"""The five scripts in notebooks/tasks."""

import shutil

import nbformat

from tests.harness import REPO, Project

HEAVY = {"pandas", "numpy", "IPython", "jupytext", "nbformat", "nbclient", "jupyter_client", "sqlalchemy"}


def test_the_example_builds_and_then_reruns_only_what_an_edit_affects(tmp_path):
    made = shutil.ignore_patterns("output", ".*")
    project = Project(
        shutil.copytree(REPO / "notebooks/tasks", tmp_path / "tasks", ignore=made), marked=False
    )

    def build():
        finished = project.process("-X", "importtime", "-m", "pipeline_magic", "build", "--json")
        assert HEAVY.isdisjoint(line.rpartition("|")[2].strip() for line in finished.err.splitlines())
        return sorted(finished.ran)

    assert build() == ["1-collect", "2-inspect", "3-clean", "4-summarise", "5-chart"]
    chart = nbformat.read(project / "output/5-chart.ipynb", 4)
    assert ["image/png" in cell.outputs[0].data for cell in chart.cells[-2:]] == [True, True]
    assert build() == []

    project.edit("3-clean.py", "longest = 180", "longest = 200")  # no ride is in between
    assert build() == ["3-clean"]

    project.edit("3-clean.py", "longest = 200", "longest = 30")
    assert build() == ["3-clean", "4-summarise", "5-chart"]

"""`new`, `install` and `info`."""

import json
import subprocess
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder

from pipeline_magic import __version__
from pipeline_magic.project import wheels
from tests.commands import call, refusal
from tests.harness import LOAD, REPO, Project


@pytest.fixture
def desk(tmp_path):
    return Project(tmp_path, marked=False)


def test_a_blank_project_takes_a_notebook_and_runs_it(desk):
    call(desk, "new", "Kedro-Tutorial")
    project = Project(desk / "Kedro-Tutorial", marked=False)
    project.notebook("notebooks/a.ipynb", "%%node\ndef one():\n    return 1")

    assert "src/kedro_tutorial/nodes/a.py" in call(project, "jupyter", "convert", "--all").out
    assert project.context().run().ran == ["one"]
    call(project, "viz", "-o", "graph.mmd")
    assert "one" in project.read("graph.mmd")


def test_new_asks_for_a_name_and_does_not_hide_a_library(desk):
    assert "pipeline-magic new NAME" in refusal(desk, "new")
    call(desk, "new", typed="Pandas\n")

    assert (desk / "Pandas/src/pandas_project/__init__.py").is_file()


def test_new_overwrites_nothing(desk):
    desk.write("shop/notes.txt", "mine")

    assert "not an empty folder" in refusal(desk, "new", "shop")
    assert "not an empty folder" in refusal(desk, "new", "shop/notes.txt")
    assert "Did you mean `spaceflights`?" in refusal(desk, "new", "other", "--example", "spaceflight")


def test_git_sees_no_secret_of_a_new_project(desk):
    call(desk, "new", "shop")
    for name in ("conf/local/credentials.yml", "conf/local/catalog.yml", "conf/prod/credentials_db.yml"):
        desk.write(f"shop/{name}", "password: x")
    subprocess.run(["git", "init", "-q"], cwd=desk / "shop", check=True)

    seen = subprocess.check_output(["git", "ls-files", "-o", "--exclude-standard", "conf"], cwd=desk / "shop")

    assert seen.split() == [b"conf/base/catalog.yml", b"conf/base/parameters.yml", b"conf/local/.gitignore"]


def test_the_plain_analysis_example_runs_at_once(desk):
    call(desk, "new", "rides", "--example", "plain-analysis")
    project = Project(desk / "rides", marked=False)

    call(project, "run")

    assert json.loads(project.read("data/rush_hour.json"))["hour"] == 17


def test_the_examples_come_from_the_wheel_when_there_is_no_checkout(desk):
    (wheel,) = WheelBuilder(str(REPO)).build(directory=str(desk.root), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(desk / "site")
    code = """
import pipeline_magic
from pipeline_magic.cli import tree
for name in ("tasks", "spaceflights", "plain_analysis"):
    tree.main(["new", f"../{name}", "--example", name], standalone_mode=False)
print(pipeline_magic.__file__)
"""
    assert str(desk / "site/pipeline_magic") in desk.process("-c", code, folder="site").out

    assert (desk / "spaceflights/data/flights/shuttles.xlsx").is_file()
    assert (desk / "plain_analysis/notebooks/plain_analysis.ipynb").is_file()
    assert len(call(Project(desk / "tasks", marked=False), "status", "--json").names("stale")) == 5


def test_the_magic_has_the_commands_and_deletes_nothing_when_nobody_can_answer(project, start_kernel):
    kernel = start_kernel(project.root)
    kernel.run(LOAD)

    assert "pipelines/de/nodes.py" in kernel.run("%pipeline pipeline create de").text
    assert "--yes" in kernel.run("%pipeline pipeline delete de", fails=True).text
    assert "de" in kernel.run("%pipeline pipeline list").text.split()


def test_install_reads_the_requirements_where_early_kedro_kept_them(project, tmp_path, monkeypatch):
    assert "requirements.txt" in refusal(project, "install")
    project.write("requirements.txt", "# none yet")
    assert "Nothing to install" in call(project, "install").out
    (project / "tool-1.0-py3-none-any.whl").write_bytes(wheels.build("tool", "1.0", {"__init__.py": b""}, []))
    project.write("src/requirements.txt", "./tool-1.0-py3-none-any.whl")
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_TARGET", str(tmp_path / "site"))

    assert "Successfully installed tool" in call(project, "install").out
    assert (tmp_path / "site/tool/__init__.py").is_file()

    project.write("src/requirements.txt", "./absent-1.0-py3-none-any.whl")
    assert "were not installed" in call(project, "install", expect=1).err


def test_info_gives_versions_even_in_a_faulty_project(project):
    assert json.loads(call(project, "info", "--json").out)["root"] == str(project.root)
    project.write("pyproject.toml", "[tool")

    shown = call(project, "info").out

    assert __version__ in shown
    assert "not valid TOML" in shown

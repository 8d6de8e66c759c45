"""The package as users get it: built, and installed outside the checkout."""

import json
import os
import shutil
import subprocess
import sys

import pytest

from tests.harness import LOAD, REPO

CELLS = [
    LOAD,
    "import pipeline_magic\nprint(pipeline_magic.__file__)",
    "%%catalog\norders: {type: pandas.CSVDataset, filepath: data/orders.csv}",
    "%%params\nvat: 0.5",
    "%%node orders, params:vat -> total\ndef add_up(orders, vat):\n    return orders.cost.sum() * (1 + vat)",
    "%pipeline run",
    "float(context.catalog.load('total'))",
]


def run(*args, **options):
    done = subprocess.run(list(map(str, args)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """A git repository of the working tree."""
    if not shutil.which("git") or not (REPO / ".git").exists():
        pytest.skip("this is not a git checkout")
    folder = tmp_path_factory.mktemp("clone")
    for name in run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=REPO).split("\0"):
        if (REPO / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPO / name, folder / name)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init", "-q"], ["add", "-A"], [*identity, "commit", "-qm", "Copy"]):
        run("git", *command, cwd=folder)
    return folder


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_copy_installed_without_node_has_the_panel_and_runs(source, clone, project, tmp_path, monkeypatch):
    pip = [sys.executable, "-m", "pip", "--quiet"]
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    requirement = f"git+{clone.as_uri()}"
    programs = tmp_path / "programs"
    programs.mkdir()
    (programs / "git").symlink_to(shutil.which("git"))
    without_node = os.environ | {"PATH": str(programs)}
    if source == "wheel":
        run(*pip, "wheel", *offline, "--wheel-dir", tmp_path, clone, env=without_node)
        (requirement,) = tmp_path.glob("*.whl")
    target = tmp_path / "site-packages"
    run(*pip, "install", *offline, "--target", target, requirement, env=without_node)
    panel = target / "share/jupyter/labextensions/pipeline-magic"
    # The browser tests serve these very files.
    assert contents(panel) == contents(clone / "labextension/prebuilt")
    assert (
        panel / json.loads((panel / "package.json").read_bytes())["jupyterlab"]["_build"]["load"]
    ).is_file()
    monkeypatch.setenv("PYTHONPATH", str(target))
    project.write("data/orders.csv", "cost\n2\n4")
    project.notebook("sales.ipynb", *CELLS)

    replies = project.execute("sales.ipynb")
    assert replies[1].text.startswith(str(target))
    assert replies[-1].text == "9.0"

    command = target / "bin" / "pipeline-magic"
    run(command, "convert", "--all", cwd=project.root)
    (project / "sales.ipynb").unlink()
    report = json.loads(run(command, "run", "--json", "--params", "vat=1", cwd=project.root))
    assert [(node["name"], node["state"]) for node in report["nodes"]] == [("add_up", "ran")]


@pytest.mark.parametrize("code", ["import pipeline_magic", "from pipeline_magic.cli import main; main()"])
def test_importing_and_asking_for_help_load_neither_pandas_nor_ipython(code, project):
    imported = project.process("-X", "importtime", "-c", code, "--help").err

    assert "pipeline_magic" in imported
    assert "pandas" not in imported
    assert "IPython" not in imported

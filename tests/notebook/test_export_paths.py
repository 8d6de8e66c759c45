"""Literal paths lead to the same place from the root as they did from beside the notebook."""

import pytest

from pipeline_magic.notebook.document import module_name, read_document
from pipeline_magic.notebook.export import export


def exported(project, code, before=""):
    for name in ("notebooks/near.csv", "notebooks/part_1.csv", "notebooks/raw/a.csv", "data/far.csv"):
        project.write(name, "1")
    path = project.notebook("notebooks/nb.ipynb", before, f"%%node\ndef f():\n    return {code}")
    return export(read_document(path, "nb.ipynb"), project.root, lambda name: False)


IMPORTS = "import os\nfrom pathlib import Path\nname = 'x'"
MOVED = {
    '"../data/far.csv"': '"data/far.csv"',
    '"../../up.csv"': '"../up.csv"',
    '"é", r"../data/é.csv"': '"é", r"data/é.csv"',
    '"near.csv"': '"notebooks/near.csv"',
    '"./near.csv"': '"notebooks/near.csv"',
    '"raw/new.csv"': '"notebooks/raw/new.csv"',
    '"*.csv"': '"notebooks/*.csv"',
    'f"../data/{name}.csv"': 'f"data/{name}.csv"',
    'f"../{name}"': 'f"./{name}"',
    'f"part_{name}.csv"': 'f"notebooks/part_{name}.csv"',
    '"part_{}.csv".format(1)': '"notebooks/part_{}.csv".format(1)',
    '"../" + name': '"./" + name',
    'Path("..") / "data" / "near.csv"': 'Path(".") / "data" / "near.csv"',
    'Path("raw").joinpath("near.csv")': 'Path("notebooks/raw").joinpath("near.csv")',
    'os.path.join("..", "raw", "near.csv")': 'os.path.join(".", "raw", "near.csv")',
    "os.path.join(os.pardir, name)": 'os.path.join(".", name)',
    "Path.cwd().parent": '(Path.cwd() / "notebooks").parent',
    "Path().resolve().parent": 'Path("notebooks").resolve().parent',
    'os.path.abspath("")': 'os.path.abspath("notebooks")',
    "os.listdir()": 'os.listdir("notebooks")',
    'f"{os.getcwd()}/near.csv"': 'f"{os.path.abspath("notebooks")}/near.csv"',
    "f\"{open('../a').read()}\"": "f\"{open('a').read()}\"",
    'dict(data_dir="raw")': 'dict(data_dir="notebooks/raw")',
    '"sqlite:///../data/a.db"': '"sqlite:///data/a.db"',
}
LEFT = [
    '"raw", "..", ".", "...", "new.csv", "data/far.csv", "/near.csv", "https://host/../x", b"../x"',
    'name.replace("../", ""), name.split("./"), name.endswith("near.csv")',
    'f"{name}/near.csv", f"{name}.csv", name + "near.csv"',
    'dict(direction="raw", subdir="raw")',
]


@pytest.mark.parametrize(("code", "expected"), MOVED.items())
def test_a_path_is_moved_and_reported(project, code, expected):
    result = exported(project, code, IMPORTS)
    assert f"    return {expected}\n" in result.module
    assert result.notes[0].startswith("nb.ipynb, cell 2, line 3: the path ")


@pytest.mark.parametrize("code", LEFT)
def test_other_strings_are_left_alone(project, code):
    result = exported(project, code, IMPORTS)
    assert f"    return {code}\n" in result.module
    assert result.notes == []


@pytest.mark.parametrize(
    "change",
    [
        "%cd ..",
        "cd ..",
        "%cd -q '../'",
        "import os; os.chdir('..')",
        "%%node\nimport os\nos.chdir('..')",
        "import os, pathlib\nif 'notebooks' in os.getcwd():\n    os.chdir(pathlib.Path.cwd().parent)",
    ],
)
def test_paths_start_where_the_notebook_went(project, change):
    module = exported(project, '"../up.csv", "near.csv"', change).module
    assert '"../up.csv", "near.csv"' in module
    assert "chdir" not in module


def test_a_file_read_before_a_change_of_folder_is_moved(project):
    module = exported(project, "A, B", 'A = open("near.csv").read()\n%cd ..\nB = open("data/far.csv")').module
    assert 'A = open("notebooks/near.csv").read()\nB = open("data/far.csv")' in module


def test_a_change_of_folder_inside_a_string_is_none(project):
    assert '"data/far.csv"' in exported(project, '"../data/far.csv"', 'HELP = """\n%cd ..\n"""').module


def test_a_change_to_a_computed_folder_is_reported(project):
    assert "cell 1, line 2: this change of folder" in exported(project, "1", "top = '..'\n%cd {top}").notes[0]


@pytest.mark.parametrize(
    ("stem", "name"),
    [("01 Données-brutes", "nb_01_Donnees_brutes"), ("class", "nb_class"), ("売上", "売上"), ("???", "nb")],
)
def test_any_notebook_name_becomes_an_importable_one(stem, name):
    assert module_name(stem) == name

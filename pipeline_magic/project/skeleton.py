"""`new`: the files of a blank project, and the examples that ship with the package."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

lazy import numpy as np
lazy import pandas as pd

from pipeline_magic.errors import DefinitionError, quoted, suggest
from pipeline_magic.project.conf_files import LOCAL_IGNORE
from pipeline_magic.project.convert import convert
from pipeline_magic.project.layout import read_layout
from pipeline_magic.project.registry import REGISTRY
from pipeline_magic.project.writing import explained, files_in, write

#: Each example's file or folder, and what it needs installed.
EXAMPLES = {
    "spaceflights": ("spaceflights.ipynb", ["scikit-learn"]),
    "plain_analysis": ("plain_analysis.ipynb", ["matplotlib"]),
    "tasks": ("tasks", ["matplotlib"]),
}

_GITIGNORE = """\
# Secrets, and settings for one machine
conf/local/*
!conf/local/.gitignore
conf/**/credentials*
.env

# Data, and what runs make
data/*
!data/.gitkeep
output/
dist/
.pipeline-magic/

.venv/
__pycache__/
.ipynb_checkpoints/
"""
_PYPROJECT = """\
[tool.pipeline-magic]
package = "{package}"

[tool.pytest.ini_options]
pythonpath = ["src"]
addopts = "--import-mode=importlib"
"""
_README = """\
# {name}

| Command | Does |
|---|---|
| `pipeline-magic install` | installs what `requirements.txt` lists |
| `pipeline-magic convert --all` | exports the notebooks' nodes to `src/{package}/nodes/` |
| `pipeline-magic pipeline create NAME` | starts a pipeline in `src/{package}/pipelines/` |
| `pipeline-magic run` | runs what is out of date |

Datasets and parameters go in `conf/base/`. Credentials go in `conf/local/credentials.yml`, which git ignores.
"""
_CATALOG = """\
# Where each dataset is stored, by a path from the project's root:
#
# orders:
#   type: pandas.CSVDataset
#   filepath: data/orders.csv
"""


def new_project(folder: Path, example: str | None = None) -> Path:
    """Returns the root. The folder has to be new or empty."""
    root = Path(os.path.realpath(folder.expanduser()))
    example = example and example.lower().replace("-", "_").removesuffix(".ipynb")
    if example is not None and example not in EXAMPLES:
        hint = suggest(example, EXAMPLES) or f" There are: {quoted(EXAMPLES)}."
        raise DefinitionError(f"There is no example `{example}`.{hint}")
    with explained():
        if root.exists() and (not root.is_dir() or set(os.listdir(root)) - {".git", ".venv"}):
            raise DefinitionError(f"{root} exists already, and is not an empty folder. Choose another name.")
        files: dict[str, str | bytes] = {**_blank(root, EXAMPLES[example][1] if example else [])}
        files |= _example(example) if example else {}
    for name, content in files.items():
        write(root / name, content)
    if example == "spaceflights":
        _invent_flights(root)
    if example and example != "tasks":
        convert(read_layout(root), None)
    return root


def _blank(root: Path, requirements: list[str]) -> dict[str, str]:
    # The default for a folder of this name, which hides no library.
    package = read_layout(root / root.name.lower()).package
    return {
        ".gitignore": _GITIGNORE,
        "README.md": _README.format(name=root.name, package=package),
        "pyproject.toml": _PYPROJECT.format(package=package),
        "requirements.txt": "\n".join(["# What the nodes import, one package a line.", *requirements, ""]),
        "conf/base/catalog.yml": _CATALOG,
        "conf/base/parameters.yml": "# A node reads `vat: 0.2` as its input `params:vat`.\n",
        "conf/local/.gitignore": LOCAL_IGNORE,
        "data/.gitkeep": "",
        "notebooks/.gitkeep": "",
        f"src/{package}/__init__.py": "",
        f"src/{package}/nodes/__init__.py": "",
        f"src/{package}/pipelines/__init__.py": "",
        f"src/{package}/pipeline_registry.py": REGISTRY,
    }


def _example(name: str) -> Iterator[tuple[str, bytes]]:
    package = Path(__file__).parents[1]
    # A wheel carries the examples. An editable install finds them in its checkout.
    home = package / "examples" if (package / "examples").is_dir() else package.parent / "notebooks"
    source = home / EXAMPLES[name][0]
    if not source.exists():
        raise DefinitionError(f"This installation lacks {source}. Install it again from its source.")
    if source.is_file():
        # In a project, a notebook is one folder below the data.
        yield f"notebooks/{source.name}", source.read_bytes().replace(b'Path(\\"data/', b'Path(\\"../data/')
        return
    for file in files_in(source):
        parts = file.relative_to(source).parts
        if parts[0] != "output" and not any(part.startswith(".") for part in parts):
            yield "/".join(parts), file.read_bytes()


def _invent_flights(root: Path) -> None:
    """The notebook makes up its raw files in a cell that no run executes, so a first run would lack them."""
    cells = json.loads((root / "notebooks/spaceflights.ipynb").read_bytes())["cells"]
    source = next(text for cell in cells if (text := "".join(cell["source"])).startswith("def invent_data"))
    names: dict[str, Any] = {"np": np, "pd": pd}
    exec(source.partition("\nif ")[0], names)
    names["invent_data"](root / "data/flights")

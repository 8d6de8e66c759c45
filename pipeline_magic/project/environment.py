"""`install` and `info`: the Python environment that a project runs in."""

import importlib.metadata
import importlib.util
import platform
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pipeline_magic.errors import DefinitionError, PipelineMagicError
from pipeline_magic.project.layout import Layout
from pipeline_magic.project.writing import read_text
from pipeline_magic.version import __version__

_REQUIREMENTS = ("requirements.txt", "src/requirements.txt")
_LIBRARIES = ("ipython", "ipykernel", "jupyterlab", "pandas", "pygraphviz", "kedro", "kedro-datasets")


def install(layout: Layout, say: Callable[[str], None]) -> None:
    """Install the project's requirements beside this package. `say` gets the installer's lines."""
    files = [name for name in _REQUIREMENTS if (layout.root / name).is_file()]
    project = tomllib.loads(read_text(layout.root / "pyproject.toml") or "").get("project", {})
    named = [str(each) for each in project.get("dependencies", ())]
    if not files and not named:
        raise DefinitionError(
            f"{layout.root} has no requirements. List them in requirements.txt or src/requirements.txt, "
            "or as `dependencies` in the [project] table of pyproject.toml."
        )
    lines = (line.strip() for name in files for line in (read_text(layout.root / name) or "").splitlines())
    if not named and not any(line and not line.startswith("#") for line in lines):
        say(f"Nothing to install: no package is listed in {' or '.join(files)}.")
        return
    command = [*_installer(), *(f"--requirement={name}" for name in files), "--", *named]
    with subprocess.Popen(
        command,
        cwd=layout.root,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        for line in process.stdout or ():
            say(line.rstrip())
    if process.returncode:
        sources = " and ".join(files + ["pyproject.toml"] * bool(named))
        raise PipelineMagicError(f"The requirements in {sources} were not installed. The cause is above.")


def _installer() -> list[str]:
    if importlib.util.find_spec("pip"):
        return [sys.executable, "-m", "pip", "install"]
    if uv := shutil.which("uv"):
        return [uv, "pip", "install", "--python", sys.executable]
    raise DefinitionError(f"{sys.executable} has no pip. Add it with `python -m ensurepip`.")


def versions() -> dict[str, str]:
    found = {
        "pipeline-magic": f"{__version__}, in {Path(__file__).parents[1]}",
        "python": f"{platform.python_version()}, at {sys.executable}",
    }
    for name in _LIBRARIES:
        with suppress(importlib.metadata.PackageNotFoundError):
            found[name] = importlib.metadata.version(name)
    return found


def paths(layout: Layout) -> dict[str, str]:
    places = {"code": layout.code, "conf": layout.root / "conf", "store": layout.root / ".pipeline-magic"}
    return {"root": str(layout.root), "package": layout.package} | {
        name: str(path) for name, path in places.items() if path.exists()
    }

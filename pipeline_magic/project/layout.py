"""Where a project's parts are."""

import os
import re
import sys
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from pipeline_magic.errors import DefinitionError, suggest
from pipeline_magic.fingerprint.ownership import is_installed
from pipeline_magic.notebook.document import module_name
from pipeline_magic.store.store import DEFAULT_SIZE_CAP

_SETTINGS = ("package", "cache_size")
_SIZE = re.compile(r"([\d.]+)\s*([KMGT]?)(I?)B?")
_NOT_THE_PROJECTS = {"node_modules", "site-packages", "__pycache__"}


@dataclass(frozen=True)
class Layout:
    root: Path
    package: str
    size_cap: int
    #: From `[tool.kedro]`: empty if that names no version, and None without that table.
    kedro_version: str | None = None
    source_dir: str = "src"

    @property
    def is_for_kedro(self) -> bool:
        """Whether pyproject.toml declares a project of Kedro 1."""
        return (self.kedro_version or "").startswith("1.")

    @property
    def src(self) -> Path:
        return self.root / self.source_dir

    @property
    def code(self) -> Path:
        return self.src / self.package

    def module_file(self, notebook: str) -> Path:
        return self.code / "nodes" / f"{notebook}.py"

    def unexported_file(self, notebook: str, source: Path) -> str:
        """What tracebacks call the module of a notebook that is run without being exported."""
        return f"{self.module_file(notebook)} (as {source.name} would export)"

    def module_of(self, notebook: str) -> str:
        return f"{self.package}.nodes.{notebook}"

    def config_file(self, kind: str, notebook: str) -> Path:
        return self.root / "conf" / "base" / f"{kind}_{notebook}.yml"

    def label(self, path: Path) -> str:
        return Path(os.path.relpath(path, self.root)).as_posix()

    def modules(self) -> list[Path]:
        """The package's Python files, without the copies that Jupyter's editor keeps."""
        files = sorted(self.code.rglob("*.py"))
        return [file for file in files if ".ipynb_checkpoints" not in file.parts and file.is_file()]

    def notebooks(self) -> Iterator[Path]:
        """Not those in hidden folders, virtual environments or other projects."""
        for folder, subfolders, files in os.walk(self.root):
            inner = (
                Path(folder, name)
                for name in sorted(subfolders)
                if name[0] != "." and name not in _NOT_THE_PROJECTS
            )
            subfolders[:] = [path.name for path in inner if not (_is_root(path) or _is_environment(path))]
            yield from (
                Path(folder, name) for name in sorted(files) if name.endswith(".ipynb") and name[0] != "."
            )


def _is_environment(folder: Path) -> bool:
    return (folder / "pyvenv.cfg").exists() or (folder / "conda-meta").exists()


def _tool_tables(folder: Path) -> dict[str, Any]:
    file = folder / "pyproject.toml"
    if not os.path.isfile(file):
        return {}
    try:
        return dict(tomllib.loads(file.read_text("utf-8-sig")).get("tool", {}))
    except ValueError as error:
        raise DefinitionError(f"{file} is not valid TOML: {error}. Fix that line.") from None


def _is_root(folder: Path) -> bool:
    if os.path.isdir(folder / "conf" / "base") or os.path.isfile(folder / "pipeline.yaml"):
        return True
    return not {"pipeline-magic", "kedro"}.isdisjoint(_tool_tables(folder))


def find_root(start: Path) -> Path:
    start = start.resolve()
    return next((folder for folder in [start, *start.parents] if _is_root(folder)), start)


def read_layout(root: Path) -> Layout:
    tools = _tool_tables(root)
    settings = {
        key.lower().replace("-", "_"): value for key, value in tools.get("pipeline-magic", {}).items()
    }
    place = f"{root / 'pyproject.toml'}, [tool.pipeline-magic]"
    for key in settings.keys() - _SETTINGS:
        raise DefinitionError(f"{place}: there is no setting `{key}`.{suggest(key, _SETTINGS)} Remove it.")
    kedro = tools.get("kedro", {})
    package = settings.get("package") or kedro.get("package_name") or _default_package(root)
    if not str(package).isidentifier():
        raise DefinitionError(
            f"{place}: `{package}` cannot be imported. Use `{module_name(str(package), 'project_')}`."
        )
    size_cap = parse_size(settings.get("cache_size", DEFAULT_SIZE_CAP), place)
    version = str(kedro.get("kedro_init_version", "")) if kedro else None
    return Layout(root, package, size_cap, version, str(kedro.get("source_dir", "src")))


def parse_size(size: object, place: str) -> int:
    match = _SIZE.fullmatch(str(size).strip().upper())
    if not match or match[1].count(".") > 1 or match[1] == ".":
        raise DefinitionError(f"{place}: `{size}` is not a size. Write one such as 500MB or 20GB.")
    return int(float(match[1]) * (1024 if match[3] else 1000) ** " KMGT".index(match[2] or " "))


def _default_package(root: Path) -> str:
    """The root's name, unless there is a package already: a clone may have another name."""
    name = module_name(root.name, "project_")
    if (root / "src" / name).is_dir():
        return name
    marks = ("nodes", "pipelines", "pipeline_registry.py", "pipeline.py")
    existing = {path.parent.name for mark in marks for path in (root / "src").glob(f"*/{mark}")}
    if len(existing) == 1:
        return existing.pop()
    libraries = [folder for folder in sys.path if is_installed(folder + os.sep)]
    taken = (
        name in sys.stdlib_module_names or name == "pipeline_magic" or PathFinder.find_spec(name, libraries)
    )
    return f"{name}_project" if taken or (root / f"{name}.py").exists() else name

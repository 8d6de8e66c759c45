"""A modular pipeline's files: where they are, and creating and deleting them."""

import keyword
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pipeline_magic.errors import DefinitionError, quoted, refuse, suggest
from pipeline_magic.notebook.document import module_name
from pipeline_magic.project.from_kedro import needs_kedro
from pipeline_magic.project.generated import read_mark
from pipeline_magic.project.layout import Layout
from pipeline_magic.project.registry import registry_file
from pipeline_magic.project.writing import files_in, move_aside, obstacles, read_text, write

_PIPELINE = '''\
"""How the nodes of `{name}` connect."""

from {library} import Pipeline, node, pipeline  # noqa: F401


def create_pipeline(**kwargs) -> Pipeline:
    # For example: node(clean, ["orders", "params:{name}.limit"], "clean_orders")
    return pipeline([])
'''
_INIT = 'from .pipeline import create_pipeline\n\n__all__ = ["create_pipeline"]\n'
_README = """\
# {name}

Say here what this pipeline does, and which datasets and parameters it reads and writes.

To keep it fit for `pipeline-magic pipeline package`, import only libraries and the modules of this folder
(`from .nodes import clean`), and list those libraries in a `requirements.txt` here.
"""
_TEST = """\
from {module} import create_pipeline


def test_no_dataset_has_two_producers():
    outputs = [name for node in create_pipeline().nodes for name in node.outputs]

    assert len(outputs) == len(set(outputs))
"""


@dataclass(frozen=True)
class Parts:
    """The places that belong to the pipeline `name`. The lists hold only those that exist."""

    layout: Layout
    name: str

    @property
    def folder(self) -> Path:
        return self.layout.code / "pipelines" / self.name

    @property
    def parameter_file(self) -> Path:
        return self.layout.config_file("parameters", self.name)

    @property
    def test_folder(self) -> Path:
        return self.layout.root / "tests" / "pipelines" / self.name

    @property
    def code(self) -> list[Path]:
        places = (self.folder, self.folder.with_suffix(".py"), self.layout.module_file(self.name))
        return [place for place in places if files_in(place)]

    @property
    def parameters(self) -> list[Path]:
        """By the names that each generation of Kedro gave them."""
        stems = (f"parameters_{self.name}", f"parameters/{self.name}", f"pipelines/{self.name}/parameters")
        base = self.layout.root / "conf" / "base"
        return [file for stem in stems for end in (".yml", ".yaml") for file in files_in(base / (stem + end))]

    @property
    def tests(self) -> list[Path]:
        places = (self.test_folder, self.layout.src / "tests" / "pipelines" / self.name)
        return [place for place in places if files_in(place)]

    @property
    def everything(self) -> list[Path]:
        return [*self.code, *self.parameters, *self.tests]

    @property
    def missing_packages(self) -> dict[Path, str]:
        files = (folder / "__init__.py" for folder in (self.layout.code, self.folder.parent))
        return {file: "" for file in files if not file.exists()}


def checked_name(name: str, place: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name) or name.startswith("_"):
        raise DefinitionError(
            f"{place}: `{name}` cannot name a pipeline, which is imported by its name. "
            f"Use `{module_name(name, 'pipeline_')}`."
        )
    return name


def existing(layout: Layout, name: str) -> Parts:
    """Looks only at files, so that it works in a project that does not import."""
    places = [*layout.code.glob("pipelines/*"), *layout.code.glob("nodes/*.py")]
    names = {place.stem for place in places if place.stem.isidentifier() and place.stem[0] != "_"}
    known = sorted(each for each in names if Parts(layout, each).code)
    if name not in known:
        hint = suggest(name, known) or (f" There are: {quoted(known)}." if known else " There is none yet.")
        code = layout.label(layout.code)
        raise DefinitionError(f"There is no pipeline `{name}` in {code}/pipelines or {code}/nodes.{hint}")
    return Parts(layout, name)


def create(layout: Layout, name: str, skip_config: bool = False) -> list[Path]:
    parts = Parts(layout, checked_name(name, "pipeline create"))
    refuse(
        f"{layout.label(place)} exists already. Choose another name, or run `pipeline delete {name}` first."
        for place in parts.code
    )
    library = "kedro.pipeline" if layout.is_for_kedro and needs_kedro(layout) else "pipeline_magic"
    files = {
        parts.folder / "__init__.py": _INIT,
        parts.folder / "nodes.py": f'"""The functions of `{name}`."""\n',
        parts.folder / "pipeline.py": _PIPELINE.format(name=name, library=library),
        parts.folder / "README.md": _README.format(name=name),
    }
    if not parts.parameters and not skip_config:
        files[parts.parameter_file] = f"# The parameters of `{name}`. They are packaged with it.\n"
    if not parts.tests:
        module = f"{layout.package}.pipelines.{name}"
        files[parts.test_folder / "test_pipeline.py"] = _TEST.format(module=module)
    refuse(obstacles(layout, files))
    for path, text in (parts.missing_packages | files).items():
        write(path, text)
    return list(files)


def delete(parts: Parts) -> tuple[Path, list[str]]:
    """Returns the folder that holds the files now, and notes."""
    layout = parts.layout
    mark = read_mark(read_text(layout.module_file(parts.name)) or "")
    kept = move_aside(layout, parts.everything)
    notes = [f"{place} still imports `{parts.name}`. Remove that before a run." for place in importers(parts)]
    if (catalog := layout.config_file("catalog", parts.name)).exists():
        notes.append(f"{layout.label(catalog)} was kept, since other pipelines may use its datasets.")
    if mark and (layout.root / mark.notebook).is_file():
        notes.append(f"{mark.notebook} was kept, so `convert --all` would write the module again.")
    return kept, notes


def importers(parts: Parts) -> Iterator[str]:
    """The places in the rest of the project that import this pipeline."""
    name = parts.name
    pattern = re.compile(
        rf"^[ \t]*(from|import) [\w.]*\b(pipelines|nodes)(\.| import (\([^)]*|[^#\n]*)\b){name}\b",
        re.MULTILINE,
    )
    for file in parts.layout.modules():
        text = read_text(file) or ""
        if parts.folder not in file.parents and (match := pattern.search(text)):
            line = text.count("\n", 0, match.start()) + 1
            yield f"{parts.layout.label(file)}, line {line}"


def registry_lines(layout: Layout, name: str) -> Iterator[str]:
    """What a registry that lists its pipelines by hand still needs."""
    file = registry_file(layout)
    if file and not re.search(rf"\b(find_pipelines|{name})\b", read_text(file) or ""):
        yield (
            f"{layout.label(file)} does not register `{name}` yet. Add these, also to `__default__`:\n"
            f"    from {layout.package}.pipelines import {name}\n"
            f'    "{name}": {name}.create_pipeline(),'
        )

"""A notebook as a module and configuration files, as text. Nothing is run and nothing is written."""

import ast
import os
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

lazy import yaml

from pipeline_magic.errors import DefinitionError, refuse
from pipeline_magic.graph.names import listed
from pipeline_magic.notebook.cells import Cell, Statement
from pipeline_magic.notebook.document import Document
from pipeline_magic.notebook.magics import MAGIC, magics_in
from pipeline_magic.notebook.paths import Edit, Mover, edited, folder_changes, yaml_edits
from pipeline_magic.notebook.render import render
from pipeline_magic.notebook.selection import Selection, makes_a_folder
from pipeline_magic.notebook.wiring import Spec, Wiring
from pipeline_magic.source.depth import unparse
from pipeline_magic.source.strings import called_name
from pipeline_magic.source.trees import imports_of, own_nodes

_SETUP_MAGICS = ("%env", "%set_env", "%run", "%dotenv", "%store")
# These make a path and do not look at the disk, so it matters where the path is used.
_MAKES_A_PATH = ("Path", "PurePath", "join", "joinpath", "format", "dict")


@dataclass
class Export:
    document: Document
    specs: list[Spec]
    #: None if the notebook has no node.
    module: str | None = None
    #: For "catalog" and "params": each cell, with its YAML.
    config: dict[str, list[tuple[Cell, str]]] = field(default_factory=lambda: defaultdict(list))
    notes: list[str] = field(default_factory=list)
    #: Those of the notes that say where the module may not do what the kernel did.
    warnings: list[str] = field(default_factory=list)
    #: The modules beside the notebook that it imports, each with its folder from the root.
    helpers: dict[str, str] = field(default_factory=dict)

    @property
    def inputs(self) -> dict[str, Spec]:
        return {name: spec for spec in self.specs for each in spec.instances for name in listed(each.inputs)}


def export(document: Document, root: Path, datasets: Callable[[str], bool]) -> Export:
    """Raises DefinitionError with every reason why the module would not do what the notebook does."""
    # A kernel may well run such a cell, so what it does cannot be left out.
    refuse(str(cell.syntax_error) for cell in document.cells if cell.is_unread and cell.is_too_complex)
    wiring = Wiring(document.cells, datasets)
    selection = Selection(wiring)
    faults = [fault for spec in wiring.specs for fault in spec.faults]
    # A refused node's own message is the better one for its line.
    told = {fault.partition(": ")[0] for fault in faults}
    problems = [problem for problem in selection.problems if problem.partition(": ")[0] not in told]
    refuse([*wiring.problems, *faults, *clashes(wiring.specs), *_misplaced_headers(document), *problems])
    folders = _working_folders(document)
    mover = Mover(root, folders[None])
    result = Export(document, wiring.specs)
    for cell in document.cells:
        if cell.config:
            kind, text = cell.config
            moves = _parameter_edits(text, mover) if kind == "params" else []
            result.config[kind].append((cell, "\n".join(edited(text.split("\n"), moves))))
            result.notes += _moved(cell, moves)
    if wiring.specs:
        result.helpers = _helpers(selection, root, [document.path.parent, mover.folder])
        movers = {s: Mover(root, folders[s]) if s in folders else mover for s in selection.statements}
        edits = {s: list(each.edits(s.node, s.lines)) for s, each in movers.items()}
        result.notes += [note for s, moves in edits.items() for note in _moved(s.cell, moves)]
        result.module = _module(result, selection, edits, mover)
        result.warnings += _left_behind(document, selection)
        result.notes += result.warnings
        result.notes += _reassigned(selection, wiring)
    return result


def _module(result: Export, selection: Selection, edits: dict[Statement, list[Edit]], mover: Mover) -> str:
    pipelines: dict[str, list[Spec]] = defaultdict(list)
    named = any(spec.declaration.header.pipeline for spec in result.specs)
    for spec in result.specs:
        pipelines[spec.declaration.header.pipeline or result.document.name * named].append(spec)

    def move(pattern: str) -> str:
        old, new = mover.moved(pattern) or ("", "")
        return new + pattern[len(old) :]

    text = render(selection, pipelines, edits, result.helpers, move)
    _check_compiles(text, selection)
    return text


def _check_compiles(text: str, selection: Selection) -> None:
    """A kernel takes top-level `await`, which a module does not; a function takes no `import *`."""
    with warnings.catch_warnings(action="ignore"):
        try:
            compile(text, "module", "exec", dont_inherit=True)
        except SyntaxError:
            for statement in selection.statements:
                try:
                    compile(ast.Module([statement.node], []), "module", "exec", dont_inherit=True)
                except SyntaxError as error:
                    place = statement.cell.at(error.lineno or 1)
                    raise DefinitionError(
                        f"{place}: a module cannot hold this ({error.msg}). Rewrite it."
                    ) from None
            raise


def _imported(statement: Statement) -> Iterator[str]:
    for node in ast.walk(statement.node):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from (item.module.partition(".")[0] for item in imports_of(node))


def is_module_in(folder: Path, name: str) -> bool:
    return bool(name) and ((folder / f"{name}.py").is_file() or any((folder / name).glob("*.py")))


def _helpers(selection: Selection, root: Path, folders: list[Path]) -> dict[str, str]:
    names = sorted({name for s in selection.statements for name in _imported(s)} - sys.stdlib_module_names)
    return {
        name: Path(os.path.relpath(folder, root)).as_posix()
        for folder in folders
        for name in names
        if is_module_in(folder, name)
    }


def _working_folders(document: Document) -> dict[Statement | None, Path]:
    """Where each statement that may read a file runs, given `%cd ..` and the like. None is for the nodes."""
    folder = document.path.parent
    folders: dict[Statement | None, Path] = {}
    for statement in (s for cell in document.cells for s in cell.statements):
        calls = (node for node in own_nodes([statement.node]) if isinstance(node, ast.Call))
        if not statement.is_code and any(called_name(call) not in _MAKES_A_PATH for call in calls):
            folders[statement] = folder
        for _, target in folder_changes(statement):
            folder = Path(os.path.normpath(folder / os.path.expanduser(target or ".")))
    return folders | {None: folder}


def _parameter_edits(text: str, mover: Mover) -> list[Edit]:

    try:
        return list(yaml_edits(text, mover))
    except yaml.YAMLError:
        return []  # whoever reads the configuration reports it


def clashes(specs: list[Spec]) -> Iterator[str]:
    names: dict[str, Spec] = {}
    outputs: dict[str, Spec] = {}
    for spec in specs:
        place = spec.declaration.place
        for instance in spec.instances:
            if (other := names.setdefault(instance.name, spec)) is not spec:
                yield (
                    f"{place}: the node `{instance.name}` is also at {other.declaration.place}. "
                    "Delete one, rename its function, or give it --name."
                )
                continue
            for name in listed(instance.outputs):
                if (other := outputs.setdefault(name, spec)) is not spec:
                    yield (
                        f"{place}: `{name}` is also the output of `{other.declaration.name}`, at "
                        f"{other.declaration.place}. Delete one node, or rename its output."
                    )


def _magics(document: Document) -> Iterator[tuple[str, str]]:
    for cell in document.cells:
        for statement in cell.statements:
            if MAGIC in statement.usage.names:
                yield from ((cell.at(line), text) for line, text in magics_in(statement.node))


def _misplaced_headers(document: Document) -> Iterator[str]:
    for place, text in _magics(document):
        if re.match(r"%%(node|catalog|params)\b", text):
            yield f"{place}: `{text.split()[0]}` only works on a cell's first line. Move it there."


def _moved(cell: Cell, edits: list[Edit]) -> list[str]:
    return [f"{cell.at(edit.line)}: the path {edit.before} is {edit.after} from the root." for edit in edits]


def _brief(statement: Statement) -> str:
    """A line's start. What is assigned may be a secret."""
    text = unparse(statement.node).split("\n")[0]
    return text.partition(" = ")[0] + " = ..." * (" = " in text) if len(text) < 80 else f"{text[:40]}..."


def _binds_by_text(statement: Statement) -> bool:
    return not statement.is_code and (
        "exec" in statement.usage.names or "globals" in statement.changes.within
    )


def _left_behind(document: Document, selection: Selection) -> Iterator[str]:
    chosen = set(selection.statements)
    plain = (s for cell in document.cells if not cell.is_node_cell for s in cell.statements)
    unseen = (s for s in plain if s not in chosen and (makes_a_folder(s) or _binds_by_text(s)))
    for statement in [*selection.untagged, *unseen]:
        if not any(folder_changes(statement)):
            yield (
                f"{statement.place}: `{_brief(statement)}` looks like setup, and was left behind. "
                "If the nodes need it, put it in a cell of its own that starts with %%node."
            )
    for statement in selection.doubtful:
        yield (
            f"{statement.place}: `{_brief(statement)}` was left behind. "
            "If it changes what a node uses, move it into that node."
        )
    for place, text in _magics(document):
        if text.startswith(_SETUP_MAGICS):
            yield f"{place}: `{text.split()[0]}` was left behind. If nodes need it, write it in plain Python."
    for cell in document.cells:
        for line, target in (change for s in cell.statements for change in folder_changes(s)):
            if target is None:
                yield (
                    f"{cell.at(line)}: this change of folder was left behind, and paths were not moved for "
                    "it. Unless it leads to the root, write its target as a literal."
                )


def _reassigned(selection: Selection, wiring: Wiring) -> Iterator[str]:
    """A statement cell reads the last value of a name, not the one it had at that point of the notebook."""
    cells = {spec.function: spec for spec in wiring.specs if spec.body}
    readers: dict[str, str] = {}
    for statement in filter(set(selection.statements).__contains__, wiring.program()):
        if statement in cells:
            readers |= dict.fromkeys(statement.usage.names, cells[statement].declaration.name)
        elif not statement.is_code:
            for name in sorted(statement.usage.binds & readers.keys()):
                yield (
                    f"{statement.place}: `{name}` is assigned after the node `{readers[name]}`, "
                    "which uses this later value."
                )

"""What a script or SQL task's text says about whether it has to run."""

import ast
import json
import re
from collections.abc import Iterator
from pathlib import Path

from pipeline_magic.errors import DefinitionError
from pipeline_magic.fingerprint import habits
from pipeline_magic.fingerprint.code import OWN_CODE
from pipeline_magic.fingerprint.files import stamp
from pipeline_magic.fingerprint.pieces import Piece
from pipeline_magic.fingerprint.scripts import Imports, Mentions, command_habits, text_piece
from pipeline_magic.notebook.cells import Cell
from pipeline_magic.notebook.magics import MAGIC
from pipeline_magic.source.text import canonical
from pipeline_magic.tasks.scripts.run import kernel_of
from pipeline_magic.tasks.scripts.source import Cell as SourceCell
from pipeline_magic.tasks.scripts.source import Script, skim
from pipeline_magic.tasks.task import Task, TaskError

_COMMAND = re.compile(r"^[ \t]*(?:\w+ ?= ?)?(?:!(?!=)|%(?:sx|system)\b)[! ]*(.*)", re.MULTILINE)
_QUOTED = re.compile(r"""['"]([^'"\n]+)['"]""")


class TaskCode:
    def __init__(self, task: Task, root: Path) -> None:
        self._task, self._root = task, root
        before = stamp(task.source)
        try:
            self._script = skim(task.source) if task.kind == "script" else _sql(task.source)
            self._is_watched = task.kind == "script" and not kernel_of(task, self._script)
        except TaskError as error:
            raise DefinitionError(f"{task.place}: {error}") from None
        self._text = "\n".join(self._script.code)
        self._cells = [Cell(cell, "") for cell in self._script.code if self._script.language == "python"]
        self._tree = ast.Module([statement.node for cell in self._cells for statement in cell.statements], [])
        # Code that did not become statements, or that no one watches, may call any function.
        is_clear = self._is_watched and not any(cell.is_unread for cell in self._cells)
        self.imports = Imports(self._tree, [root, root / "src", task.source.parent], is_clear)
        #: Each file that the fingerprint is made of, as it was then.
        self.stamps = {str(task.source): before, **self.imports.stamps}

    def pieces(self) -> Iterator[Piece]:
        piece = text_piece(OWN_CODE, self._identity(), list(ast.walk(self._tree)))
        piece.packages = set(self.imports.packages)
        # A native driver connects unseen.
        if any(habits.CONNECTS in habits.of_library((package, "")) for package in piece.packages):
            piece.habits.add(habits.CONNECTS)
        if not self._is_watched:
            # As for a library that opens files unseen, each text that names a file counts as a read.
            piece.packages.add(self._task.source.suffix)
        yield piece
        if self._script.language == "python":
            piece.habits.update(*map(command_habits, _COMMAND.findall(self._text)))
            yield from self.imports.pieces(self._root)
        elif self._script.language == "r":
            products = [each for each in self._task.products.values() if isinstance(each, Path)]
            yield from Mentions(self._root, products).pieces(self._text)
        else:
            piece.strings = _QUOTED.findall(self._text)
            piece.habits.update([habits.ASKS_THE_DATE] * bool(habits.SQL_CLOCK.search(self._text)))

    def _identity(self) -> str:
        """Comments and markdown count where they are part of a product. A notebook's outputs never do."""
        script = self._script
        if not script.exact:
            return self._task.source.read_text("utf-8-sig", errors="replace")
        if self._task.notebooks or script.language != "python":
            return "\n".join(map(_whole, script.cells))
        code = [cell for cell in script.cells if cell.kind == "code"]
        return "\n".join(filter(None, map(_meaning, code, self._cells, strict=False)))


def _whole(cell: SourceCell) -> str:
    attached = json.dumps(cell.attachments, sort_keys=True) if cell.attachments else ""
    return f"# %% [{cell.kind}] {cell.tags or ''}\n{cell.source}\n{attached}"


def _meaning(cell: SourceCell, parsed: Cell) -> str:
    code = "\n".join(canonical(statement.node) for statement in parsed.statements)
    # A cell's lines lack the magics that do not matter to a node, such as `%matplotlib`.
    if parsed.is_unread or MAGIC in code or parsed.lines != cell.source.split("\n") or "__doc__" in code:
        return _whole(cell)
    return f"# %% {cell.tags}\n{code}\n# %%" if cell.tags else code


def _sql(source: Path) -> Script:
    return Script("sql", [SourceCell("code", source.read_text("utf-8-sig", errors="replace"))], exact=False)

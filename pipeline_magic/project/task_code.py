"""What a script or SQL task's text says about whether it has to run."""

from __future__ import annotations

import ast
import json
import re
from collections.abc import Iterator
from pathlib import Path

from pipeline_magic.fingerprint import habits
from pipeline_magic.fingerprint.code import OWN_CODE
from pipeline_magic.fingerprint.pieces import Piece
from pipeline_magic.fingerprint.scripts import Imports, text_piece
from pipeline_magic.notebook.cells import Cell
from pipeline_magic.source.text import canonical
from pipeline_magic.tasks.task import Task

# Jupytext keeps magics and cell tags in comments.
_MAGIC = re.compile(r"^[ \t]*(?:# ?)?(?:\w+ ?= ?)?[%!].*|^# \+.*", re.MULTILINE)
_PROGRAM = re.compile(r"^[ \t]*(?:# ?)?(?:\w+ ?= ?)?(?:!|%%(?:bash|sh)\b)(?!\s*(?:pip|curl|wget|mkdir)\b)", re.M)
_QUOTED = re.compile(r"""['"]([^'"\n]+)['"]""")
_CLOCK = re.compile(
    r"Sys\.(Date|time)\(|\b(now|today|getdate)\(\)|\bcurrent_(date|timestamp)\b|'now'", re.IGNORECASE
)


class TaskCode:
    def __init__(self, task: Task, root: Path) -> None:
        self._task, self._root = task, root
        self._text, self._cells, self._is_python = _read(task.source)
        statements = [s.node for cell in self._cells * self._is_python for s in Cell(cell, "").statements]
        self._tree = ast.Module(statements, [])
        self.imports = Imports(self._tree, [root, root / "src", task.source.parent])

    def pieces(self) -> Iterator[Piece]:
        code = "\n".join(self._cells)
        if not self._is_python:
            # Nothing watches R or a database, so each text that names a file counts as a read of it.
            piece = text_piece(OWN_CODE, self._text)
            piece.texts, piece.packages = _QUOTED.findall(code), {self._task.source.suffix}
            piece.habits.update([habits.ASKS_THE_DATE] * bool(_CLOCK.search(code)))
            yield piece
            return
        # Comments and markdown are part of an executed notebook.
        is_whole = self._task.notebooks or any(Cell(cell, "").is_unread for cell in self._cells)
        text = self._text if is_whole else "\n".join([canonical(self._tree), *_MAGIC.findall(code)])
        piece = text_piece(OWN_CODE, text, list(ast.walk(self._tree)))
        piece.packages = self.imports.packages
        piece.habits.update([habits.STARTS_A_PROGRAM] * bool(_PROGRAM.search(code)))
        yield piece
        yield from self.imports.pieces(self._root)


def _read(source: Path) -> tuple[str, list[str], bool]:
    """The text that counts, the code cells, and whether they are Python. A notebook's outputs do not count."""
    text = source.read_text("utf-8-sig", errors="replace")
    if source.suffix.lower() != ".ipynb":
        return text, [text], source.suffix.lower() == ".py"
    notebook = json.loads(text)
    cells = [(c["cell_type"], c.get("metadata", {}).get("tags", []), "".join(c["source"])) for c in notebook["cells"]]
    language = notebook.get("metadata", {}).get("kernelspec", {}).get("language", "python")
    whole = "\n".join(f"# %% {kind} {tags}\n{cell}" for kind, tags, cell in cells)
    return whole, [cell for kind, _, cell in cells if kind == "code"], language.lower() == "python"

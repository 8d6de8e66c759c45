"""The identity of code that runs in another process, read from its text: importing it would take seconds."""

from __future__ import annotations

import ast
import re
import sys
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pipeline_magic.fingerprint import habits
from pipeline_magic.fingerprint.hashing import digest_bytes, digest_plain
from pipeline_magic.fingerprint.pieces import Piece
from pipeline_magic.source.scope import FUNCTIONS, imports_of
from pipeline_magic.source.text import canonical

_WORD = re.compile(r"[^\W\d]\w*")
# Code that says one of these may reach any function of a module.
_DYNAMIC = {"getattr", "globals", "vars", "eval", "exec", "__dict__", "getmembers", "__getattr__"}


class Composite(ABC):
    """A node's function that says what its code is made of, instead of being walked itself."""

    @abstractmethod
    def parts(self) -> Iterable[Piece | tuple[str, Any]]:
        """Finished pieces, and labelled values to fingerprint as usual."""


def text_piece(label: str, text: str, nodes: Sequence[ast.AST] = ()) -> Piece:
    """`nodes` is the syntax of what runs, where that is Python."""
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    # Of all that code can do, only the date matters here: the process is watched for the rest.
    dated = habits.in_syntax(nodes) & {habits.ASKS_THE_DATE}
    return Piece(label, digest_plain(text), sources=[text], texts=texts, habits=set(dated))


class Imports:
    """The user's modules that some code imports, directly or not, and the libraries that they all import."""

    def __init__(self, tree: ast.Module, folders: Sequence[Path]) -> None:
        self._folders = folders
        self.packages: set[str] = set()
        #: None for a module that does not parse.
        self.modules: dict[Path, ast.Module | None] = {}
        self._words = set(_WORD.findall(canonical(tree)))
        queue: list[tuple[ast.Module, Path | None]] = [(tree, None)]
        for code, file in queue:  # grows as it goes
            for found in self._imported_by(code, file):
                if found not in self.modules:
                    parsed = self.modules[found] = _parse(found)
                    queue += [(parsed, found)] if parsed else []

    def _imported_by(self, code: ast.Module, file: Path | None) -> Iterator[Path]:
        for node in ast.walk(code):
            for item in imports_of(node) if isinstance(node, ast.Import | ast.ImportFrom) else ():
                names = [*filter(None, item.module.split(".")), *(set(item.chain[:1]) - {"..", "*"})]
                relative = file.parents[item.level - 1 : item.level] if file and item.level else ()
                found = [path for folder in relative or self._folders for path in _files(folder, names)]
                yield from found
                if not found and not item.level and names[0] not in sys.stdlib_module_names:
                    self.packages.add(names[0])

    def pieces(self, root: Path) -> Iterator[Piece]:
        """Each module without the functions that nothing names."""
        reached = self._reached()
        for path, tree in self.modules.items():
            label = str(path.relative_to(root) if path.is_relative_to(root) else path)
            if tree is None:
                yield Piece(label, digest_bytes(path.read_bytes()))
                continue
            kept = ast.Module([statement for statement in tree.body if statement in reached], [])
            yield text_piece(label, canonical(kept), list(ast.walk(kept)))

    def _reached(self) -> set[ast.stmt]:
        words, reached = set(self._words), set[ast.stmt]()
        waiting = [statement for tree in self.modules.values() if tree for statement in tree.body]
        while new := [s for s in waiting if s not in reached and _is_needed(s, words)]:
            reached.update(new)
            words.update(word for statement in new for word in _WORD.findall(canonical(statement)))
        return reached


def _is_needed(statement: ast.stmt, words: set[str]) -> bool:
    if not isinstance(statement, FUNCTIONS) or statement.decorator_list or statement.name.startswith("__"):
        return True
    return statement.name in words or not _DYNAMIC.isdisjoint(words)


def _files(folder: Path, names: Sequence[str]) -> Iterator[Path]:
    """What importing `a.b.c` from this folder would run."""
    for depth in range(1, len(names) + 1):
        stem = folder.joinpath(*names[:depth])
        yield from (path for path in (stem / "__init__.py", Path(f"{stem}.py")) if path.is_file())
        if not stem.is_dir():
            return


def _parse(path: Path) -> ast.Module | None:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):
        return None



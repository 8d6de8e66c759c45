"""A kernel starts beside its notebook and a run at the root. Literal paths are moved to mean the same."""

from __future__ import annotations

import ast
import glob
import itertools
import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from pipeline_magic.source.scope import chain_of
from pipeline_magic.source.strings import called_name
from pipeline_magic.source.text import is_prose

_TAKES_A_PATH = re.compile(
    r"Path|PurePath|open|listdir|scandir|walk|i?glob|makedirs|mkdir|(abs|real)path|isdir|exists"
)
_NAMES_A_PATH = re.compile(r"dir|path|folder|root", re.IGNORECASE)
_OPENING_QUOTE = re.compile(rb"""[a-zA-Z]*("{3}|'{3}|"|')""")


@dataclass(frozen=True)
class Edit:
    """Replaces `old` at a line and a column, counted in bytes as `ast` does."""

    line: int
    column: int
    old: str
    new: str
    #: For the report.
    before: str
    after: str


@dataclass(frozen=True)
class Mover:
    root: Path
    #: Where the notebook's kernel works.
    folder: Path

    @property
    def _prefix(self) -> str:
        return Path(os.path.relpath(self.folder, self.root)).as_posix()

    def moved(self, text: str, surely_a_path: bool = False) -> tuple[str, str] | None:
        """How a path's start has to change: what to take off, and what to put there."""
        if self.folder == self.root or len(text) > 1000 or not text.isprintable() or os.path.isabs(text):
            return None
        if up := re.match(r"(\./)?(\.\.(/|$))+", text):
            if "/" not in text and not surely_a_path:
                return None
            start = posixpath.normpath(posixpath.join(self._prefix, up[0]))
            if start == "." and text != up[0]:
                return up[0], ""
            return up[0], start + "/" * up[0].endswith("/")
        if text in (".", "./"):
            return (text, self._prefix + text[1:]) if surely_a_path or text == "./" else None
        return (
            ("./" * text.startswith("./"), f"{self._prefix}/")
            if self._is_beside(text, surely_a_path)
            else None
        )

    def _is_beside(self, text: str, surely_a_path: bool) -> bool:
        first, slash, _ = text.removeprefix("./").partition("/")
        if not first.strip(".* "):
            return False
        if slash:
            return os.path.isdir(self.folder / first)
        if "*." in first:
            return bool(glob.glob(first, root_dir=self.folder))
        return ("." in first and os.path.isfile(self.folder / first)) or (
            surely_a_path and os.path.exists(self.folder / first)
        )

    def edits(self, statement: ast.stmt, lines: list[str]) -> Iterator[Edit]:
        if self.folder == self.root:
            return
        for node, surely in _candidates(statement, False):
            source = lines[node.lineno - 1].encode()
            if isinstance(node, ast.Call):
                old = source[node.col_offset : node.end_col_offset].decode()
                owner = old.rpartition(".")[0]
                new = (
                    f'{owner}.path.abspath("{self._prefix}")'
                    if "getcwd" in old
                    else f'({old} / "{self._prefix}")'
                )
                yield Edit(node.lineno, node.col_offset, old, new, old, new)
                continue
            first = node.values[0] if isinstance(node, ast.JoinedStr) and node.values else node
            text = first.value if isinstance(first, ast.Constant) else None
            quote = _OPENING_QUOTE.match(source, node.col_offset)
            if isinstance(text, str) and quote and (move := self.moved(text, surely)):
                old, new = move
                if first is not node and not new and text == old:
                    new = "./"
                if source.startswith(old.encode(), quote.end()):
                    yield Edit(node.lineno, quote.end(), old, new, text, new + text[len(old) :])


def _candidates(
    node: ast.AST, surely: bool
) -> Iterator[tuple[ast.Constant | ast.JoinedStr | ast.Call, bool]]:
    """Strings that may start a path, and calls that give the working folder."""
    if isinstance(node, ast.Constant | ast.JoinedStr):
        yield node, surely
        return
    if is_prose(node):
        return
    children = [(child, False) for child in ast.iter_child_nodes(node)]
    if isinstance(node, ast.Call):
        chain = chain_of(node.func) or ("",)
        if chain[-2:] in (("Path", "cwd"), ("os", "getcwd")):
            yield node, True
            return
        of_an_object = isinstance(node.func, ast.Attribute) and chain[0] not in (
            "os",
            "glob",
            "pathlib",
            "io",
        )
        if (
            called_name(node) in ("joinpath", "with_name", "rglob", "glob", "endswith", "startswith")
            and of_an_object
        ):
            children = [(node.func, False)]
        elif chain[-2:] == ("path", "join") or _TAKES_A_PATH.fullmatch(called_name(node)):
            later = [
                (arg, False) for arg in node.args[1:] if not isinstance(arg, ast.Constant | ast.JoinedStr)
            ]
            children = [(node.func, False), *((arg, True) for arg in node.args[:1]), *later]
        elif chain[:2] == ("sys", "path"):
            children = [(arg, True) for arg in node.args]
    elif isinstance(node, ast.BinOp) and isinstance(node.right, ast.Constant | ast.JoinedStr):
        children = [(node.left, surely)]
    elif isinstance(node, ast.Assign) and _NAMES_A_PATH.search(ast.unparse(node.targets[0])):
        children = [(node.value, True)]
    for child, is_path in children:
        yield from _candidates(child, is_path)


def edited(lines: list[str], edits: list[Edit]) -> list[str]:
    result = list(lines)
    for edit in sorted(edits, key=lambda edit: (edit.line, edit.column), reverse=True):
        line = result[edit.line - 1].encode()
        end = edit.column + len(edit.old.encode())
        result[edit.line - 1] = (line[: edit.column] + edit.new.encode() + line[end:]).decode()
    return result


def yaml_edits(text: str, mover: Mover) -> Iterator[Edit]:
    """For parameters: nodes open those paths themselves, from wherever they run."""
    import yaml

    lines = text.split("\n")
    for before, token in itertools.pairwise(yaml.scan(text)):
        if isinstance(token, yaml.ScalarToken) and token.start_mark and not isinstance(before, yaml.KeyToken):
            line, column = token.start_mark.line, token.start_mark.column + (not token.plain)
            if (move := mover.moved(token.value)) and token.style in (None, "'", '"'):
                offset = len(lines[line][:column].encode())
                yield Edit(line + 1, offset, *move, token.value, move[1] + token.value[len(move[0]) :])

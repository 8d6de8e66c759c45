"""A kernel starts beside its notebook and a run at the root. Literal paths are moved to mean the same."""

import ast
import glob
import itertools
import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

lazy import yaml

from pipeline_magic.notebook.cells import Statement
from pipeline_magic.notebook.magics import MAGIC
from pipeline_magic.source.changes import arguments
from pipeline_magic.source.depth import unparse
from pipeline_magic.source.strings import called_name
from pipeline_magic.source.text import is_prose
from pipeline_magic.source.trees import chain_of, own_nodes

_TAKES_A_PATH = re.compile(
    r"Path|PurePath|open|listdir|scandir|walk|i?glob|makedirs|mkdir|(abs|real)path|isdir|isfile|exists"
    r"|(read|scan)_(csv|parquet|table|json|excel|pickle|feather|text)|loadtxt|addsitedir"
)
# The arguments of these are pieces of text, or of a path that starts elsewhere.
_TAKES_A_PIECE = re.compile(
    r"joinpath|with_name|r?glob|(ends|starts)with|r?split|[lr]?strip|remove(prefix|suffix)|r?partition"
    r"|replace|contains|count|r?find|format"
)
_NAMES_A_PATH = re.compile(r"(dir|directory|path|folder|root)(s|_\w+)?$", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\{[^{}]*\}|%\d*[sd]")
_SQLITE = "sqlite:///"
_CD = re.compile(r"""%cd\s+(?:-q\s+)?["']?(.*?)["']?$""")
_PARENT = re.compile(
    r"(\w+\.)?Path(\.cwd\(\)|\(\)\.(resolve|absolute)\(\))\.parent|os\.path\.dirname\(os\.getcwd\(\)\)|os\.pardir"
)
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
        if text.startswith(_SQLITE) and (move := self.moved(text.removeprefix(_SQLITE))):
            return _SQLITE + move[0], _SQLITE + move[1]
        if up := re.match(r"(\./)?(\.\.(/|$))+", text):
            if "/" not in text and not surely_a_path:
                return None
            start = posixpath.normpath(posixpath.join(self._prefix, up[0]))
            if start == "." and text != up[0]:
                return up[0], ""
            return up[0], start + "/" * up[0].endswith("/")
        if text in (".", "./"):
            return (text, self._prefix + text[1:]) if surely_a_path or text == "./" else None
        # What fills the start of `{name}.csv` may be a whole path, which is moved where it is written.
        if not _PLACEHOLDER.match(text) and self._is_beside(_PLACEHOLDER.sub("*", text), surely_a_path):
            return "./" * text.startswith("./"), f"{self._prefix}/"
        return None

    def _is_beside(self, text: str, surely_a_path: bool) -> bool:
        first, slash, _ = text.removeprefix("./").partition("/")
        if not first.strip(".* "):
            return False
        if slash:
            return os.path.isdir(self.folder / first)
        if "*" in first:
            return "." in first.strip("*") and bool(glob.glob(first, root_dir=self.folder))
        path = self.folder / first
        return os.path.exists(path) if surely_a_path else "." in first and os.path.isfile(path)

    def edits(self, statement: ast.stmt, lines: list[str]) -> Iterator[Edit]:
        if self.folder == self.root:
            return
        for node, surely in _candidates(statement):
            line = lines[node.lineno - 1].encode()
            if isinstance(node, ast.Constant | ast.JoinedStr):
                yield from self._string_edits(node, line, surely)
            elif node.lineno == node.end_lineno:
                old = line[node.col_offset : node.end_col_offset].decode()
                new = self._from_root(node, old)
                yield Edit(node.lineno, node.col_offset, old, new, old, new)

    def _from_root(self, node: ast.expr, old: str) -> str:
        """For an expression that means the working folder, or its parent."""
        here = f'"{self._prefix}"'
        if isinstance(node, ast.Attribute):
            parent = posixpath.normpath(f"{self._prefix}/..")
            return here if node.attr == "curdir" else f'"{parent}"'
        assert isinstance(node, ast.Call)
        if called_name(node) == "getcwd":
            return f"{old.rpartition('.')[0]}.path.abspath({here})"
        if called_name(node) == "cwd":
            return f"({old} / {here})" + ".resolve()" * self._prefix.startswith("..")
        return f"{unparse(node.func)}({here})"

    def _string_edits(self, node: ast.Constant | ast.JoinedStr, line: bytes, surely: bool) -> Iterator[Edit]:
        text, quote = _template(node), _OPENING_QUOTE.match(line, node.col_offset)
        if not (text and quote) or not (move := self.moved(text, surely)):
            return
        old, new = move
        if not new and text[len(old) :].startswith(("{", "%")):
            new = "./"  # what follows may be empty, or start with a slash
        if line.startswith(old.encode(), quote.end()):
            yield Edit(node.lineno, quote.end(), old, new, text, new + text[len(old) :])


def _template(node: ast.Constant | ast.JoinedStr) -> str:
    """A string's text, with `{}` for what an f-string fills in."""
    if isinstance(node, ast.Constant):
        return node.value if isinstance(node.value, str) else ""
    return "".join(_template(part) if isinstance(part, ast.Constant) else "{}" for part in node.values)


def _candidates(statement: ast.AST) -> Iterator[tuple[ast.expr, bool]]:
    """Strings that may start a path, each with whether it surely does, and other ways to say "here"."""
    stack = [(statement, False)]
    while stack:
        node, surely = stack.pop()
        if isinstance(node, ast.TemplateStr):  # no path, though its fields may hold one
            stack += [(part.value, False) for part in node.values if isinstance(part, ast.Interpolation)]
        elif isinstance(node, ast.Constant | ast.JoinedStr):
            yield node, surely
            stack += [(part.value, False) for part in getattr(node, "values", ()) if not _is_text(part)]
        elif isinstance(node, ast.expr) and _is_relative_to_here(node):
            yield node, True
        elif not is_prose(node):
            stack += reversed(_parts(node, surely))


def _is_text(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant | ast.JoinedStr)


def _is_relative_to_here(node: ast.expr) -> bool:
    if not isinstance(node, ast.Call):
        return chain_of(node) in (("os", "curdir"), ("os", "pardir"), ("os", "path", "pardir"))
    if (chain_of(node.func) or ())[-2:] in (("Path", "cwd"), ("os", "getcwd")):
        return True
    is_empty = all(getattr(argument, "value", None) == "" for argument in arguments(node))
    return is_empty and called_name(node) in ("Path", "listdir", "scandir", "abspath", "realpath")


def _parts(node: ast.AST, surely: bool) -> list[tuple[ast.AST, bool]]:
    """The children that may start a path, each with whether a string there surely is one."""
    if isinstance(node, ast.Call):
        return _call_parts(node)
    if isinstance(node, ast.BinOp):
        return [(node.left, surely)] if _is_text(node.right) else [(node.left, surely), (node.right, False)]
    if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        return [(target, False), (node.value, _names_a_path(unparse(target)))]
    if isinstance(node, ast.keyword):
        return [(node.value, _names_a_path(node.arg or ""))]
    if isinstance(node, ast.arguments):
        names = [arg.arg for arg in node.posonlyargs + node.args]
        pairs = [*zip(names[::-1], node.defaults[::-1], strict=False)]
        pairs += [(a.arg, value) for a, value in zip(node.kwonlyargs, node.kw_defaults, strict=True) if value]
        return [(value, _names_a_path(name)) for name, value in pairs]
    return [(child, False) for child in ast.iter_child_nodes(node)]


def _names_a_path(name: str) -> bool:
    return bool(_NAMES_A_PATH.search(name)) and "sub" not in name.lower()


def _call_parts(call: ast.Call) -> list[tuple[ast.AST, bool]]:
    chain, name = chain_of(call.func) or ("",), called_name(call)
    of_an_object = isinstance(call.func, ast.Attribute) and chain[0] not in ("os", "glob", "pathlib", "io")
    rest: list[tuple[ast.AST, bool]] = [(part, False) for part in (call.func, *call.keywords)]
    if chain[:2] == ("sys", "path"):
        return [(argument, True) for argument in call.args]
    if of_an_object and _TAKES_A_PIECE.fullmatch(name):
        return rest + [(argument, False) for argument in call.args if not _is_text(argument)]
    if chain[-2:] == ("path", "join") or (_TAKES_A_PATH.fullmatch(name) and call.args):
        later = [argument for argument in call.args[1:] if not (_is_text(argument) or chain_of(argument))]
        return rest + [(first, True) for first in call.args[:1]] + [(argument, False) for argument in later]
    return rest + [(argument, False) for argument in call.args]


def folder_changes(statement: Statement) -> Iterator[tuple[int, str | None]]:
    """The line and target of each `%cd` and `os.chdir`. None for a target that only running would show."""
    if statement.usage.names.isdisjoint({"os", "chdir", MAGIC}):
        return
    for call in own_nodes([statement.node]):
        if not (isinstance(call, ast.Call) and call.args):
            continue
        text = getattr(call.args[0], "value", None)
        if called_name(call) == MAGIC and (match := _CD.match(str(text))):
            yield call.lineno, None if re.search(r"[{$]|^-", match[1]) else match[1]
        elif called_name(call) == "chdir":
            up = ".." if _PARENT.fullmatch(unparse(call.args[0])) else None
            yield call.lineno, text if isinstance(text, str) else up


def edited(lines: list[str], edits: list[Edit]) -> list[str]:
    result = list(lines)
    for edit in sorted(edits, key=lambda edit: (edit.line, edit.column), reverse=True):
        line = result[edit.line - 1].encode()
        end = edit.column + len(edit.old.encode())
        result[edit.line - 1] = (line[: edit.column] + edit.new.encode() + line[end:]).decode()
    return result


def yaml_edits(text: str, mover: Mover) -> Iterator[Edit]:
    """For parameters: nodes open those paths themselves, from wherever they run."""
    lines = text.split("\n")
    for before, token in itertools.pairwise(yaml.scan(text)):
        if isinstance(token, yaml.ScalarToken) and token.start_mark and not isinstance(before, yaml.KeyToken):
            line, column = token.start_mark.line, token.start_mark.column + (not token.plain)
            if (move := mover.moved(token.value)) and token.style in (None, "'", '"'):
                offset = len(lines[line][:column].encode())
                yield Edit(line + 1, offset, *move, token.value, move[1] + token.value[len(move[0]) :])

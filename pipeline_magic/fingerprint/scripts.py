"""The identity of code that runs in another process, read from its text: importing it would take seconds."""

import ast
import glob
import os
import re
import sys
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from pipeline_magic.fingerprint import habits, reads
from pipeline_magic.fingerprint.files import stamp, visible
from pipeline_magic.fingerprint.hashing import digest_bytes, digest_plain
from pipeline_magic.fingerprint.pieces import Piece, Wording
from pipeline_magic.source.strings import called_name
from pipeline_magic.source.text import canonical
from pipeline_magic.source.trees import FUNCTIONS, imports_of

_WORD = re.compile(r"[^\W\d]\w*")
# Code that says one of these may reach any function of a module.
_DYNAMIC = {
    *("getattr", "hasattr", "globals", "locals", "vars", "dir", "eval", "exec", "modules"),
    *("__dict__", "getmembers", "__getattr__", "__getattribute__"),
}
# And with one of these, its comments and docstrings.
_READS_TEXT = {"__doc__", "getdoc", "getsource", "getsourcelines", "help", "doctest"}

# After one of these shell commands alone, a result may be reused.
_CHORE = re.compile(r"(?:\S+ -m |\S*/)?(pip|conda|mkdir|curl|wget)\b(?:'[^']*'|\"[^\"`]*\"|[^;&|`'\"])*")

_R_TEXT = r"""['"]([^'"\n]+)['"]"""
_R_PATH = re.compile(r"""\b(?:file\.path|here|path)\(((?:\s*['"][^'"\n]+['"]\s*,?)+)(\))?""")
_R_PASTED = re.compile(rf"\b(?:paste0?|sprintf|glue|str_c|str_glue|Sys\.glob)\(\s*{_R_TEXT}")
_R_LISTED = re.compile(rf"\b(?:list\.files|list\.dirs|dir|dir_ls|open_dataset)\(\s*(?:path\s*=\s*)?{_R_TEXT}")
_R_ASKED = re.compile(rf"\b(?:file|dir)[._]exists\(\s*{_R_TEXT}")
_R_VARIABLE = re.compile(rf"\bSys\.getenv\(\s*(?:x\s*=\s*)?{_R_TEXT}")
_R_HABITS = {
    habits.ASKS_THE_DATE: re.compile(r"\bSys\.(Date|time)\(|(?<![\w.$])(now|today|date)\(\)"),
    habits.STARTS_A_PROGRAM: re.compile(r"(?<![\w.$])(system2?|shell|pipe)\("),
    habits.CONNECTS: re.compile(r"""\b(download\.file|dbConnect)\(|['"](https?|ftp)://"""),
}


class Composite(ABC):
    """A node's function that says what its code is made of, instead of being walked itself."""

    @abstractmethod
    def parts(self) -> Iterable[Piece | tuple[str, Any]]:
        """Finished pieces, and labelled values to fingerprint as usual."""


def text_piece(label: str, text: str, nodes: Sequence[ast.AST] = ()) -> Piece:
    """`nodes` is the syntax of what runs, where that is Python."""
    texts = [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
    # Of all that code can do, only the date matters here: the process is watched for the rest.
    dated = set(habits.in_syntax(nodes) & {habits.ASKS_THE_DATE})
    called = {called_name(node) or "" for node in nodes if isinstance(node, ast.Call)}
    dated.update(
        each for name in called for each in habits.of_library(("", name)) if each == habits.PARSES_DATES
    )
    return Piece(label, digest_plain(text), wordings=[lambda: Wording(text, texts)], habits=dated)


def command_habits(command: str) -> set[str]:
    """Of `!command`. IPython starts it through a terminal, which raises no audit event."""
    if not (chore := _CHORE.fullmatch(command.strip())):
        return {habits.STARTS_A_PROGRAM}
    return {habits.CONNECTS} if chore[1] in ("curl", "wget") else set()


class Imports:
    """The user's modules that some code imports, directly or not, and the libraries that they all import."""

    def __init__(self, tree: ast.Module, folders: Sequence[Path], is_clear: bool = True) -> None:
        """Without `is_clear`, more code runs than `tree` shows, so every function counts."""
        self._folders, self._tree, self._is_clear = folders, tree, is_clear
        self.stamps: dict[str, str] = {}
        #: The names under which code holds a module of the user's.
        self._handles: set[str] = set()
        self.packages: set[str] = set()
        #: None for a module that does not parse.
        self.modules: dict[Path, ast.Module | None] = {}
        self._words = set(_WORD.findall(canonical(tree)))
        queue: list[tuple[ast.Module, Path | None]] = [(tree, None)]
        for code, file in queue:  # grows as it goes
            for found in self._imported_by(code, file):
                if found not in self.modules:
                    self.stamps[str(found)] = stamp(found)
                    parsed = self.modules[found] = _parse(found)
                    queue += [(parsed, found)] if parsed else []

    def _imported_by(self, code: ast.Module, file: Path | None) -> Iterator[Path]:
        for node in ast.walk(code):
            for item in imports_of(node) if isinstance(node, ast.Import | ast.ImportFrom) else ():
                names = [*filter(None, item.module.split(".")), *(set(item.chain[:1]) - {"..", "*"})]
                relative = file.parents[item.level - 1 : item.level] if file and item.level else ()
                found = [path for folder in relative or self._folders for path in _files(folder, names)]
                yield from found
                if found and (
                    item.chain[:1] != (names[-1],) or names[-1] in found[-1].with_suffix("").parts[-2:]
                ):
                    self._handles.update([item.name, *names])
                if not found and not item.level and names[0] not in sys.stdlib_module_names:
                    self.packages.add(names[0])

    def pieces(self, root: Path) -> Iterator[Piece]:
        """Each module without the functions that nothing names."""
        reached, words = self._reached()
        for path, tree in self.modules.items():
            label = str(path.relative_to(root) if path.is_relative_to(root) else path)
            if tree is None:
                yield Piece(label, digest_bytes(path.read_bytes()))
                continue
            kept = ast.Module([statement for statement in tree.body if statement in reached], [])
            is_read = not _READS_TEXT.isdisjoint(words)
            text = path.read_text("utf-8", errors="replace") if is_read else canonical(kept)
            yield text_piece(label, text, list(ast.walk(kept)))

    def _reached(self) -> tuple[set[ast.stmt], set[str]]:
        words, reached = set(self._words), set[ast.stmt]()
        trees = [self._tree, *filter(None, self.modules.values())]
        if self.modules and (not self._is_clear or any(map(self._hands_over_a_module, trees))):
            words |= _DYNAMIC
        waiting = [statement for tree in self.modules.values() if tree for statement in tree.body]
        while new := [s for s in waiting if s not in reached and _is_needed(s, words)]:
            reached.update(new)
            words.update(word for statement in new for word in _WORD.findall(canonical(statement)))
        return reached, words

    def _hands_over_a_module(self, tree: ast.Module) -> bool:
        """As in `driver.load(steps)`, where a library finds the functions."""
        nodes = list(ast.walk(tree))
        owners = {id(node.value) for node in nodes if isinstance(node, ast.Attribute)}
        bare = (
            node for node in nodes if isinstance(node, ast.Name | ast.Attribute) and id(node) not in owners
        )
        return any((node.id if isinstance(node, ast.Name) else node.attr) in self._handles for node in bare)


class Mentions:
    """What R code may read, as far as its text shows. Nothing can watch R."""

    def __init__(self, root: Path, products: Sequence[Path]) -> None:
        self._root, self._products = root, products

    def pieces(self, code: str) -> Iterator[Piece]:
        """The files are in `strings`, to be taken as read when the task runs."""
        texts = self._texts(code)
        for text in texts:  # grows as it goes
            if text.lower().endswith(".r") and os.path.isfile(path := self._root / text):
                sourced = path.read_text("utf-8", errors="replace")
                code += f"\n{sourced}"
                # With `chdir = TRUE`, a sourced file's paths start beside it.
                named = [os.path.normpath(Path(text).parent / name) for name in self._texts(sourced)]
                texts += [name for name in dict.fromkeys(self._texts(sourced) + named) if name not in texts]
        for folder in sorted(set(self._folders(code))):
            files = self._files(folder)
            yield Piece(f"the listing of {folder}", digest_plain(files), strings=files)
        for name in sorted(set(_R_VARIABLE.findall(code))):
            yield Piece(f"environment variable {name}", reads.variable(name))
        # A file that has yet to appear is no read, and neither is an output.
        for name in sorted(set(_R_ASKED.findall(code))):
            if not any(product.is_relative_to(self._root / name) for product in self._products):
                yield Piece(f"the presence of {name}", reads.presence(str(self._root / name)))
        found = {habit for habit, sign in _R_HABITS.items() if sign.search(re.sub(r"(?m)^\s*#.*", "", code))}
        yield Piece("what it names", "", strings=texts, habits=found)

    def _texts(self, code: str) -> list[str]:
        joined = ("/".join(re.findall(_R_TEXT, parts)) for parts, _ in _R_PATH.findall(code))
        quoted = (double or single for double, single in re.findall(r"\"([^\"\n]*)\"|'([^'\"\n]*)'", code))
        return [os.path.expanduser(text) for text in dict.fromkeys([*quoted, *joined]) if text]

    def _folders(self, code: str) -> Iterator[str]:
        """Those that are listed, or that start a path whose end is computed."""
        yield from _R_LISTED.findall(code)
        for parts, closed in _R_PATH.findall(code):
            path = "/".join(re.findall(_R_TEXT, parts))
            yield from [path] * (not closed or os.path.isdir(self._root / path))
        for start in _R_PASTED.findall(code):
            folder = os.path.dirname(re.split(r"[%{*?]", start)[0])
            yield from [folder] * (bool(folder.strip("/")) and os.path.isdir(self._root / folder))

    def _files(self, folder: str) -> list[str]:
        found = glob.glob(os.path.join(glob.escape(folder), "**"), root_dir=self._root, recursive=True)
        return [
            name
            for name in visible(found)
            if os.path.isfile(path := self._root / name)
            and not name.endswith(".partial.ipynb")
            and not any(map(path.is_relative_to, self._products))
        ]


def _is_needed(statement: ast.stmt, words: set[str]) -> bool:
    if not isinstance(statement, FUNCTIONS) or statement.decorator_list or statement.name.startswith("__"):
        return True
    if any(isinstance(node, ast.Call | ast.NamedExpr) for node in ast.walk(statement.args)):
        return True  # a default is computed on import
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
    except SyntaxError, ValueError:
        return None

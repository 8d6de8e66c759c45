"""What a function's code says, read from the source that it was compiled from."""

import ast
import linecache
import marshal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache, partial
from itertools import groupby
from types import CodeType, FunctionType
from typing import Any

from pipeline_magic.fingerprint import facts, notes
from pipeline_magic.fingerprint.facts import Facts
from pipeline_magic.fingerprint.files import Memo
from pipeline_magic.fingerprint.garbage import collecting_rarely
from pipeline_magic.fingerprint.hashing import digest_bytes
from pipeline_magic.fingerprint.pieces import Wording
from pipeline_magic.fingerprint.syntax import Syntax
from pipeline_magic.source.trees import FUNCTIONS

_DEFINING = "lines that only define functions"

# By id, with the code object held: equal code objects may come from different files.
_known: dict[int, tuple[CodeType, Facts]] = {}
_MOST_KNOWN = 50_000


def facts_of(code: CodeType) -> Facts:
    if (known := _known.get(id(code))) is None:
        if len(_known) > _MOST_KNOWN:
            _known.clear()
        source = source_of(code.co_filename)
        found = source.syntax.facts_at(code) if _is_cell(code.co_filename) else source.verified(code)
        known = _known[id(code)] = (code, found or facts.of_bytecode(code))
    return known[1]


def held_by(func: FunctionType) -> list[tuple[str, Any]]:
    """Its defaults, closure and attributes, by name."""
    held: list[tuple[str, Any]] = []
    if defaults := func.__defaults__:
        arguments = func.__code__.co_varnames[: func.__code__.co_argcount]
        held += zip(reversed(arguments), reversed(defaults), strict=False)
    if keywords := func.__kwdefaults__:
        held += keywords.items()
    if closure := func.__closure__:
        for name, cell in zip(func.__code__.co_freevars, closure, strict=True):
            with suppress(ValueError):  # not assigned yet
                held.append((name, cell.cell_contents))
    return held + [item for item in func.__dict__.items() if item[0] != "__signature__"]


@contextmanager
def reading_code(memo: Memo) -> Iterator[None]:
    """Around the fingerprinting of a whole pipeline. Its syntax trees go afterwards, and notes stay."""
    with collecting_rarely(), notes.kept_in(memo):
        yield
        _syntax.cache_clear()


class Source:
    """One file's or cell's text. It is parsed only for what no earlier process has noted."""

    def __init__(self, text: str, filename: str) -> None:
        self._text, self._filename = text, filename
        self._notes = notes.Notes(filename, text)
        self._wordings: dict[CodeType, Wording] = {}

    @property
    def syntax(self) -> Syntax:
        return _syntax(self._text, self._filename)

    @cached_property
    def statements(self) -> list[ast.stmt]:
        """Its top level, without the functions that have no decorator. Those are most of a file."""
        if (spans := self._notes.get(_DEFINING)) is None:
            tree = self.syntax.tree
            runs = [list(run) for is_plain, run in groupby(tree.body, _is_plain_function) if is_plain]
            self._notes.put(_DEFINING, [(run[0].lineno, run[-1].end_lineno) for run in runs])
        else:
            lines = self._text.split("\n")
            for first, last in spans:
                lines[first - 1 : last] = ["pass"] + [""] * (last - first)
            tree = Syntax("\n".join(lines), self._filename).tree
        return [each for each in tree.body if not (_is_plain_function(each) or isinstance(each, ast.Pass))]

    def verified(self, code: CodeType) -> Facts | None:
        """Only for code that this very text compiles to. A file may be edited after it is imported."""
        try:
            name = digest_bytes(marshal.dumps(code))
        except ValueError:  # a library has put objects among its constants
            return None
        if fields := self._notes.get(name):
            return Facts.decoded(fields, partial(self._wording, code))
        if (found := self.syntax.facts_at(code)) and code in self.syntax.codes:
            self._notes.put(name, found.encoded())
            return found
        return None

    def _wording(self, code: CodeType) -> Wording:
        if code not in self._wordings:
            self._wordings[code] = (self.syntax.facts_at(code) or facts.of_bytecode(code)).wording()
        return self._wordings[code]


_syntax = lru_cache(maxsize=512)(Syntax)
_source = lru_cache(maxsize=512)(Source)
_by_lines: dict[str, tuple[list[str], Source]] = {}


def source_of(filename: str) -> Source:
    lines = linecache.getlines(filename)
    if filename not in _by_lines or _by_lines[filename][0] is not lines:
        _by_lines[filename] = (lines, _source("".join(lines), filename))
    return _by_lines[filename][1]


def _is_cell(filename: str) -> bool:
    entry = linecache.cache.get(filename, ())
    return len(entry) == 4 and entry[1] is None and not filename.startswith(("<string", "<stdin"))


def _is_plain_function(statement: ast.stmt) -> bool:
    return isinstance(statement, FUNCTIONS) and not statement.decorator_list

"""One code cell: its marks and its statements. The same in a kernel and in a file."""

import ast
import re
import textwrap
from dataclasses import dataclass, field
from functools import cached_property

from pipeline_magic.notebook import magics
from pipeline_magic.source.changes import Changes, changes
from pipeline_magic.source.scope import Usage, analyse
from pipeline_magic.source.text import first_line
from pipeline_magic.source.trees import FUNCTIONS, own_nodes

NODE_TAG = "node"
NODE_MAGIC = re.compile(r"\s*%%node(?:\s+(.*))?$")
NODE_COMMENT = re.compile(r"#\s*\|\s*node\s*(?::(.*))?$")
_CONFIG_MAGIC = re.compile(r"\s*%%(catalog|params)(?:\s.*)?$")
_MAY_BE_MARKED = re.compile(r"%%node|#\s*\|\s*node")
_LINE_END = re.compile(r"\r\n|\r|\n")
_PROMPT = re.compile(r"^(>>>|\.\.\.)( |$)")
IMPORTS = (ast.Import, ast.ImportFrom)


@dataclass(eq=False)
class Statement:
    """A top-level statement. Its lines are numbered as in its cell."""

    cell: Cell
    node: ast.stmt
    lines: list[str]
    #: The lines that belong to it, comments included, counted from zero.
    span: range

    @cached_property
    def usage(self) -> Usage:
        return analyse([self.node])

    @cached_property
    def changes(self) -> Changes:
        return changes(own_nodes([self.node]))

    @property
    def is_code(self) -> bool:
        return isinstance(self.node, (*FUNCTIONS, ast.ClassDef, *IMPORTS))

    @property
    def place(self) -> str:
        return self.cell.at(first_line(self.node))


@dataclass(eq=False)
class Cell:
    source: str
    #: Such as "sales.ipynb, cell 3".
    place: str
    tagged: bool = False
    id: str = ""
    #: Both are known once `statements` was asked for.
    syntax_error: str | None = field(default=None, init=False)
    is_too_complex: bool = field(default=False, init=False)

    def at(self, line: int) -> str:
        return f"{self.place}, line {line}"

    @cached_property
    def _raw(self) -> list[str]:
        """With cell magics that only wrap their body blanked out."""
        lines = _LINE_END.split(self.source)
        for index, line in enumerate(lines):
            if magics.WRAPPERS.match(line.lstrip()):
                lines[index] = ""
            elif line.strip() and not NODE_MAGIC.match(line):
                break
        return lines

    @property
    def is_timed(self) -> bool:
        pairs = zip(_LINE_END.split(self.source), self._raw, strict=True)
        return any(typed.lstrip().startswith("%%time") and not kept for typed, kept in pairs)

    @cached_property
    def _first(self) -> int:
        return next((index for index, line in enumerate(self._raw) if line.strip()), 0)

    @cached_property
    def config(self) -> tuple[str, str] | None:
        """For `%%catalog` and `%%params`: which of the two, and the YAML with its lines where they were."""
        match = _CONFIG_MAGIC.match(self._raw[self._first])
        return match and (match[1], "\n" * (self._first + 1) + "\n".join(self._raw[self._first + 1 :]))

    @cached_property
    def _python(self) -> tuple[list[str], list[ast.stmt]]:
        lines = list(self._raw)
        if match := NODE_MAGIC.match(lines[self._first]):
            lines[self._first] = f"#| node: {match[1] or ''}"
        elif lines[self._first].lstrip().startswith("%%"):
            return lines, []
        elif lines[self._first].startswith(">>> "):
            lines = [_PROMPT.sub("", line) for line in lines]
        elif lines[self._first][:1].isspace():
            lines = textwrap.dedent("\n".join(lines)).split("\n")
        try:
            lines, tree = magics.parse(lines)
        except SyntaxError as error:
            place = self.at(error.lineno or 1)
            self.syntax_error = f"{place}: this is not valid Python ({error.msg}). Fix that line."
            return lines, []
        except magics.TooComplex as error:
            self.syntax_error, self.is_too_complex = f"{self.place}: {error}", True
            return lines, []
        return lines, tree.body

    @property
    def lines(self) -> list[str]:
        """The cell as Python, with `%%node` turned into its comment."""
        return self._python[0]

    @cached_property
    def statements(self) -> list[Statement]:
        lines, body = self._python
        found = []
        start = 0
        for node in body:
            end = node.end_lineno or node.lineno
            span = range(min(start, first_line(node) - 1), len(lines) if node is body[-1] else end)
            found.append(Statement(self, node, lines, span))
            start = end
        return found

    @cached_property
    def marks(self) -> list[tuple[int, str]]:
        """The line and text of each header."""
        if not _MAY_BE_MARKED.search(self.source):
            return []
        inside = {n for s in self.statements for n in range(first_line(s.node), (s.node.end_lineno or 0) + 1)}
        matches = ((number, NODE_COMMENT.match(line.rstrip())) for number, line in enumerate(self.lines, 1))
        return [(number, match[1] or "") for number, match in matches if match and number not in inside]

    @property
    def is_unread(self) -> bool:
        """Whether it has code that did not become statements: a cell magic, or a syntax error."""
        return not self.statements and any(line.strip() and line.strip()[0] != "#" for line in self.lines)

    @cached_property
    def is_node_cell(self) -> bool:
        return bool(self.marks) or (self.tagged and not self.config)

    @cached_property
    def code_names(self) -> frozenset[str]:
        return frozenset(name for s in self.statements if s.is_code for name in s.usage.binds)

    @cached_property
    def defined_names(self) -> frozenset[str]:
        """Of its functions and classes."""
        nodes = (statement.node for statement in self.statements)
        return frozenset(node.name for node in nodes if isinstance(node, (*FUNCTIONS, ast.ClassDef)))

    @cached_property
    def bound_names(self) -> frozenset[str]:
        return frozenset(name for s in self.statements for name in s.usage.binds)

    @cached_property
    def references(self) -> frozenset[str]:
        """The names that it reads. A function that calls itself does not count."""
        return frozenset(
            name for s in self.statements for name in s.usage.names - {getattr(s.node, "name", None)}
        )

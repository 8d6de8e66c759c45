"""A cell of statements as a function. The kernel runs this very text, and export writes it."""

import ast
import builtins
from dataclasses import dataclass
from functools import cached_property

from pipeline_magic.errors import DefinitionError
from pipeline_magic.notebook import magics
from pipeline_magic.notebook.cells import IMPORTS, Cell, Statement
from pipeline_magic.notebook.declarations import Declaration
from pipeline_magic.source.changes import is_view
from pipeline_magic.source.scope import Usage, analyse
from pipeline_magic.source.text import first_line
from pipeline_magic.source.trees import FUNCTIONS


@dataclass(frozen=True, eq=False)
class Body:
    """A statement cell, split into what the node is and what stays at the notebook's top level."""

    cell: Cell
    declaration: Declaration
    #: Datasets that the cell reads, and names that other cells define too. What involves them stays inside.
    private: frozenset[str] = frozenset()

    @cached_property
    def imports(self) -> list[Statement]:
        """Later cells rely on them."""
        if "sys.path" in self.cell.source:
            return []
        return [s for s in self.cell.statements if isinstance(s.node, IMPORTS) and self._is_alone(s)]

    @cached_property
    def helpers(self) -> list[Statement]:
        """Functions and classes that need nothing of the node's, so that later cells can use them too."""
        statements = self.cell.statements
        found = [
            s for s in statements if isinstance(s.node, (*FUNCTIONS, ast.ClassDef)) and self._is_alone(s)
        ]
        while True:
            rest = (s for s in statements if s not in found and s not in self.imports)
            inside = self.private.union(self.declaration.arguments, *(s.usage.binds for s in rest))
            binds = [name for s in found for name in s.usage.binds]
            free = [
                s
                for s in found
                if inside.isdisjoint(s.usage.names | s.usage.binds)
                and all(binds.count(name) == 1 for name in s.usage.binds)
            ]
            if free == found:
                return found
            found = free

    @cached_property
    def shared(self) -> list[Statement]:
        return [s for s in self.cell.statements if s in self.imports or s in self.helpers]

    @cached_property
    def view(self) -> Statement | None:
        """A last line that only looks at the outputs. No part of the node, so editing it reruns nothing."""
        if len(self.cell.statements) < 2:
            return None
        last = self.cell.statements[-1]
        if not (isinstance(last.node, ast.Expr) and is_view(last.node)):
            return None
        outputs = set(self.declaration.outputs) & set(self.declaration.variables)
        looks_at = {
            name for name in last.usage.names if not hasattr(builtins, name) or name in self.cell.bound_names
        }
        plain = not self.declaration.header.namespaces and self._is_alone(last)
        return last if plain and looks_at and looks_at <= outputs else None

    @cached_property
    def statements(self) -> list[Statement]:
        return [s for s in self.cell.statements if s not in self.shared and s is not self.view]

    @cached_property
    def usage(self) -> Usage:
        return analyse(statement.node for statement in self.statements)

    @cached_property
    def read_first(self) -> set[str]:
        """Its own variables that it may read before it assigns them. A loop is taken to run at least once."""
        loops = (s.node for s in self.statements if isinstance(s.node, ast.For | ast.While))
        looped = {name for loop in loops for name in analyse(_one_pass(loop)).always_binds}
        uses = (use for use in self.usage.uses if not use.deferred)
        return {use.name for use in uses if not (use.optional and use.name in looped)} & self.usage.binds

    @cached_property
    def outside_names(self) -> list[str]:
        """What it takes from outside the cell, in order of use. Its outputs start afresh."""
        inside = self.usage.binds - (self.read_first - set(self.declaration.outputs))
        return list(dict.fromkeys(use.name for use in self.usage.uses if use.name not in inside))

    @property
    def shows_last_value(self) -> bool:
        if not self.statements or self.view or not isinstance(last := self.statements[-1].node, ast.Expr):
            return False
        after = self.cell.lines[(last.end_lineno or 0) - 1].encode()[last.end_col_offset :]
        return not after.strip().startswith(b";")

    def _is_alone(self, statement: Statement) -> bool:
        node = statement.node
        others = (s.node for s in self.cell.statements if s is not statement)
        return all(
            (other.end_lineno or 0) < node.lineno or other.lineno > (node.end_lineno or 0) for other in others
        )

    def function(self, name: str, arguments: list[str]) -> Statement:
        """The `def` takes the header's line, so that every line keeps its number."""
        lines = list(self.cell.lines)
        for statement in filter(None, [*self.shared, self.view]):
            for index in range(first_line(statement.node) - 1, statement.node.end_lineno or 0):
                lines[index] = ""
        verbatim = {
            index
            for statement in self.statements
            for node in ast.walk(statement.node)
            if isinstance(node, ast.Constant | ast.JoinedStr | ast.TemplateStr)
            for index in _continued(node, lines)
        }
        lines = [
            f"    {line}" if line.strip() and i not in verbatim else line for i, line in enumerate(lines)
        ]
        at = self.cell.marks[0][0] - 1
        lines[: at + 1] = [*self.cell.lines[:at], f"def {name}({', '.join(arguments)}):"]
        while not lines[-1].strip():
            lines.pop()
        if self.declaration.variables or not self.statements:
            lines.append(f"    return {', '.join(self.declaration.variables)}".rstrip())
        try:
            return Statement(self.cell, magics.parse(lines)[1].body[0], lines, range(len(lines)))
        except (SyntaxError, magics.TooComplex) as error:
            raise DefinitionError(
                f"{self.declaration.place}: these statements do not parse inside a function "
                f"({getattr(error, 'msg', 'too deeply nested')}). Write the node as a function."
            ) from None


def _one_pass(loop: ast.For | ast.While) -> list[ast.AST]:
    return [loop.target, *loop.body] if isinstance(loop, ast.For) else [*loop.body]


def _continued(string: ast.expr, lines: list[str]) -> range:
    """The lines that start inside a string, where indenting would change it."""
    first, last = string.lineno, string.end_lineno or 0
    text = "\n".join(lines[first - 1 : last])
    # Adjacent literals on several lines are one node too, and those may be indented.
    return range(first, last) if any(mark in text for mark in ('"""', "'''", "\\\n")) else range(0)

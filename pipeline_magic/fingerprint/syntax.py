"""One file's or cell's text, parsed, and the definition behind each of its code objects."""

import ast
import copy
import warnings
from collections import defaultdict
from contextlib import suppress
from functools import cached_property
from types import CodeType
from typing import Any

from pipeline_magic.fingerprint import facts
from pipeline_magic.source.scope import analyse
from pipeline_magic.source.text import BLOCKS, first_line
from pipeline_magic.source.trees import FUNCTIONS, Function, every_node

#: By name and first line.
type Definitions = dict[tuple[str, int], list[Function | ast.Lambda]]
_LAMBDA = "<lambda>"


class Syntax:
    def __init__(self, text: str, filename: str) -> None:
        self._text, self._filename = text, filename

    def _compiled(self, source: str | ast.Module, flags: int = 0) -> Any:
        with suppress(SyntaxError, ValueError), warnings.catch_warnings(action="ignore"):
            return compile(source, self._filename, "exec", flags, dont_inherit=True)
        return None

    @cached_property
    def tree(self) -> ast.Module:
        return self._compiled(self._text, ast.PyCF_ONLY_AST) or ast.Module([], [])

    @cached_property
    def codes(self) -> set[CodeType]:
        return set(facts.nested(code)) if (code := self._compiled(self.tree)) else set()

    @cached_property
    def _functions(self) -> Definitions:
        found: Definitions = defaultdict(list)
        statements: list[Any] = [self.tree]
        for node in statements:  # grows as it goes
            for name in BLOCKS:
                statements += getattr(node, name, ())
            if isinstance(node, FUNCTIONS):
                found[node.name, first_line(node)].append(node)
        return found

    @cached_property
    def _lambdas(self) -> Definitions:
        found: Definitions = defaultdict(list)
        for node in every_node(self.tree):
            if isinstance(node, ast.Lambda):
                found[_LAMBDA, node.lineno].append(node)
        return found

    def facts_at(self, code: CodeType) -> facts.Facts | None:
        """Of the definition that stands where this code says that it does."""
        definitions = self._lambdas if code.co_name == _LAMBDA else self._functions
        found = definitions.get((code.co_name, code.co_firstlineno), [])
        if len(found) > 1:
            found = _lambda_at(code, found)
        if not found:
            return None
        definition = found[0]
        if isinstance(definition, FUNCTIONS) and definition.decorator_list:
            # Decorators count through the objects that they made.
            definition = copy.copy(definition)
            definition.decorator_list = []
        usage = analyse([definition])
        usage.uses = [use for use in usage.uses if use.deferred]
        return facts.of_syntax(definition, usage, skip=code.co_freevars)


def _lambda_at(code: CodeType, candidates: list[Function | ast.Lambda]) -> list[Function | ast.Lambda]:
    """Of several lambdas on one line, the innermost whose body spans all of this code."""
    spans = [
        ((line, column), (end_line, end_column))
        for line, end_line, column, end_column in code.co_positions()
        if line and end_line and column is not None and end_column
    ]

    def holds(body: ast.expr) -> bool:
        start, end = (body.lineno, body.col_offset), (body.end_lineno or 0, body.end_col_offset or 0)
        return all(start <= first and last <= end for first, last in spans)

    found = [node for node in candidates if isinstance(node, ast.Lambda) and spans and holds(node.body)]
    # A lambda whose body is a lambda spans the same text; only bytecode tells the two apart.
    return [*found] if len(found) == 1 else []

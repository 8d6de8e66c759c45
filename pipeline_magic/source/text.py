"""Code as text, without what does not change its meaning."""

from __future__ import annotations

import ast
import copy

from pipeline_magic.source.depth import at_any_depth
from pipeline_magic.source.scope import FUNCTIONS


@at_any_depth
def canonical(node: ast.AST) -> str:
    """The code with no comment, docstring or layout of its own."""
    return ast.unparse(_undocumented(node))


def _undocumented(node: ast.AST) -> ast.AST:
    twin = copy.copy(node)
    for name in ("body", "orelse", "finalbody", "handlers", "cases"):
        block = getattr(node, name, None)
        if isinstance(block, list) and block:
            setattr(twin, name, [_undocumented(item) for item in block if not is_prose(item)] or [ast.Pass()])
    return twin


def is_prose(node: ast.AST) -> bool:
    """A docstring, or a string used as a comment."""
    return isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str)


def first_line(node: ast.stmt) -> int:
    """A definition starts at its first decorator."""
    decorators = node.decorator_list if isinstance(node, (*FUNCTIONS, ast.ClassDef)) else []
    return min([node.lineno, *(item.lineno for item in decorators)])

"""Code as text, without what does not change its meaning."""

import ast

from pipeline_magic.source.depth import at_any_depth
from pipeline_magic.source.trees import FUNCTIONS

#: The fields through which a statement holds other statements.
BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")
_BLOCKS = frozenset(BLOCKS)


@at_any_depth
def canonical(node: ast.AST) -> str:
    """The code with no comment, docstring or layout of its own."""
    return ast.unparse(_undocumented(node))


def _undocumented(node: ast.AST) -> ast.AST:
    changed = {}
    for name in _BLOCKS.intersection(node._fields):
        if type(block := getattr(node, name)) is list and block:
            kept = [_undocumented(item) for item in block if not is_prose(item)] or [ast.Pass()]
            if kept != block:
                changed[name] = kept
    return type(node)(**vars(node) | changed) if changed else node


def is_prose(node: ast.AST) -> bool:
    """A docstring, or a string used as a comment."""
    return isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str)


def first_line(node: ast.stmt) -> int:
    """A definition starts at its first decorator."""
    decorators = node.decorator_list if isinstance(node, (*FUNCTIONS, ast.ClassDef)) else []
    return min([node.lineno, *(item.lineno for item in decorators)])

"""Code as text, without what does not change its meaning."""

import ast

from pipeline_magic.source.depth import at_any_depth
from pipeline_magic.source.scope import FUNCTIONS

#: The fields through which a statement holds other statements.
BLOCKS = ("body", "orelse", "finalbody", "handlers", "cases")


@at_any_depth
def canonical(node: ast.AST) -> str:
    """The code with no comment, docstring or layout of its own."""
    return ast.unparse(_undocumented(node))


def _undocumented(node: ast.AST) -> ast.AST:
    blocks = {
        name: [_undocumented(item) for item in block if not is_prose(item)] or [ast.Pass()]
        for name in BLOCKS
        if isinstance(block := getattr(node, name, None), list) and block
    }
    return type(node)(**vars(node) | blocks) if blocks else node


def is_prose(node: ast.AST) -> bool:
    """A docstring, or a string used as a comment."""
    return isinstance(node, ast.Expr) and isinstance(getattr(node.value, "value", None), str)


def first_line(node: ast.stmt) -> int:
    """A definition starts at its first decorator."""
    decorators = node.decorator_list if isinstance(node, (*FUNCTIONS, ast.ClassDef)) else []
    return min([node.lineno, *(item.lineno for item in decorators)])

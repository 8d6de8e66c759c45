"""Deeply nested code. A sum of a thousand terms is a tree of a thousand levels."""

import ast
import functools
import sys
import threading
from collections.abc import Callable

# Python parses up to some 10,000 levels, and a visitor takes up to five frames for each.
_ROOM = 60_000
_raising = threading.RLock()


def depth(tree: ast.AST) -> int:
    levels, level = 0, [tree]
    while level := [child for node in level for child in ast.iter_child_nodes(node)]:
        levels += 1
    return levels


def at_any_depth[**P, R](walk: Callable[P, R]) -> Callable[P, R]:
    """For a recursive walk in pure Python, with no side effects: it is repeated under a higher limit."""

    @functools.wraps(walk)
    def patient(*args: P.args, **kwargs: P.kwargs) -> R:
        try:
            return walk(*args, **kwargs)
        except RecursionError:
            pass
        with _raising:
            limit = sys.getrecursionlimit()
            sys.setrecursionlimit(limit + _ROOM)
            try:
                return walk(*args, **kwargs)
            finally:
                sys.setrecursionlimit(limit)

    return patient


unparse = at_any_depth(ast.unparse)

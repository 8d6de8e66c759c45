"""The hooks in `hooks.py`, read from its text. We find them unasked, and Kedro wants them listed."""

import ast
from collections.abc import Iterator

from pipeline_magic.source.strings import called_name
from pipeline_magic.source.trees import FUNCTIONS


def hook_methods(kind: ast.ClassDef) -> Iterator[ast.FunctionDef | ast.AsyncFunctionDef]:
    for each in kind.body:
        if isinstance(each, FUNCTIONS) and any("hook_impl" in ast.unparse(d) for d in each.decorator_list):
            yield each


def plugins(tree: ast.Module) -> dict[str, set[str]]:
    """Each as an expression, with its events. A class stands for itself if it has no instance or subclass."""
    events: dict[str, set[str]] = {}
    instances: dict[str, str] = {}
    parents: set[str] = set()
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            bases = events.keys() & map(ast.unparse, node.bases)
            parents |= bases
            if own := {each.name for each in hook_methods(node)}.union(*(events[base] for base in bases)):
                events[node.name] = own
        elif isinstance(node, ast.Assign | ast.AnnAssign) and isinstance(node.value, ast.Call):
            if called_name(node.value) in events:
                target = node.targets[0] if isinstance(node, ast.Assign) else node.target
                instances[called_name(node.value)] = ast.unparse(target)
    alone = {kind: f"{kind}()" for kind in events if kind not in parents and kind not in instances}
    return {expression: events[kind] for kind, expression in (instances | alone).items()}

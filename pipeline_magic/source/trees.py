"""Walking syntax trees, and reading names, imports and arguments from their nodes."""

import ast
import importlib.util
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, get_args

type Chain = tuple[str, ...]
type Function = ast.FunctionDef | ast.AsyncFunctionDef
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_CODE = (*FUNCTIONS, ast.Lambda)


class Import(NamedTuple):
    """What an import binds: `from ..a import b as c` is name "c", level 2, module "a", chain ("b",)."""

    name: str
    level: int
    module: str
    chain: Chain


def chain_of(node: ast.AST) -> Chain | None:
    """("a", "b") for `a.b`; None for anything but a name and its attributes."""
    attributes: list[str] = []
    while isinstance(node, ast.Attribute):
        attributes.append(node.attr)
        node = node.value
    return (node.id, *reversed(attributes)) if isinstance(node, ast.Name) else None


def imports_of(node: ast.Import | ast.ImportFrom) -> list[Import]:
    """A plain `import a.b` binds `a`; its module stays "a.b" and its chain is ("..",), one step per dot."""
    if isinstance(node, ast.ImportFrom):
        return [Import(a.asname or a.name, node.level, node.module or "", (a.name,)) for a in node.names]
    return [
        Import(a.asname, 0, a.name, ())
        if a.asname
        else Import(a.name.partition(".")[0], 0, a.name, ("..",) * a.name.count("."))
        for a in node.names
    ]


def modules_imported(nodes: Iterable[ast.AST], package: str) -> set[str]:
    """Every module that these imports may run, from inside `package`. Parents count, its own too."""
    names = {package}
    for node in nodes:
        for item in imports_of(node) if isinstance(node, ast.Import | ast.ImportFrom) else ():
            with suppress(ImportError):  # a relative import that leads nowhere
                base = importlib.util.resolve_name("." * item.level + item.module, package)
                names.add(f"{base}.{item.chain[0]}" if isinstance(node, ast.ImportFrom) else base)
    return {name.rsplit(".", up)[0] for name in names for up in range(name.count(".") + 1)} - {""}


def arguments_of(args: ast.arguments) -> list[ast.arg]:
    return [*args.posonlyargs, *args.args, *args.kwonlyargs, *filter(None, [args.vararg, args.kwarg])]


class _Branches(dict[type, list[str]]):
    """By a node's type, the fields that hold other nodes. Operators and contexts do not count as nodes."""

    def __missing__(self, kind: Any) -> list[str]:
        held = {name: get_args(hint) or [hint] for name, hint in kind._field_types.items()}
        self[kind] = [name for name in kind._fields if any(map(_is_branch, held[name]))]
        return self[kind]


def _is_branch(kind: type) -> bool:
    leaves = (ast.expr_context, ast.operator, ast.unaryop, ast.boolop, ast.cmpop)
    return issubclass(kind, ast.AST) and not issubclass(kind, leaves)


_branches = _Branches()


def children(node: ast.AST) -> list[ast.AST]:
    """As `ast.iter_child_nodes`, but faster: all the code that a node reaches goes through here."""
    found: list[ast.AST] = []
    for name in _branches[type(node)]:
        value = getattr(node, name, None)
        if type(value) is list:
            found += filter(None, value)
        elif value:
            found.append(value)
    return found


def every_node(tree: ast.AST) -> list[ast.AST]:
    nodes = [tree]
    for node in nodes:  # grows as it goes
        if _branches[type(node)]:
            nodes += children(node)
    return nodes


def own_nodes(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Every node of these statements that is not inside a function they define."""
    stack = list(body)[::-1]
    while stack:
        node = stack.pop()
        yield node
        if not isinstance(node, _CODE):
            stack += reversed(children(node))

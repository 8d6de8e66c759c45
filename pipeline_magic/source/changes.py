"""Which names a statement changes in place, and which statements only look."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from pipeline_magic.source.scope import chain_of
from pipeline_magic.source.strings import called_name

_MUTATOR = re.compile(
    r"append(left)?|extend(left)?|insert|remove|pop(item|left)?|clear|sort|reverse|add|discard|setdefault"
    r"|(\w+_)?update|(partial_)?fit(_\w+)?|set_params|set_output|register\w*|add_\w+|add[A-Z]\w*|setLevel"
    r"|load_(state_dict|model|weights)|read_(dict|file|string)|fill|resize|put|seed"
)
_CHANGES_ARGUMENT = {"next", "setattr", "delattr", "shuffle", "heappush", "heappop", "heapify", "insort"}

_VIEWERS = re.compile(
    r"head|tail|describe|value_counts|n?unique|is(na|null)|not(na|null)|sum|mean|median|min|max|std|count"
    r"|corr|round|groupby|agg|size|sort_(values|index)|n(largest|smallest)|keys|values|items|to_frame|get"
    r"|tolist|quantile|any|all|query|astype|format|join|sample|reset_index|set_index|len|type|list|sorted"
    r"|repr|str|int|float|dict|set"
)
_REPORTERS = re.compile(
    r"print|pprint|display|help|dir|info|show|plot|hist|bar|barh|scatter|boxplot|summary|score|predict\w*"
    r"|to_(csv|parquet|excel|json|pickle)|savefig|dumps?|exists|mkdir|close|write\w*|debug|warning|error"
)

_SETTING = re.compile(
    r"set|set_\w+|set(err|locale|context|recursionlimit)|use|rc|rcdefaults|\w*seed\w*|update|simplefilter"
    r"|filterwarnings|basicConfig|register\w*|enable\w*|disable\w*|load_dotenv|chdir|putenv|pandas"
)


@dataclass
class Changes:
    #: By assigning to an item or attribute, or by a method known to do so.
    surely: set[str] = field(default_factory=set)
    #: By a call made only for its effect, on the name or with it.
    possibly: set[str] = field(default_factory=set)


def changes(nodes: Iterable[ast.AST]) -> Changes:
    """`nodes` is every syntax node to consider, such as `ast.walk(statement)`."""
    found = Changes()
    for node in nodes:
        if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
            found.surely.update(roots(node))
        elif isinstance(node, ast.AugAssign):
            found.surely.update(roots(node.target))
        elif isinstance(node, ast.Call):
            if called_name(node) in _CHANGES_ARGUMENT:
                found.surely.update(name for argument in node.args[:1] for name in roots(argument))
            if _mutates(node):
                found.surely.update(roots(node.func))
        elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and not reports(node.value):
            if isinstance(node.value.func, ast.Attribute):
                found.possibly.update(roots(node.value.func))
            found.possibly.update(passed(node.value))
    return found


def _mutates(call: ast.Call) -> bool:
    in_place = any(k.arg == "inplace" and getattr(k.value, "value", True) for k in call.keywords)
    return isinstance(call.func, ast.Attribute) and (in_place or bool(_MUTATOR.fullmatch(call.func.attr)))


def roots(node: ast.AST) -> list[str]:
    """The name that `a.b[0].c()` starts from, if it starts from one."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call | ast.Starred):
        node = node.func if isinstance(node, ast.Call) else node.value
    return [node.id] if isinstance(node, ast.Name) else []


def passed(call: ast.Call) -> Iterator[str]:
    for argument in [*call.args, *(keyword.value for keyword in call.keywords)]:
        yield from shared(argument)


def shared(value: ast.AST) -> list[str]:
    """The names whose objects, or parts of them, this expression gives without a copy."""
    if isinstance(value, ast.Tuple | ast.List | ast.Dict):
        items = value.values if isinstance(value, ast.Dict) else value.elts
        return [name for item in items for name in shared(item)]
    if isinstance(value, ast.Call):
        if called_name(value) in ("values", "items", "get", "setdefault"):
            return roots(value)
        return list(passed(value)) if called_name(value) in ("enumerate", "zip") else []
    return roots(value)


def is_view(expression: ast.AST) -> bool:
    """Whether evaluating it has no effect, as with `df.head()`."""
    return all(
        _VIEWERS.fullmatch(called_name(node)) and not _mutates(node)
        if isinstance(node, ast.Call)
        else not isinstance(node, ast.NamedExpr | ast.Await)
        for node in ast.walk(expression)
    )


def reports(call: ast.Call) -> bool:
    """Whether a call shows or saves what it is given, and leaves it as it was."""
    name = called_name(call)
    draws = (chain_of(call.func) or ("",))[0] in ("plt", "sns", "px")
    return not _mutates(call) and (draws or bool(_VIEWERS.fullmatch(name) or _REPORTERS.fullmatch(name)))


def configures(call: ast.Call) -> bool:
    """Whether a call's name says that it sets a library's state, as with `sns.set_theme()`."""
    return chain_of(call.func) is not None and bool(_SETTING.fullmatch(called_name(call)))

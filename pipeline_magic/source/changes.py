"""Which names a statement changes in place, and which statements only look."""

import ast
import re
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass, field

from pipeline_magic.source.strings import called_name
from pipeline_magic.source.trees import chain_of

_MUTATOR = re.compile(
    r"append(left)?|extend(left)?|insert|remove|pop(item|left)?|clear|sort|reverse|add|discard|setdefault"
    r"|(\w+_)?update|(partial_)?fit(_\w+)?|set_params|set_output|register\w*|add_(?!prefix|suffix)\w+|add[A-Z]\w*|setLevel"
    r"|load_(state_dict|model|weights)|read_(dict|file|string)|fill|resize|put|seed|__(set|del)\w+__"
)
_CHANGES_ARGUMENT = re.compile(
    r"next|(set|del)(attr|item)|shuffle|heap(push|pop|pushpop|replace|ify)|insort\w*"
    r"|fill_diagonal|copyto|place|put(mask|_along_axis)?|at"
)
#: Methods that give what a container holds, not a copy.
_ACCESSORS = ("values", "items", "get", "setdefault", "reshape", "ravel", "view")

_VIEWERS = re.compile(
    r"head|tail|describe|value_counts|n?unique|is(na|null)|not(na|null)|sum|mean|median|min|max|std|count"
    r"|corr|round|groupby|agg|size|sort_(values|index)|n(largest|smallest)|keys|values|items|to_frame|get"
    r"|tolist|quantile|any|all|query|astype|format|join|sample|reset_index|set_index|len|type|list|sorted"
    r"|repr|str|int|float|dict|set"
)
_REPORTERS = re.compile(
    r"print|pprint|display|help|dir|info|show|plot|hist|bar|barh|scatter|boxplot|summary|score|predict\w*"
    r"|to_(csv|parquet|excel|json|pickle)|savefig|dumps?|exists|mkdir|close|write\w*|debug|warning|error"
    r"|(plot|show|print|display|draw)_\w+"
)

_SETTING = re.compile(
    r"set|set_\w+|set(err|locale|context|recursionlimit)|use|rc|rcdefaults|\w*seed\w*|update|simplefilter"
    r"|filterwarnings|basicConfig|register\w*|enable\w*|disable\w*|load_dotenv|chdir|putenv|pandas"
)


@dataclass
class Changes:
    #: By assigning to an item or attribute, or by a method known to do so.
    surely: set[str] = field(default_factory=set)
    #: By a call made only for its effect, or through what a call gave, which is often a copy.
    possibly: set[str] = field(default_factory=set)
    #: Those where the change is to something that the object holds: `table["a"].append(1)`.
    within: set[str] = field(default_factory=set)


def changes(nodes: Iterable[ast.AST]) -> Changes:
    """`nodes` is every syntax node to consider, such as `ast.walk(statement)`."""
    found = Changes()
    for node in nodes:
        for changed in _changed_by(node):
            (found.possibly if _through_call(changed) else found.surely).update(roots(changed))
            found.within.update(() if isinstance(changed, ast.Name) else roots(changed))
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call) and not reports(node.value):
            found.possibly.update(roots(node.value.func), passed(node.value))
    return found


def _changed_by(node: ast.AST) -> Iterator[ast.expr]:
    if isinstance(node, ast.Attribute | ast.Subscript) and not isinstance(node.ctx, ast.Load):
        yield node.value
    elif isinstance(node, ast.AugAssign):
        yield node.target
    elif isinstance(node, ast.Call):
        if _CHANGES_ARGUMENT.fullmatch(called_name(node)):
            yield from node.args[:1]
        yield from (keyword.value for keyword in node.keywords if keyword.arg == "out")
        if isinstance(node.func, ast.Attribute) and _mutates(node):
            yield node.func.value


def _through_call(node: ast.AST) -> bool:
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call):
        if isinstance(node, ast.Call) and called_name(node) not in _ACCESSORS:
            return True
        node = node.func if isinstance(node, ast.Call) else node.value
    return False


def _mutates(call: ast.Call) -> bool:
    in_place = any(k.arg == "inplace" and getattr(k.value, "value", True) for k in call.keywords)
    return isinstance(call.func, ast.Attribute) and (in_place or bool(_MUTATOR.fullmatch(call.func.attr)))


def roots(node: ast.AST) -> list[str]:
    """The name that `a.b[0].c()` starts from, if it starts from one."""
    while isinstance(node, ast.Attribute | ast.Subscript | ast.Call | ast.Starred):
        node = node.func if isinstance(node, ast.Call) else node.value
    return [node.id] if isinstance(node, ast.Name) else []


def arguments(call: ast.Call) -> list[ast.expr]:
    return [*call.args, *(keyword.value for keyword in call.keywords)]


def passed(call: ast.Call) -> list[str]:
    return [name for argument in arguments(call) for name in shared(argument)]


def shared(value: ast.AST) -> list[str]:
    """The names whose objects, or parts of them, this expression gives without a copy."""
    names, stack = [], [value]
    while stack:
        part = stack.pop()
        if isinstance(part, ast.Call):
            if called_name(part) in _ACCESSORS:
                names += roots(part)
            elif called_name(part) in ("enumerate", "zip", "reversed", "sorted"):
                stack += reversed(arguments(part))
        elif isinstance(part, ast.Tuple | ast.List | ast.Dict | ast.BoolOp | ast.IfExp | ast.Starred):
            stack += reversed(list(ast.iter_child_nodes(part)))
        elif not _through_call(part):
            names += roots(part)
    return names


def bindings(nodes: Iterable[ast.AST]) -> Iterator[tuple[ast.expr, ast.expr]]:
    """Each target with its value. A loop's variable is given as an item of what it runs over."""
    for node in nodes:
        if isinstance(node, ast.Assign):
            first, *others = node.targets
            yield from _unpacked(first, node.value)
            yield from ((other, first) for other in others)
        elif isinstance(node, ast.AnnAssign | ast.NamedExpr) and node.value:
            yield node.target, node.value
        elif isinstance(node, ast.For | ast.comprehension):
            yield from _unpacked(node.target, _item_of(node.iter))
        elif isinstance(node, ast.withitem) and node.optional_vars:
            yield from _unpacked(node.optional_vars, node.context_expr)


def _unpacked(target: ast.expr, value: ast.expr) -> Iterator[tuple[ast.expr, ast.expr]]:
    if not isinstance(target, ast.Tuple | ast.List):
        yield (target.value if isinstance(target, ast.Starred) else target), value
        return
    items = value.elts if isinstance(value, ast.Tuple | ast.List) else []
    if len(items) != len(target.elts):
        items = [_item_of(value)] * len(target.elts)
    for inner, item in zip(target.elts, items, strict=True):
        yield from _unpacked(inner, item)


def _item_of(value: ast.expr) -> ast.expr:
    return ast.Starred(value, ast.Load())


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


def reach[T: Hashable](start: Iterable[T], step: Callable[[T], Iterable[T]]) -> set[T]:
    """`start`, and all that any number of steps lead to."""
    found = set(start)
    queue = list(found)
    while queue:
        new = set(step(queue.pop())) - found
        found |= new
        queue += new
    return found

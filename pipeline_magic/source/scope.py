"""The names that statements bind and use, by Python's scope rules."""

import ast
import importlib.util
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from typing import Literal

from pipeline_magic.source.depth import at_any_depth
from pipeline_magic.source.strings import names_in_strings

type Chain = tuple[str, ...]
type Function = ast.FunctionDef | ast.AsyncFunctionDef
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


@dataclass(frozen=True)
class Use:
    """A read of an outside name, with the attributes taken from it: `helpers.f` is ("helpers", "f")."""

    chain: Chain
    line: int
    #: Inside a function's body or a type hint, so it is looked up later.
    deferred: bool = False
    #: The name may well be undefined: some path binds it first, or it stands in a string.
    optional: bool = False
    #: Declared `global`, so enclosing functions do not provide it.
    declared: bool = False

    @property
    def name(self) -> str:
        return self.chain[0]


@dataclass(frozen=True)
class Import:
    """What an import binds: `from ..a import b as c` is name "c", level 2, module "a", chain ("b",)."""

    name: str
    level: int
    module: str
    chain: Chain


@dataclass
class Usage:
    binds: set[str] = field(default_factory=set)
    #: Bound on every path through the statements.
    always_binds: set[str] = field(default_factory=set)
    uses: list[Use] = field(default_factory=list)
    #: Globals that functions assign through `global`.
    assigns_globals: set[str] = field(default_factory=set)
    #: Imports inside functions, each with the attributes that are taken from it.
    inner_imports: list[Import] = field(default_factory=list)

    @property
    def names(self) -> set[str]:
        return {use.name for use in self.uses}


def analyse(nodes: Iterable[ast.AST]) -> Usage:
    """The usage of statements that run one after another at a module's top level."""
    return _analyse(list(nodes))


@at_any_depth
def _analyse(nodes: list[ast.AST]) -> Usage:
    visitor = _Visitor()
    visitor.each(nodes)
    top, usage = visitor.scope, visitor.usage
    usage.binds, usage.always_binds, usage.uses = top.bound, top.certain, top.loads
    return usage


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


def every_node(tree: ast.AST) -> list[ast.AST]:
    """As `ast.walk`, but faster: every function that a node reaches goes through here."""
    nodes = [tree]
    for node in nodes:  # grows as it goes
        # Fields alone: IPython's tracebacks leave a `parent` on operators, which all trees share.
        for name in node._fields:
            value = getattr(node, name, None)
            if type(value) is list:
                nodes += [item for item in value if isinstance(item, ast.AST)]
            elif isinstance(value, ast.AST):
                nodes.append(value)
    return nodes


def own_nodes(body: Iterable[ast.AST]) -> Iterator[ast.AST]:
    """Every node of these statements that is not inside a function they define."""
    stack = list(body)[::-1]
    while stack:
        node = stack.pop()
        yield node
        if not isinstance(node, (*FUNCTIONS, ast.Lambda)):
            stack += reversed(list(ast.iter_child_nodes(node)))


@dataclass
class _Scope:
    kind: Literal["module", "class", "function", "comprehension"]
    bound: set[str] = field(default_factory=set)
    certain: set[str] = field(default_factory=set)
    globals: set[str] = field(default_factory=set)
    nonlocals: set[str] = field(default_factory=set)
    loads: list[Use] = field(default_factory=list)
    imports: list[Import] = field(default_factory=list)


class _Visitor(ast.NodeVisitor):
    def __init__(self) -> None:
        self.scopes = [_Scope("module")]
        self.usage = Usage()

    @property
    def scope(self) -> _Scope:
        return self.scopes[-1]

    def each(self, nodes: Iterable[ast.AST | None]) -> None:
        for node in nodes:
            if node is not None:
                self.visit(node)

    def hints(self, nodes: Iterable[ast.AST | None]) -> None:
        """Python evaluates a type hint only when something asks for it."""
        loads = self.scope.loads
        start = len(loads)
        self.each(nodes)
        loads[start:] = [replace(use, deferred=True) for use in loads[start:]]

    def bind(self, name: str | None, scope: _Scope | None = None) -> None:
        scope = scope or self.scope
        if name is None or name in scope.nonlocals:
            return
        if name in scope.globals:
            self.usage.assigns_globals.add(name)
        else:
            scope.bound.add(name)
            scope.certain.add(name)

    def load(self, use: Use, nested: bool = False) -> None:
        scope = self.scope
        if use.name in scope.globals:
            use = replace(use, declared=True)
        # Module and class bodies look names up as they run. Scopes inside a class do not see its names.
        in_order = scope.kind == "module" or (scope.kind == "class" and not nested)
        if in_order and not use.deferred and use.name in scope.bound:
            if use.name in scope.certain:
                return
            use = replace(use, optional=True)
        scope.loads.append(use)

    @contextmanager
    def inside(self, kind: Literal["class", "function", "comprehension"]) -> Iterator[None]:
        self.scopes.append(_Scope(kind))
        yield
        scope = self.scopes.pop()
        taken: dict[str, list[Chain]] = {}
        for use in scope.loads:
            if kind != "class" and use.name in scope.bound and not use.declared:
                taken.setdefault(use.name, []).append(use.chain[1:])
            elif use.name != "__class__":
                self.load(replace(use, deferred=True) if kind == "function" else use, nested=True)
        for item in scope.imports:
            # A module bound through `global` is used elsewhere, so all of it counts.
            unused = [()] if item.name in scope.globals else [("__name__",)]
            self.usage.inner_imports += [
                replace(item, chain=item.chain + chain) for chain in taken.get(item.name, unused)
            ]

    def maybe(self, *blocks: Sequence[ast.AST | None]) -> set[str]:
        """Visit alternatives, and return what all of them bind."""
        before = self.scope.certain
        outcomes = []
        for block in blocks:
            self.scope.certain = set(before)
            self.each(block)
            if not (block and isinstance(block[-1], ast.Raise)):
                outcomes.append(self.scope.certain)
        self.scope.certain = before
        return set.intersection(*outcomes) if outcomes else before

    def visit_Name(self, node: ast.Name) -> None:
        if not isinstance(node.ctx, ast.Store):
            self.load(Use((node.id,), node.lineno))
        if not isinstance(node.ctx, ast.Load):
            self.bind(node.id)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        if isinstance(node.ctx, ast.Load) and (chain := chain_of(node)):
            self.load(Use(chain, node.lineno))
        else:
            self.visit(node.value)

    def visit_Call(self, node: ast.Call) -> None:
        self.generic_visit(node)
        for name in names_in_strings(node):
            self.load(Use((name,), node.lineno, optional=True))

    def visit_Assign(self, node: ast.Assign) -> None:
        self.each([node.value, *node.targets])

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        in_function = self.scope.kind == "function"
        self.hints([None if in_function else node.annotation])
        self.each([node.value])
        if node.value or in_function:
            self.visit(node.target)

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        if isinstance(node.target, ast.Name):
            self.load(Use((node.target.id,), node.lineno))
        self.each([node.value, node.target])

    def visit_NamedExpr(self, node: ast.NamedExpr) -> None:
        self.visit(node.value)
        self.bind(node.target.id, next(s for s in reversed(self.scopes) if s.kind != "comprehension"))

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> None:
        for item in imports_of(node):
            self.bind(item.name)
            self.scope.imports.append(item)

    visit_ImportFrom = visit_Import

    def visit_Global(self, node: ast.Global) -> None:
        if self.scope.kind != "module":
            self.scope.globals.update(node.names)

    def visit_Nonlocal(self, node: ast.Nonlocal) -> None:
        self.scope.nonlocals.update(node.names)

    def visit_If(self, node: ast.If) -> None:
        self.visit(node.test)
        self.scope.certain = self.maybe(node.body, node.orelse)

    def visit_While(self, node: ast.While) -> None:
        self.visit(node.test)
        self.maybe(node.body, node.orelse)

    def visit_For(self, node: ast.For | ast.AsyncFor) -> None:
        self.visit(node.iter)
        self.maybe([node.target, *node.body], node.orelse)

    visit_AsyncFor = visit_For

    def visit_Try(self, node: ast.Try | ast.TryStar) -> None:
        handlers = [[handler, *handler.body] for handler in node.handlers]
        self.scope.certain = self.maybe([*node.body, *node.orelse], *handlers)
        self.each(node.finalbody)

    visit_TryStar = visit_Try

    def visit_ExceptHandler(self, node: ast.ExceptHandler) -> None:
        self.each([node.type])
        self.bind(node.name)

    def visit_Match(self, node: ast.Match) -> None:
        self.visit(node.subject)
        self.maybe(*([case.pattern, case.guard, *case.body] for case in node.cases))

    def visit_MatchAs(self, node: ast.MatchAs | ast.MatchStar | ast.MatchMapping) -> None:
        self.generic_visit(node)
        self.bind(node.rest if isinstance(node, ast.MatchMapping) else node.name)

    visit_MatchStar = visit_MatchMapping = visit_MatchAs

    def visit_FunctionDef(self, node: Function) -> None:
        self.each(node.decorator_list)
        with self.typed(node):
            self.hints([*(arg.annotation for arg in arguments_of(node.args)), node.returns])
            self.function(node.args, node.body)
        self.bind(node.name)

    visit_AsyncFunctionDef = visit_FunctionDef

    def visit_Lambda(self, node: ast.Lambda) -> None:
        self.function(node.args, [node.body])

    def function(self, args: ast.arguments, body: Sequence[ast.AST]) -> None:
        self.each([*args.defaults, *args.kw_defaults])
        with self.inside("function"):
            for arg in arguments_of(args):
                self.bind(arg.arg)
            self.each(body)

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        self.each(node.decorator_list)
        with self.typed(node):
            self.each([*node.bases, *node.keywords])
            with self.inside("class"):
                self.each(node.body)
        self.bind(node.name)

    def visit_TypeAlias(self, node: ast.TypeAlias) -> None:
        with self.typed(node):
            self.hints([node.value])
        self.bind(node.name.id)

    @contextmanager
    def typed(self, node: ast.ClassDef | ast.TypeAlias | Function) -> Iterator[None]:
        """Type parameters have a scope of their own."""
        if not node.type_params:
            yield
            return
        with self.inside("comprehension"):
            for parameter in node.type_params:
                self.bind(parameter.name)  # type: ignore[attr-defined]
            self.hints(node.type_params)
            yield

    def visit_ListComp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> None:
        first, *others = node.generators
        self.visit(first.iter)
        with self.inside("comprehension"):
            self.each([first.target, *first.ifs, *others])
            self.each([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt])

    visit_SetComp = visit_GeneratorExp = visit_DictComp = visit_ListComp

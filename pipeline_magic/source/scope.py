"""The names that statements bind and use, by Python's scope rules."""

import ast
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from pipeline_magic.source.depth import at_any_depth
from pipeline_magic.source.strings import names_in_strings
from pipeline_magic.source.trees import Chain, Function, Import, arguments_of, chain_of, children, imports_of


class Use(NamedTuple):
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


def _deferred(use: Use) -> Use:
    return Use(use.chain, use.line, True, use.optional, use.declared)


@dataclass(slots=True)
class _Scope:
    kind: Literal["module", "class", "function", "comprehension"]
    bound: set[str] = field(default_factory=set)
    certain: set[str] = field(default_factory=set)
    globals: set[str] = field(default_factory=set)
    nonlocals: set[str] = field(default_factory=set)
    loads: list[Use] = field(default_factory=list)
    imports: list[Import] = field(default_factory=list)


class _Visitor:
    """As an `ast.NodeVisitor`, which spends most of its time finding each node's method."""

    def __init__(self) -> None:
        self.scope = _Scope("module")
        self.scopes = [self.scope]
        self.usage = Usage()

    def visit(self, node: ast.AST) -> None:
        _METHODS.get(type(node), _Visitor.generic_visit)(self, node)

    def generic_visit(self, node: ast.AST) -> None:
        for child in children(node):
            _METHODS.get(type(child), _Visitor.generic_visit)(self, child)

    def each(self, nodes: Iterable[ast.AST | None]) -> None:
        for node in filter(None, nodes):
            self.visit(node)

    def hints(self, nodes: Iterable[ast.AST | None]) -> None:
        """Python evaluates a type hint only when something asks for it."""
        loads = self.scope.loads
        start = len(loads)
        self.each(nodes)
        loads[start:] = map(_deferred, loads[start:])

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
        name = use.chain[0]
        if name in scope.globals:
            use = use._replace(declared=True)
        # Module and class bodies look names up as they run. Scopes inside a class do not see its names.
        in_order = scope.kind == "module" or (scope.kind == "class" and not nested)
        if in_order and not use.deferred and name in scope.bound:
            if name in scope.certain:
                return
            use = use._replace(optional=True)
        scope.loads.append(use)

    @contextmanager
    def inside(self, kind: Literal["class", "function", "comprehension"]) -> Iterator[None]:
        self.scope = _Scope(kind)
        self.scopes.append(self.scope)
        yield
        scope = self.scopes.pop()
        self.scope = self.scopes[-1]
        taken: dict[str, list[Chain]] = {}
        for use in scope.loads:
            name = use.chain[0]
            if kind != "class" and name in scope.bound and not use.declared:
                taken.setdefault(name, []).append(use.chain[1:])
            elif name != "__class__":
                self.load(_deferred(use) if kind == "function" else use, nested=True)
        for item in scope.imports:
            # A module bound through `global` is used elsewhere, so all of it counts.
            unused = [()] if item.name in scope.globals else [("__name__",)]
            self.usage.inner_imports += [
                item._replace(chain=item.chain + chain) for chain in taken.get(item.name, unused)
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
            self.hints([arg.annotation for arg in arguments_of(node.args)] + [node.returns])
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

    def typed(self, node: ast.ClassDef | ast.TypeAlias | Function) -> AbstractContextManager[None]:
        return self.parametrised(node.type_params) if node.type_params else nullcontext()

    @contextmanager
    def parametrised(self, parameters: list[ast.type_param]) -> Iterator[None]:
        """Type parameters have a scope of their own."""
        with self.inside("comprehension"):
            for parameter in parameters:
                self.bind(parameter.name)  # type: ignore[attr-defined]
            self.hints(parameters)
            yield

    def visit_ListComp(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> None:
        first, *others = node.generators
        self.visit(first.iter)
        with self.inside("comprehension"):
            self.each([first.target, *first.ifs, *others])
            self.each([node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt])

    visit_SetComp = visit_GeneratorExp = visit_DictComp = visit_ListComp


_METHODS: dict[type, Callable[[_Visitor, Any], None]] = {
    getattr(ast, name.removeprefix("visit_")): method
    for name, method in vars(_Visitor).items()
    if name.startswith("visit_")
}

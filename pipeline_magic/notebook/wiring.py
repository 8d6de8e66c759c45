"""A notebook's cells, taken together: which are nodes, and what each reads and writes."""

import ast
import builtins
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any

from pipeline_magic.errors import DefinitionError, quoted, suggest
from pipeline_magic.graph import Node, Origin, is_parameter
from pipeline_magic.graph.names import Wiring as Inputs
from pipeline_magic.graph.names import listed, prefixed, renamed
from pipeline_magic.graph.pipelines import MOST_NODES, TOO_MANY_NODES
from pipeline_magic.notebook.cells import Cell, Statement
from pipeline_magic.notebook.declarations import Declaration, declarations, references, variable_for
from pipeline_magic.notebook.refusals import Refusals
from pipeline_magic.notebook.wrapping import Body
from pipeline_magic.source.depth import unparse
from pipeline_magic.source.trees import FUNCTIONS

body_of = lru_cache(maxsize=4096)(Body)


@lru_cache(maxsize=4096)
def _function(body: Body, name: str, arguments: tuple[str, ...]) -> Statement:
    return body.function(name, list(arguments))


@dataclass(frozen=True)
class Instance:
    """The arguments of one `node()` call."""

    inputs: Inputs
    outputs: Inputs
    options: dict[str, Any]

    @property
    def name(self) -> str:
        return ".".join(filter(None, [self.options.get("namespace"), self.options["name"]]))


@dataclass(eq=False)
class Spec:
    """One declared node, wired. It has one instance for each namespace."""

    cell: Cell
    declaration: Declaration
    #: The function's definition: the user's own, or the one made of a statement cell.
    function: Statement
    body: Body | None
    instances: list[Instance] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)

    @property
    def function_name(self) -> str:
        assert isinstance(self.function.node, FUNCTIONS)
        return self.function.node.name

    def nodes(self, func: Callable[..., Any], notebook: str) -> list[Node]:
        origin = Origin(notebook, self.cell.id, self.declaration.place, tuple(self.faults))
        return [
            Node(func, each.inputs, each.outputs, origin=origin, **each.options) for each in self.instances
        ]


class Wiring:
    """`datasets` names what the catalog and other pipelines provide. `dropped` nodes were replaced."""

    def __init__(
        self, cells: Sequence[Cell], datasets: Callable[[str], bool], dropped: Collection[Declaration] = ()
    ) -> None:
        self.cells = cells
        self.problems: list[str] = []
        self._provided = datasets
        referenced = frozenset().union(*(references(cell) for cell in cells if cell.is_node_cell))
        self.declared: dict[Declaration, Cell] = {}
        for cell in cells:
            try:
                for each in declarations(cell):
                    if each not in dropped and not (each.implicit and each.name in referenced):
                        self.declared[each] = cell
            except DefinitionError as error:
                self.problems += error.problems
        if sum(len(each.header.namespaces) or 1 for each in self.declared) > MOST_NODES:
            raise DefinitionError(f"{cells[0].place.rpartition(',')[0] or 'This notebook'}: {TOO_MANY_NODES}")
        self._made = {
            (scope, name)
            for each in self.declared
            for scope in each.header.namespaces or [""]
            for name in each.outputs
        }
        self.outputs = {f"{scope}.{name}" if scope else name for scope, name in self._made}
        self._specs: dict[Declaration, Spec] = {}

    @cached_property
    def _refusals(self) -> Refusals:
        plain = [cell for cell in self.cells if not self.is_statement_cell(cell)]
        return Refusals(plain, self.declared, self.outputs)

    @cached_property
    def _statement_cells(self) -> set[Cell]:
        return {cell for each, cell in self.declared.items() if each.function is None}

    def is_statement_cell(self, cell: Cell) -> bool:
        return cell in self._statement_cells

    @property
    def specs(self) -> list[Spec]:
        return [self.spec(each) for each in self.declared]

    def spec(self, declaration: Declaration) -> Spec:
        if declaration not in self._specs:
            cell = self.declared[declaration]
            if declaration.function:
                spec = Spec(cell, declaration, declaration.function, None)
                inputs = _bind(declaration, spec.faults)
            else:
                spec, inputs = self._of_statements(cell, declaration)
            spec.instances = [
                self._instance(declaration, inputs, s) for s in declaration.header.namespaces or [""]
            ]
            spec.faults += self._refusals.of(declaration, spec.function, inputs, spec.body)
            self._specs[declaration] = spec
        return self._specs[declaration]

    def body(self, declaration: Declaration) -> Body:
        cell = self.declared[declaration]
        if not cell.defined_names:
            return body_of(cell, declaration, frozenset())
        data = {name for name in cell.references if self._is_data(name, cell, declaration.header.namespaces)}
        others = (other.bound_names for other in self.cells if other is not cell)
        contested = {name for names in others for name in cell.defined_names & names}
        return body_of(cell, declaration, frozenset(data | contested | cell.defined_names & self.outputs))

    def _of_statements(self, cell: Cell, declaration: Declaration) -> tuple[Spec, Inputs]:
        header, body = declaration.header, self.body(declaration)
        inputs = {variable_for(name): name for name in header.positional} | header.keywords
        faults = []
        if len(inputs) < len(header.inputs):
            faults.append(
                f"{declaration.place}: two inputs would share one variable. Name one, as in `other=dataset`."
            )
        read = [name for name in body.outside_names if name not in inputs]
        inputs |= {name: name for name in read if self._is_data(name, cell, header.namespaces)}
        # `n = n + 1` starts from the notebook's `n`, and leaves it as it was.
        borrowed = [
            f"{name}={name}"
            for name in read
            if name in body.read_first and name not in inputs
            if name in self._refusals.bound_names or hasattr(builtins, name)
        ]
        function = _function(body, self._function_name(cell, declaration), (*inputs, *borrowed))
        return Spec(cell, declaration, function, body, faults=faults), list(inputs.values())

    def _is_data(self, name: str, cell: Cell, scopes: list[str]) -> bool:
        if name in self._refusals.code_names or name in cell.code_names:
            return False
        return name in self.outputs or self._provided(name) or any((s, name) in self._made for s in scopes)

    def _function_name(self, cell: Cell, declaration: Declaration) -> str:
        name = ("make_" if declaration.outputs else "") + variable_for(declaration.name)
        while name in self._refusals.bound_names or name in cell.references:
            name += "_"
        return name

    def _instance(self, declaration: Declaration, inputs: Inputs, scope: str) -> Instance:
        def rename(name: str) -> str:
            return (
                prefixed(name, scope)
                if scope and (is_parameter(name) or (scope, name) in self._made)
                else name
            )

        header, outputs = declaration.header, declaration.outputs
        options = {
            "name": declaration.name,
            "tags": header.tags,
            "namespace": scope,
            "always": header.always,
            "reads": header.reads,
        }
        return Instance(
            _simplest(renamed(inputs, rename)),
            _simplest(renamed(outputs, rename)),
            {key: value for key, value in options.items() if value},
        )

    def program(self) -> Iterator[Statement]:
        """The top-level statements in order, with each statement cell as its function."""
        wrapped = {spec.cell: spec for spec in self.specs if spec.body}
        for cell in self.cells:
            if (spec := wrapped.get(cell)) and spec.body:
                yield from (*spec.body.shared, spec.function)
            else:
                yield from cell.statements


def _simplest(wiring: Inputs) -> Inputs:
    return listed(wiring)[0] if isinstance(wiring, list) and len(wiring) == 1 else wiring or None


def _bind(declaration: Declaration, faults: list[str]) -> Inputs:
    """Inputs bind in order or by name. An argument left over keeps its default, or takes its own name."""
    assert declaration.function and isinstance(declaration.function.node, FUNCTIONS)
    header, function = declaration.header, declaration.function.node
    args: ast.arguments = function.args
    ordered = [arg.arg for arg in args.posonlyargs + args.args]
    keyword_only = {arg.arg: default for arg, default in zip(args.kwonlyargs, args.kw_defaults, strict=True)}
    required = ordered[: len(ordered) - len(args.defaults)] + [
        k for k, d in keyword_only.items() if d is None
    ]
    free = [name for name in ordered if name not in header.keywords]
    takes = f"`{function.name}` takes ({unparse(args).split(') ->')[0]})"
    for name in header.keywords:
        if name not in ordered and name not in keyword_only and not args.kwarg:
            faults.append(
                f"{declaration.place}: {takes}, and no `{name}`.{suggest(name, [*ordered, *keyword_only])}"
            )
    extra = header.positional[len(free) :]
    if extra and not args.vararg:
        faults.append(
            f"{declaration.place}: {takes}, which leaves no argument for {quoted(extra)}. "
            "Add an argument, or drop the input."
        )
    bound = (
        {name: name for name in required} | dict(zip(free, header.positional, strict=False)) | header.keywords
    )
    if bound.keys() == set(ordered[: len(bound)]):
        return [bound[name] for name in ordered[: len(bound)]] + extra
    if (extra and args.vararg) or any(arg.arg in bound for arg in args.posonlyargs):
        faults.append(
            f"{declaration.place}: {takes}, which needs some inputs by position and others by name. "
            "Give the function plain arguments."
        )
    return {name: bound[name] for name in dict.fromkeys([*ordered, *keyword_only, *bound]) if name in bound}

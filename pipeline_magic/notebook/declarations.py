"""What a node cell declares by itself, before the other cells are considered."""

import ast
import bisect
import keyword
import re
import zlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from weakref import WeakKeyDictionary

from pipeline_magic.errors import DefinitionError, quoted, suggest
from pipeline_magic.notebook.cells import Cell, Statement
from pipeline_magic.notebook.header import Header, HeaderError, parse_header
from pipeline_magic.source.text import canonical, first_line
from pipeline_magic.source.trees import FUNCTIONS, own_nodes


@dataclass(frozen=True, eq=False)
class Declaration:
    header: Header
    #: Where the header is, or the function if it has none.
    place: str
    name: str
    outputs: list[str]
    #: None for a cell of statements.
    function: Statement | None
    #: For a cell of statements, the variable that holds each output.
    variables: tuple[str, ...] = ()
    #: It came from an empty header, so it is a node only if no node cell refers to it.
    implicit: bool = False

    @property
    def function_name(self) -> str:
        return _name(self.function) if self.function else ""

    def output_in(self, variable: str) -> str | None:
        """The dataset that a statement cell makes of this variable."""
        return dict(zip(self.variables, self.outputs, strict=False)).get(variable)

    @cached_property
    def arguments(self) -> frozenset[str]:
        """The variables in which a statement cell gets its listed inputs."""
        return frozenset([*map(variable_for, self.header.positional), *self.header.keywords])

    @cached_property
    def claims(self) -> frozenset[tuple[str, str]]:
        """What no other node of the notebook may have too."""
        scopes = [f"{scope}." for scope in self.header.namespaces] or [""]
        names = [("name", self.name), *(("output", name) for name in self.outputs)]
        claims = {(kind, scope + name) for scope in scopes for kind, name in names}
        return frozenset(
            claims | ({("name for its function", self.function_name)} if self.function else set())
        )


_declared: WeakKeyDictionary[Cell, tuple[list[Declaration], str | None]] = WeakKeyDictionary()


def declarations(cell: Cell) -> list[Declaration]:
    """Empty for setup and for ordinary cells. Raises DefinitionError."""
    if not cell.is_node_cell:
        return []
    if cell not in _declared:
        try:
            _declared[cell] = (_declare(cell), None)
        except DefinitionError as error:
            _declared[cell] = ([], str(error))
    found, problem = _declared[cell]
    if problem:
        raise DefinitionError(problem)
    return found


def _declare(cell: Cell) -> list[Declaration]:
    statements = cell.statements
    if cell.syntax_error:
        raise DefinitionError(cell.syntax_error)
    if magic := re.match(r"\s*(%%\w+)", "\n".join(cell.lines)):
        raise DefinitionError(f"{cell.place}: a `{magic[1]}` cell cannot be a node. Write it in Python.")
    functions = [statement for statement in statements if isinstance(statement.node, FUNCTIONS)]
    marks = [(line, _header(cell, line, text)) for line, text in cell.marks] or [(1, Header())]
    line, header = marks[0]
    if len(marks) > 1 or (statements and line > first_line(statements[0].node)):
        return _one_for_each(cell, marks, functions)
    place = cell.at(line)
    variables = _assigned(header, statements, in_place=not functions)
    if variables or (variables is not None and not functions):
        _check_fits_a_function(cell)
        outputs = header.outputs or []
        digest = zlib.crc32("".join(canonical(statement.node) for statement in statements).encode())
        name = header.name or (outputs[0] if outputs else f"cell_{digest:08x}")
        return [Declaration(header, place, name, outputs, None, tuple(variables))]
    if functions and header.text:
        return [_of_function(header, place, functions[-1])]
    if header.outputs or header.inputs:
        raise DefinitionError(f"{place}: {_unassigned(cell, header)}")
    plain = (f for f in functions if isinstance(f.node, ast.FunctionDef))
    public = {name: f for f in plain if not (name := _name(f)).startswith("_")}
    return [_of_function(header, f.place, f, implicit=True) for f in public.values()]


def _check_fits_a_function(cell: Cell) -> None:
    """These would mean something else in the function that a statement cell becomes."""
    for statement in cell.statements:
        for name in sorted(statement.usage.assigns_globals & cell.bound_names):
            raise DefinitionError(
                f"{statement.place}: `{name}` is this node's, not a global. Write `nonlocal {name}`."
            )
    for node in own_nodes(statement.node for statement in cell.statements):
        if isinstance(node, ast.Return | ast.Yield | ast.YieldFrom):
            raise DefinitionError(
                f"{cell.at(node.lineno)}: `return` and `yield` need a function. Assign the outputs instead."
            )


def _header(cell: Cell, line: int, text: str) -> Header:
    try:
        return parse_header(text)
    except HeaderError as error:
        raise DefinitionError(f"{cell.at(line)}: {error}.") from None


def _one_for_each(
    cell: Cell, marks: list[tuple[int, Header]], functions: list[Statement]
) -> list[Declaration]:
    found = []
    starts = [first_line(function.node) for function in functions]
    for (line, header), (limit, _) in zip(marks, [*marks[1:], (len(cell.lines) + 1, None)], strict=True):
        below = bisect.bisect_right(starts, line)
        if below == len(starts) or starts[below] >= limit:
            raise DefinitionError(
                f"{cell.at(line)}: no function follows this header. Put it above one, or make it the "
                "cell's only header, on its first line."
            )
        found.append(_of_function(header, cell.at(line), functions[below]))
    return found


def _assigned(header: Header, statements: list[Statement], in_place: bool) -> list[str] | None:
    """The variables that hold the outputs, if the statements assign them all, or change them `in_place`."""
    if header.outputs is None:
        return None
    data = [statement for statement in statements if not statement.is_code]
    assigned = {name for statement in data for name in statement.usage.binds}
    changed = assigned.union(*(statement.changes.surely for statement in data))
    missing = [name for name in header.outputs if name not in (changed if in_place else assigned)]
    # `df=raw -> clean` over `df = df.dropna()`: the reworked input is the output.
    reworked = [name for name in header.keywords if name in changed and name not in header.outputs]
    if missing and len(missing) != len(reworked):
        return None
    stand_ins = dict(zip(missing, reworked, strict=False))
    return [stand_ins.get(name, name) for name in header.outputs]


def _unassigned(cell: Cell, header: Header) -> str:
    if not header.outputs:
        return (
            "the header lists inputs, but the cell has no function. "
            "Add `-> NAME` for what it assigns, or `-> None`."
        )
    missing = [name for name in header.outputs if name not in cell.bound_names]
    near = suggest(missing[0], cell.bound_names) if missing else ""
    return (
        f"the cell has no function and does not assign {quoted(missing or header.outputs)}.{near} "
        "Assign it, or change the header."
    )


def _name(function: Statement) -> str:
    assert isinstance(function.node, FUNCTIONS)
    return function.node.name


def _of_function(header: Header, place: str, function: Statement, implicit: bool = False) -> Declaration:
    assert isinstance(function.node, FUNCTIONS)
    if isinstance(function.node, ast.AsyncFunctionDef):
        raise DefinitionError(
            f"{function.place}: a node cannot be async. Call it with asyncio.run from a plain def."
        )
    outputs = header.outputs
    if outputs is None:
        outputs = [function.node.name] if any(map(_gives_a_value, own_nodes(function.node.body))) else []
    return Declaration(header, place, header.name or function.node.name, outputs, function, implicit=implicit)


def _gives_a_value(node: ast.AST) -> bool:
    if isinstance(node, ast.Return):
        return node.value is not None and getattr(node.value, "value", True) is not None
    return isinstance(node, ast.Yield | ast.YieldFrom)


def references(cell: Cell) -> frozenset[str]:
    """The names that a node cell refers to. A statement cell's listed inputs are its arguments instead."""
    with suppress(DefinitionError):
        for each in declarations(cell):
            if each.function is None:
                return cell.references - each.arguments
    return cell.references


def variable_for(dataset: str) -> str:
    """The name by which statements read a listed input: `vat` for `params:tax.vat`."""
    name = re.sub(r"\W|^(?=\d)", "_", re.split(r"[.:]", dataset.partition("@")[0])[-1])
    return f"{name}_" if keyword.iskeyword(name) or not name else name

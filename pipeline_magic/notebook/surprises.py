"""Where a name does not mean what it would in a plain notebook."""

import ast
from collections.abc import Iterator

from pipeline_magic.graph.names import listed
from pipeline_magic.notebook.cells import Cell, Statement
from pipeline_magic.notebook.declarations import Declaration, declarations
from pipeline_magic.notebook.header import Header
from pipeline_magic.notebook.refusals import SESSION_NAMES, unused_name
from pipeline_magic.notebook.wiring import Spec, Wiring
from pipeline_magic.notebook.wrapping import Body


def surprises(wiring: Wiring, spec: Spec) -> Iterator[str]:
    """A sentence for each name of which the node will not see the value that the cells above it left."""
    for name in listed(spec.instances[0].inputs) if spec.body else ():
        if change := _last_change(wiring, spec, name):
            if sentence := _unseen_change(wiring, spec, name, change):
                yield sentence
    for name in sorted(spec.function.usage.names):
        if sentence := kept_inside(wiring, name, spec.cell):
            yield sentence
    if spec.body:
        yield from _changed_variables(wiring, spec, spec.body)
        yield from _functions_taken_for_data(wiring, spec)


def _functions_taken_for_data(wiring: Wiring, spec: Spec) -> Iterator[str]:
    """An output is often named after its function, and in a node's body that name means the function."""
    nodes = ast.walk(spec.function.node)
    looked_into = (node.value for node in nodes if isinstance(node, ast.Attribute | ast.Subscript))
    names = {node.id for node in looked_into if isinstance(node, ast.Name)} & spec.function.usage.names
    header = spec.declaration.header
    for cell in (cell for cell in wiring.cells if not names.isdisjoint(cell.defined_names)):
        for each in declarations(cell):
            if each.function_name in names and each.function_name in each.outputs:
                fixed = header.rewritten([*header.inputs, each.function_name], spec.declaration.outputs)
                yield f"`{each.function_name}` is a function here. To read its output, list that: `{fixed}`"


def _changed_variables(wiring: Wiring, spec: Spec, body: Body) -> Iterator[str]:
    changed = {name for statement in body.statements for name in statement.changes.surely}
    for name in sorted(changed & spec.function.usage.names):
        binders = [cell for cell in wiring.cells if name in cell.bound_names]
        if binders and not any(name in cell.code_names or wiring.is_statement_cell(cell) for cell in binders):
            yield (
                f"`{spec.declaration.name}` changes the notebook's variable `{name}`, so each run starts "
                f"from another value. Create it in this cell, or start {binders[-1].place} with "
                f"`%%node -> {name}`."
            )


def kept_inside(wiring: Wiring, name: str, reader: Cell | None = None) -> str | None:
    """A sentence if only statement cells bind the name, and keep it to themselves."""
    binders = [cell for cell in wiring.cells if name in cell.bound_names and cell is not reader]
    if not binders or name in wiring.outputs or not all(map(wiring.is_statement_cell, binders)):
        return None
    nodes = [(cell, node) for cell in binders if (node := _statement_node(wiring, cell))]
    if any(name in each.usage.binds for _, node in nodes for each in wiring.body(node).shared):
        return None
    cell, node = nodes[-1]
    if name in node.outputs:
        return None
    start = f"`{name}` stays inside the node `{node.name}` of {cell.place}."
    if name in cell.code_names:
        return f"{start} To share it, define it in a cell of its own, with all that it needs as arguments."
    if output := node.output_in(name):
        return f"{start} Its value is the dataset `{output}`."
    header = node.header.rewritten(node.header.inputs, [*node.outputs, name])
    return f"{start} To use it elsewhere, make it an output: `{header}`"


def _statement_node(wiring: Wiring, cell: Cell) -> Declaration | None:
    return next((each for each, home in wiring.declared.items() if home is cell and not each.function), None)


def _last_change(wiring: Wiring, spec: Spec, name: str) -> Statement | None:
    """Between the statement cell that made this input and the node's own."""
    maker = next((cell for each, cell in wiring.declared.items() if each.output_in(name) == name), None)
    if maker is None:
        return None
    between = wiring.cells[wiring.cells.index(maker) + 1 : wiring.cells.index(spec.cell)]
    statements = [s for cell in between if name in cell.source for s in cell.statements]
    return next((statement for statement in reversed(statements) if _reworks(statement, name)), None)


def _reworks(statement: Statement, name: str) -> bool:
    usage = statement.usage
    changes = name in usage.binds & usage.names or name in statement.changes.surely
    return changes and not statement.is_code and usage.names.isdisjoint(SESSION_NAMES)


def _unseen_change(wiring: Wiring, spec: Spec, name: str, change: Statement) -> str | None:
    header, changer = spec.declaration.header, _statement_node(wiring, change.cell)
    version = changer.output_in(name) if changer else None
    if version and name in header.keywords.values():
        return None  # the header chose the earlier version
    new = version or unused_name(name, wiring.outputs)
    steps = [
        f"start this cell with `{header.rewritten(header.inputs_with(name, new), spec.declaration.outputs)}`"
    ]
    if not version:
        theirs = changer.header if changer else Header()
        outputs = [*(changer.outputs if changer else ()), new]
        steps.insert(0, f"start that cell with `{theirs.rewritten(theirs.inputs_with(name, name), outputs)}`")
    return (
        f"{change.place} changes `{name}`, but `{spec.declaration.name}` reads `{name}` as its own node "
        f"made it. To use the change, {', and '.join(steps)}."
    )

"""What a node cell does once its Python has run: register, report, and bring outputs up to date."""

import ast
import sys
from contextlib import suppress
from functools import partial

from pipeline_magic.engine.events import RunResult
from pipeline_magic.errors import DefinitionError, quoted
from pipeline_magic.graph.names import listed
from pipeline_magic.ipython import display
from pipeline_magic.ipython.session import Session
from pipeline_magic.notebook.cells import Cell
from pipeline_magic.notebook.declarations import declarations
from pipeline_magic.notebook.wiring import Spec
from pipeline_magic.views.reports import wiring_line
lazy from pipeline_magic.notebook.surprises import kept_inside, surprises
lazy from pipeline_magic.project.request import Request


def register_and_run(session: Session, cell: Cell) -> BaseException | None:
    """A node's failure is returned, so that none of these frames stands in its traceback."""
    datasets = session.datasets()
    specs, notes = session.register.add(cell, datasets, session.namespace, check=session.check_compiles)
    wiring = session.register.resolved(datasets).wiring
    provided = partial(_is_provided, session, datasets | wiring.outputs)
    lines = [wiring_line(node, provided) for spec in specs for node in spec.nodes(print, "")]
    display.show_lines([*(lines or [_no_node(cell)]), *notes])
    for spec in specs:
        for sentence in surprises(wiring, spec):
            print(sentence, file=sys.stderr)
        computes = (spec.body or spec.declaration.header.run) and not session.panel.registers_only
        if computes and cell.is_timed:
            display.show_lines(["`%%time` does not time a node. The line after its run says what it took."])
        if computes and (error := _run(session, spec)):
            return error
    return None


def note_earlier(session: Session, cell: Cell) -> None:
    """A cell that ran as plain Python, since the extension was not loaded yet."""
    session.register.begin(cell)
    if declarations(cell):
        print(f"{cell.place} started before the extension. Run it again to make its nodes.", file=sys.stderr)
    elif cell.is_node_cell:
        session.register.add(cell, session.datasets(), session.namespace, check=session.check_compiles)


def note_ordinary(session: Session, cell: Cell) -> None:
    """An ordinary cell may be a node cell that lost its header, or may only look as if it edits a node."""
    register = session.register
    if (twin := register.marked_twin(cell)) and not session.is_saved(twin):
        register.forget([twin.source])
        display.show_lines([f"This is {twin.place} without its header, so it is no longer a node cell."])
    for node in register.redefined(cell):
        print(
            f"The node `{node.name}` keeps the `{node.function_name}` of {node.place}. To replace the node, "
            f"start this cell with `{node.header.rewritten(node.header.inputs, node.header.outputs)}`.",
            file=sys.stderr,
        )


def whereabouts(session: Session, name: str) -> str | None:
    """For a name that is not defined: where its value is, if a node has it."""
    with suppress(DefinitionError):
        wiring = session.resolved().wiring
        if name in wiring.outputs or name in session.datasets():
            return f"`{name}` is a dataset, and no variable holds it. context.compute({name!r}) returns it."
        return kept_inside(wiring, name)
    return None


def _is_provided(session: Session, known: frozenset[str], name: str) -> bool:
    if name.startswith("params:"):
        return session.context.config.sets(name.removeprefix("params:"))
    context = session.context
    if name == "parameters" or name in known or context.config.has_dataset(name):
        return True
    if (context.root / "pipeline.yaml").is_file():
        with suppress(DefinitionError), context.snapshot(Request()) as now:
            return now.tasks is not None and name in now.tasks.pipeline.producers
    return False


def _no_node(cell: Cell) -> str:
    if any(isinstance(statement.node, ast.FunctionDef) for statement in cell.statements):
        return "No node here: a function that starts with `_`, or that a node cell refers to, is a helper."
    return "setup: this cell is exported, and counts as part of each node's code."


def _run(session: Session, spec: Spec) -> BaseException | None:
    names = [instance.name for instance in spec.instances]
    outputs = [name for instance in spec.instances for name in listed(instance.outputs)]
    result = session.context.attempt(Request(nodes=names), session.listener(quiet=names), outputs)
    if result.error:
        display.show_lines(
            [f"Fix {quoted(result.failed)} and run this cell again: finished nodes are reused."]
        )
        return result.error
    for name in names:
        if result[name].state == "reused":
            display.replay(result[name].shown)
    display.show_lines(display.outcome(node) for node in result if node.state == "ran" or node.name in names)
    if spec.body:
        _bind_outputs(session, spec, result)
    else:
        for name in outputs:
            display.show_lines([f"{name}:"])
            display.show_value(result.values[name][0])
    return None


def _bind_outputs(session: Session, spec: Spec, result: RunResult) -> None:
    scopes = spec.declaration.header.namespaces
    for name in spec.declaration.outputs:
        if scopes:
            session.namespace[name] = {scope: result.values[f"{scope}.{name}"][0] for scope in scopes}
        else:
            session.variables.bind(name, *result.values[name])

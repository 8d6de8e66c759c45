"""Why a module could not run a statement that the nodes need, each with its remedy."""

import ast
import builtins
import re
from collections.abc import Iterator

from pipeline_magic.errors import suggest
from pipeline_magic.notebook.cells import Statement
from pipeline_magic.notebook.magics import MAGIC, magics_in
from pipeline_magic.notebook.program import Program
from pipeline_magic.notebook.refusals import SESSION_NAMES
from pipeline_magic.source.depth import unparse
from pipeline_magic.source.scope import Use

_ALWAYS_DEFINED = {*dir(builtins), "display", "__name__", "__doc__", "__builtins__"} - {
    "get_ipython",
    "exit",
    "quit",
}


def missing(program: Program, user: Statement, use: Use, at: int, last: int | None) -> list[str]:
    name, place = use.name, user.cell.at(use.line)
    if program.is_output(name, last) and not hasattr(builtins, name):
        return [_needs_output(user, use)]
    if program.first_bound.get(name, at) < at or name in _ALWAYS_DEFINED or name == MAGIC:
        return []
    if name in SESSION_NAMES:
        return [
            f"{place}: the nodes need this code, but it uses `{name}`, which a module does not have. "
            "Make the data an input of the nodes that use it."
        ]
    if name == "get_ipython":
        return [f"{place}: the nodes need this code, but it calls IPython. Write it in plain Python."]
    if "*" in program.first_bound:
        return []
    if name in program.first_bound and (later := program.statements[program.first_bound[name]]) is not user:
        return [f"{place}: `{name}` is used here but defined later, at {later.place}. Move that cell up."]
    remedy = "Define it in a cell, or list it as an input."
    return [f"{place}: `{name}` is not defined in this notebook.{_hint(program, name)} {remedy}"]


def _hint(program: Program, name: str) -> str:
    for spec in program.specs.values():
        if spec.body and name in spec.cell.bound_names:
            return f" It stays inside the node at {spec.declaration.place}, unless it follows `->`."
    for cell in program.wiring.cells:
        if cell.syntax_error and name in cell.source:
            return f" It may be in a cell that does not parse: {cell.syntax_error}"
        if re.search(r"^%run\s", cell.source, re.MULTILINE):
            return f" If it comes from the `%run` of {cell.place}, import it instead."
    return suggest(name, program.first_bound)


def redefinitions(program: Program, statements: list[Statement]) -> Iterator[str]:
    """`create_pipeline` finds each node's function by its name."""
    owners: dict[str, Statement] = {}
    for statement in statements:
        for name in sorted(statement.usage.binds):
            if name in ("create_pipeline", "create_pipelines"):
                yield f"{statement.place}: the exported module needs the name `{name}`. Rename this."
            elif name in owners and owners[name].cell is not statement.cell:
                yield (
                    f"{statement.place}: this redefines `{name}`, the function of the node at "
                    f"{owners[name].place}. Rename or delete one of them."
                )
            elif statement in program.specs:
                owners[name] = statement


def _needs_output(user: Statement, use: Use) -> str:
    made = ", ".join(sorted(user.usage.binds)) or "NAME"
    return (
        f"{user.cell.at(use.line)}: the nodes need this code, but it uses the node output `{use.name}`, "
        f"which exists only during a run. Make this cell a node: `%%node -> {made}`"
    )


def is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and "__name__ == '__main__'" in unparse(node.test)


def unfit(statement: Statement) -> Iterator[str]:
    """Why a module cannot do what this does in a kernel."""
    if "__name__" in statement.usage.names and is_main_guard(statement.node):
        yield (
            f"{statement.place}: the nodes need this code, but a module skips what is under "
            '`if __name__ == "__main__"`. Move the lines that they need out of it.'
        )
    for line, text in magics_in(statement.node) if MAGIC in statement.usage.names else ():
        yield (
            f"{statement.cell.at(line)}: the nodes need this code, but `{text}` only works in IPython. "
            f"Write it in plain Python{', with subprocess.run or pathlib' * text.startswith('!')}."
        )

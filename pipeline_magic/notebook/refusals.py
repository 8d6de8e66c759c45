"""What a node cell may not do, each with the header that fixes it."""

import ast
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from itertools import count, takewhile

from pipeline_magic.graph.names import Wiring, listed
from pipeline_magic.notebook.cells import Cell, Statement
from pipeline_magic.notebook.declarations import Declaration, variable_for
from pipeline_magic.notebook.wrapping import Body
from pipeline_magic.source.depth import unparse
from pipeline_magic.source.scope import Use
from pipeline_magic.source.strings import called_name
from pipeline_magic.source.trees import FUNCTIONS

#: What the extension defines in a kernel, and a module lacks.
SESSION_NAMES = ("context", "catalog")


class Refusals:
    """`cells` are those whose statements run at the notebook's top level."""

    def __init__(self, cells: Sequence[Cell], declared: Collection[Declaration], outputs: set[str]) -> None:
        self._cells = cells
        self._declared = declared
        self._outputs = outputs
        self.code_names = frozenset().union(*(cell.code_names for cell in cells))
        self.bound_names = frozenset().union(*(cell.bound_names for cell in cells))

    @cached_property
    def _helpers(self) -> dict[str, Statement]:
        definitions = (s for cell in self._cells for s in cell.statements)
        return {s.node.name: s for s in definitions if isinstance(s.node, (*FUNCTIONS, ast.ClassDef))}

    def _reached(self, function: Statement) -> Iterator[tuple[Statement, Use]]:
        found = [function]
        for statement in found:  # grows as it goes
            for use in statement.usage.uses:
                yield statement, use
                if (
                    use.name in self.code_names
                    and (helper := self._helpers.get(use.name))
                    and helper not in found
                ):
                    found.append(helper)

    def of(
        self, declaration: Declaration, function: Statement, inputs: Wiring, body: Body | None
    ) -> list[str]:
        faults = {}
        for statement, use in self._reached(function):
            if use.name in SESSION_NAMES and use.name not in self.bound_names:
                faults[use.name] = _reaches_session(declaration, inputs, statement, use)
            elif use.name in self._outputs and use.name not in self.code_names and not use.optional:
                own = body and statement is function
                if not (own and use.name in function.cell.code_names):
                    faults[use.name] = _reads_global(
                        declaration, inputs, statement, use, statement is function
                    )
        rewritten = [name for name in declaration.outputs if name in listed(inputs)]
        if body:
            before = {use.name for use in body.usage.uses if not use.deferred and not use.optional}
            rewritten += [
                name for name in declaration.outputs if name in before - set(declaration.header.keywords)
            ]
        return [*faults.values(), *(self._reads_and_writes(declaration, name) for name in rewritten[:1])]

    def _reads_and_writes(self, declaration: Declaration, name: str) -> str:
        header, new = declaration.header, unused_name(name, self._outputs)
        outputs = [new if output == name else output for output in declaration.outputs]
        fault = (
            f"{declaration.place}: node `{declaration.name}` reads and writes `{name}`, and a dataset has "
            "one value. Give the output a new name:"
        )
        if declaration.function:
            return f"{fault} `{header.rewritten(header.inputs, outputs)}`"
        earlier = takewhile(lambda each: each is not declaration, self._declared)
        versions = [version for each in earlier if (version := each.output_in(name))]
        source = header.keywords.get(name) or (versions[-1] if versions else name)
        sentences = [
            f"{fault} `{header.rewritten(header.inputs_with(name, source), outputs)}`.",
            f"The code stays as it is. Later cells read `{new}`, or say `{name}={new}` in their header.",
        ]
        maker = next((cell for cell in self._cells if name in cell.bound_names), None)
        if maker and not maker.is_node_cell and not versions:
            sentences.append(
                f"If `{name}` is only a variable, first start {maker.place} with `%%node -> {name}`."
            )
        return " ".join(sentences)


def unused_name(dataset: str, taken: Collection[str]) -> str:
    """A name to suggest for the dataset's next version."""
    names = (f"{variable_for(dataset)}_{number}" for number in count(2))
    return next(name for name in names if name not in taken)


def _named(declaration: Declaration, inputs: Wiring) -> list[str]:
    if declaration.function is None:
        return declaration.header.inputs
    if isinstance(inputs, dict):
        return [f"{argument}={name}" for argument, name in inputs.items()]
    return listed(inputs)


def _reaches_session(declaration: Declaration, inputs: Wiring, statement: Statement, use: Use) -> str:
    calls = [node for node in ast.walk(statement.node) if isinstance(node, ast.Call) and node.args]
    names = {
        verb: [
            str(call.args[0].value)
            for call in calls
            if called_name(call) in verbs
            and isinstance(call.args[0], ast.Constant)
            and unparse(call.func).startswith(SESSION_NAMES)
        ]
        for verb, verbs in {"load": ("load", "compute"), "save": ("save",)}.items()
    }
    wanted = names["load"] + ["parameters"] * ("params" in use.chain) or ["DATASET"] * (not names["save"])
    header = declaration.header.rewritten(
        _named(declaration, inputs) + wanted, declaration.outputs + names["save"]
    )
    return (
        f"{statement.cell.at(use.line)}: node `{declaration.name}` reaches `{use.name}`, which hides what "
        f"it depends on. Take the data as an input, and return what it saves: `{header}`"
    )


def _reads_global(
    declaration: Declaration, inputs: Wiring, statement: Statement, use: Use, direct: bool
) -> str:
    header = declaration.header.rewritten([*_named(declaration, inputs), use.name], declaration.outputs)
    reader = getattr(statement.node, "name", "")
    through, passing = ("", "") if direct else (f", through `{reader}`,", ", and pass it from the node")
    return (
        f"{statement.cell.at(use.line)}: node `{declaration.name}` reads{through} the node output "
        f"`{use.name}` as a global, which may be out of date. Make it an argument of `{reader}`{passing}: "
        f"`{header}`"
    )

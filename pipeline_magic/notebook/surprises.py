"""Where a node's input is not what the variable of that name holds in a plain notebook."""

from __future__ import annotations

from collections.abc import Iterator

from pipeline_magic.graph.names import listed
from pipeline_magic.notebook.refusals import SESSION_NAMES
from pipeline_magic.notebook.wiring import Spec, Wiring


def unseen_changes(wiring: Wiring, spec: Spec) -> Iterator[str]:
    """A sentence for each input that a cell changed after the cell that made it."""
    if spec.body is None:
        return
    makers = {
        name: cell for each, cell in wiring.declared.items() if not each.function for name in each.outputs
    }
    position = {cell: index for index, cell in enumerate(wiring.cells)}
    for name in listed(spec.instances[0].inputs):
        if name not in makers:
            continue
        between = wiring.cells[position[makers[name]] + 1 : position[spec.cell]]
        for statement in (s for cell in between if name in cell.source for s in cell.statements):
            usage = statement.usage
            reworks = name in usage.binds & usage.names or name in statement.changes.surely
            if reworks and not statement.is_code and usage.names.isdisjoint(SESSION_NAMES):
                yield (
                    f"{statement.place} changes `{name}`, but `{spec.declaration.name}` reads `{name}` as its own "
                    f"node made it. To use the change, give that cell the header `%%node {name}={name} -> {name}_new`, "
                    f"and this one the input `{name}={name}_new`."
                )
                break

"""The cells that this kernel has run, and the nodes and configuration that they declare."""

import ast
import dataclasses
import re
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

from pipeline_magic.errors import refuse
from pipeline_magic.notebook.cells import NODE_COMMENT, NODE_MAGIC, Cell
from pipeline_magic.notebook.declarations import Declaration, declarations, references
from pipeline_magic.notebook.wiring import Spec, Wiring
from pipeline_magic.project.config import CELL_KINDS, ConfigText
from pipeline_magic.project.yaml_text import parse_mapping
lazy from pipeline_magic.notebook.selection import Selection

_DEFINITION = re.compile(r"^def (\w+)", re.MULTILINE)
_COMMAND = re.compile(r"\s*%pipeline .*\s*")


class Resolved:
    """The register's cells, wired against the datasets of one moment."""

    def __init__(self, wiring: Wiring, datasets: frozenset[str]) -> None:
        self.wiring, self.datasets = wiring, datasets

    @cached_property
    def setup(self) -> tuple[list[ast.stmt], list[ast.stmt]]:
        """What export would write, and the setup calls that it would leave behind."""
        selection = Selection(self.wiring)
        return [s.node for s in selection.statements], [s.node for s in selection.untagged]


class Register:
    """A cell is known by its id. Where a front end sends none, it is known by its text."""

    def __init__(self) -> None:
        self._cells: dict[str, Cell] = {}
        self._dropped: set[Declaration] = set()
        self._config: dict[str, ConfigText] = {}
        self._resolved: Resolved | None = None
        #: Node cells that have no id, by their text without its headers.
        self._unmarked: dict[str, Cell] = {}
        #: Each node's function as its cell left it. The name may be rebound, often to the node's own output.
        self.functions: dict[Declaration, Callable[..., Any]] = {}

    @property
    def cells(self) -> list[Cell]:
        return list(self._cells.values())

    @property
    def config(self) -> list[ConfigText]:
        return list(self._config.values())

    def resolved(self, datasets: frozenset[str]) -> Resolved:
        # Changing a parameter and running again is the usual loop, and leaves the wiring as it was.
        cells = [cell for cell in self.cells if not (cell.config or _COMMAND.fullmatch(cell.source))]
        known = self._resolved
        if known is None or known.datasets != datasets or known.wiring.cells != cells:
            known = self._resolved = Resolved(Wiring(cells, datasets.__contains__, self._dropped), datasets)
        return known

    def forget(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._cells.pop(key, None)
            self._config.pop(key, None)

    def begin(self, cell: Cell) -> None:
        """The cell's earlier self is gone. A node cell only counts once it has run without error."""
        self.forget([cell.source])
        self._config.pop(_key(cell), None)
        self._cells[_key(cell)] = Cell("", cell.place) if cell.is_node_cell else cell

    def marked_twin(self, cell: Cell) -> Cell | None:
        """With no ids, the node cell that this one is without its header."""
        twin = None if cell.id else self._unmarked.get(cell.source.strip())
        return twin if twin and self._cells.get(twin.source) is twin else None

    def redefined(self, cell: Cell) -> list[Declaration]:
        """The nodes whose function's name an ordinary cell gives to another function."""
        names = set(_DEFINITION.findall(cell.source))
        live = (each for each in self.functions if each.function_name in names) if names else ()
        return [
            each
            for each in live
            if each.function
            and each not in self._dropped
            and self._cells.get(_key(each.function.cell)) is each.function.cell
        ]

    def add(
        self, cell: Cell, datasets: frozenset[str], namespace: dict[str, Any], check: Callable[[Spec], None]
    ) -> tuple[list[Spec], list[str]]:
        """The cell's nodes, and a sentence for each node that they replace. A refusal changes nothing."""
        new = declarations(cell)
        before = self._cells.copy(), self._dropped.copy()
        self._cells[_key(cell)] = cell
        notes = self._replace_rivals(cell, new)
        self._resolved = None
        try:
            wiring = self.resolved(datasets).wiring
            specs = [wiring.spec(each) for each in new if each in wiring.declared]
            refuse(fault for spec in specs for fault in spec.faults)
            for spec in specs:
                check(spec)
        except BaseException:
            (self._cells, self._dropped), self._resolved = before, None
            raise
        if not cell.id:
            self._unmarked[_without_headers(cell.source)] = cell
        return specs, notes + self._keep_functions(cell, new, namespace)

    def _keep_functions(self, cell: Cell, new: list[Declaration], namespace: dict[str, Any]) -> list[str]:
        """Returns a sentence for each earlier node that this cell makes a helper."""
        live = set(self._cells.values())
        self.functions = {
            d: func for d, func in self.functions.items() if d.function and d.function.cell in live
        }
        demoted = (each for each in self.functions if each.implicit and each.name in references(cell))
        notes = [
            f"`{each.name}` is now a helper, not a node, since this cell refers to it." for each in demoted
        ]
        for each in new:
            if each.function and each.function_name in namespace:
                self.functions[each] = namespace[each.function_name]
        return notes

    def _replace_rivals(self, cell: Cell, new: list[Declaration]) -> list[str]:
        claimed = {claim for each in new for claim in each.claims}
        notes = []
        for key, other in list(self._cells.items()) if claimed else ():
            standing = [
                each for each in declarations(other) if each not in self._dropped and other is not cell
            ]
            rivals = [each for each in standing if not claimed.isdisjoint(each.claims)]
            for rival in rivals:
                kind, name = min(claimed & rival.claims)
                notes.append(
                    f"This replaces the node `{rival.name}` of {other.place}, "
                    f"which had the same {kind} `{name}`."
                )
            self._dropped.update(rivals)
            if rivals and len(rivals) == len(standing):
                del self._cells[key]
        return notes

    def configure(self, cell: Cell) -> list[str]:
        """The keys that a `%%catalog` or `%%params` cell defines. It takes them over from earlier cells."""
        assert cell.config
        text = ConfigText(CELL_KINDS[cell.config[0]], cell.place, cell.config[1])
        keys = parse_mapping(text.text, text.place).values.keys()
        self._config = {
            key: dataclasses.replace(old, dropped=old.dropped.union(keys)) if old.kind == text.kind else old
            for key, old in self._config.items()
        }
        self._config[_key(cell)] = text
        return [str(key) for key in keys if not str(key).startswith("_")]


def _without_headers(source: str) -> str:
    lines = (line for line in source.split("\n") if not (NODE_MAGIC.match(line) or NODE_COMMENT.match(line)))
    return "\n".join(lines).strip()


def _key(cell: Cell) -> str:
    return cell.id or cell.source

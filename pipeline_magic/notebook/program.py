"""A notebook's top-level statements in order, and where each name is bound, changed and used."""

import ast
import bisect
import re
from collections import defaultdict
from functools import lru_cache

from pipeline_magic.notebook.cells import Statement
from pipeline_magic.notebook.effects import Effects
from pipeline_magic.notebook.wiring import Wiring
from pipeline_magic.source.changes import reach
from pipeline_magic.source.depth import unparse
from pipeline_magic.source.scope import Use
from pipeline_magic.source.trees import FUNCTIONS


class Program:
    """A statement is known by its index, and `end` stands for the time when nodes run."""

    def __init__(self, wiring: Wiring) -> None:
        self.wiring = wiring
        self.statements = list(wiring.program())
        self.end = len(self.statements)
        self.specs = {spec.function: spec for spec in wiring.specs}
        effects = Effects(self._node_code(), any("__subclasses__" in cell.source for cell in wiring.cells))
        self.effects = [effects.of(statement) for statement in self.statements]
        self._index_names()

    def _node_code(self) -> set[str]:
        defined = {
            s.node.name: {use.name for use in s.usage.uses if use.deferred}
            for s in self.statements
            if isinstance(s.node, FUNCTIONS)
        }
        nodes = (spec.function_name for spec in self.specs.values())
        return reach(nodes, lambda name: defined.get(name, ())) & defined.keys()

    def _index_names(self) -> None:
        lazy = any("annotations" in s.usage.binds and "__future__" in s.cell.source for s in self.statements)
        self.uses = [_uses(s, lazy, s in self.specs and bool(self.specs[s].body)) for s in self.statements]
        late = {use.name for uses in self.uses for use in uses if use.deferred}
        self.touching: dict[str, list[int]] = defaultdict(list)
        self.first_bound: dict[str, int] = {}
        #: Where a function's global gets another value. Between two of these, all calls see the same.
        self._turns = []
        for index, (statement, effect) in enumerate(zip(self.statements, self.effects, strict=True)):
            if any(name in self.first_bound for name in effect.replaces & late):
                self._turns.append(index)
            for name in effect.changes | effect.may_change | self.binds_as_node(index):
                self.touching[name].append(index)
            for name in statement.usage.binds | statement.usage.assigns_globals | self.binds_as_node(index):
                self.first_bound.setdefault(name, index)
        self._turns.append(self.end)

    def binds_as_node(self, index: int) -> set[str]:
        spec = self.specs.get(self.statements[index])
        return set(spec.declaration.outputs) if spec and spec.body else set()

    def moment(self, index: int) -> int:
        return self._turns[bisect.bisect_left(self._turns, index)]

    def last(self, name: str, before: int) -> int | None:
        touching = self.touching.get(name, [])
        count = bisect.bisect_left(touching, before)
        return touching[count - 1] if count else None

    def is_output(self, name: str, last: int | None) -> bool:
        """Whether the name was last bound by a statement cell."""
        while name in self.wiring.outputs and last is not None:
            if name in self.binds_as_node(last):
                return True
            if name in self.statements[last].usage.binds:
                return False
            last = self.last(name, last)
        return name in self.wiring.outputs


@lru_cache(maxsize=8192)
def _uses(statement: Statement, lazy_annotations: bool, is_statement_cell: bool) -> list[Use]:
    """Its uses, with the names in quoted annotations and in what it gives to `eval`."""
    quoted: list[ast.AST] = []
    annotated: set[tuple[str, int]] = set()
    for node in ast.walk(statement.node):
        if annotation := getattr(node, "annotation", None) or getattr(node, "returns", None):
            parts = list(ast.walk(annotation))
            annotated.update((part.id, part.lineno) for part in parts if isinstance(part, ast.Name))
            quoted += parts if "Literal" not in unparse(annotation) else []
        elif isinstance(node, ast.Call) and getattr(node.func, "id", None) in ("eval", "exec"):
            quoted += ast.walk(node)
    texts = (part.value for part in quoted if isinstance(part, ast.Constant) and isinstance(part.value, str))
    words = [word for text in texts for word in re.findall(r"(?<![.\w])[^\W\d]\w*", text)]
    deferred = isinstance(statement.node, (*FUNCTIONS, ast.ClassDef))
    uses = [Use((word,), 0, deferred=deferred, optional=True) for word in words]
    for use in statement.usage.uses:
        if is_statement_cell:
            uses.append(use._replace(deferred=True))
        elif lazy_annotations and (use.name, use.line) in annotated:
            uses += [use._replace(optional=True), use._replace(optional=True, deferred=True)]
        else:
            uses.append(use)
    return uses

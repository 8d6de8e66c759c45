"""The statements that a notebook's nodes need. The rest is exploration."""

from __future__ import annotations

import ast
import bisect
import builtins
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from pipeline_magic.errors import suggest
from pipeline_magic.notebook.cells import IMPORTS, Statement
from pipeline_magic.notebook.effects import Effects
from pipeline_magic.notebook.magics import MAGIC, magics_in
from pipeline_magic.notebook.refusals import SESSION_NAMES
from pipeline_magic.notebook.wiring import Wiring
from pipeline_magic.source.changes import is_view, reports
from pipeline_magic.source.scope import FUNCTIONS, Use, imports_of

# Imported for what importing does, so nothing names them.
_IMPORTED_FOR_EFFECT = re.compile(
    r"__future__|\*|enable_\w+|janitor|swifter|pandas_ta|scienceplots|\w+\.pandas"
)
_ALWAYS_DEFINED = {*dir(builtins), "display", "__name__", "__doc__"} - {"get_ipython", "exit", "quit"}


@dataclass
class _Closure:
    chosen: set[int] = field(default_factory=set)
    #: The names that are needed from each statement.
    names: dict[int, set[str]] = field(default_factory=lambda: defaultdict(set))
    problems: list[str] = field(default_factory=list)


class Selection:
    """`with_setup` takes setup calls from every cell, as for a module, where nothing is exploration."""

    def __init__(self, wiring: Wiring, with_setup: bool = False) -> None:
        self._wiring = wiring
        self._program = list(wiring.program())
        self._end = len(self._program)
        effects = Effects()
        self._effects = [effects.of(statement) for statement in self._program]
        self._specs = {spec.function: spec for spec in wiring.specs}
        self._functions = {spec.function_name for spec in wiring.specs if not spec.body}
        self._has_star = any("*" in statement.usage.binds for statement in self._program)
        self._touching: dict[str, list[int]] = defaultdict(list)
        for index, effect in enumerate(self._effects):
            for name in effect.changes | effect.may_change | self._binds_as_node(index):
                self._touching[name].append(index)
        self._exportable: dict[int, bool] = {}
        self._skipped: set[int] = set()
        roots = [
            i for i in range(self._end) if self._is_root(i) or (with_setup and self._effects[i].is_setup)
        ]
        self._closure = self._close(roots, whole=True)
        chosen = self._closure.chosen
        self.statements = [self._program[index] for index in sorted(chosen)]
        self.problems = [*self._closure.problems, *self._redefinitions()]
        #: Setup calls that no node cell holds.
        self.untagged = [
            s for i, s in enumerate(self._program) if i not in chosen and self._effects[i].is_setup
        ]
        #: Calls that may change something that the nodes use, but that a module could not run.
        self.doubtful = [self._program[index] for index in sorted(self._skipped - chosen)]

    def needed_names(self, statement: Statement) -> set[str]:
        return self._closure.names[self._program.index(statement)]

    def _binds_as_node(self, index: int) -> set[str]:
        spec = self._specs.get(self._program[index])
        return set(spec.declaration.outputs) if spec and spec.body else set()

    def _is_root(self, index: int) -> bool:
        statement = self._program[index]
        node = statement.node
        if isinstance(node, IMPORTS):
            return any(is_imported_for_effect(item.module, item.name) for item in imports_of(node))
        if "sys" in self._effects[index].changes and "sys.path" in ast.unparse(node):
            return self._can_export(index)
        if statement in self._specs or not statement.cell.is_node_cell:
            return statement in self._specs
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)) or magics_in(node):
            return True
        # Beside the function there may be a line that tries it out.
        looks = isinstance(node, ast.Expr) and (
            is_view(node) or (isinstance(node.value, ast.Call) and reports(node.value))
        )
        if self._effects[index].is_setup or not any(
            spec.cell is statement.cell for spec in self._specs.values()
        ):
            return self._effects[index].is_setup or not looks
        wraps = not self._functions.isdisjoint(statement.usage.binds)
        return wraps or (not looks and self._can_export(index))

    def _can_export(self, index: int) -> bool:
        if index not in self._exportable:
            closure = self._close([index], whole=False)
            tries_a_node = any(self._program[other] in self._specs for other in closure.chosen)
            self._exportable[index] = not closure.problems and not tries_a_node
        return self._exportable[index]

    def _close(self, start: list[int], whole: bool) -> _Closure:
        """A function's globals are needed where it is called: at the end, and wherever a statement names it."""
        closure = _Closure()
        queue = [(index, self._end if whole else index) for index in reversed(start)]
        seen = set()
        while queue:
            index, called_at = item = queue.pop()
            if item in seen:
                continue
            seen.add(item)
            closure.chosen.add(index)
            statement = self._program[index]
            closure.problems += self._magics(statement)
            random = [Use((name,), 0, optional=True) for name in self._effects[index].needs]
            for use in statement.usage.uses + random:
                at = called_at if use.deferred else index
                for provider in self._providers(statement, use, at, closure, whole):
                    closure.names[provider].add(use.name)
                    # What is named now may be called now, or kept and called by a node.
                    defers = any(inner.deferred for inner in self._program[provider].usage.uses)
                    moments = (
                        {at, called_at} if defers or not self._program[provider].is_code else {self._end}
                    )
                    queue += [(provider, moment) for moment in moments]
        return closure

    def _providers(self, user: Statement, use: Use, at: int, closure: _Closure, whole: bool) -> Iterator[int]:
        """Back from `at`, each statement that shaped the name, until one that replaced it."""
        name, touching = use.name, self._touching.get(use.name, [])
        bound = False
        for index in reversed(touching[: bisect.bisect_left(touching, at)]):
            effect = self._effects[index]
            if name in self._binds_as_node(index):
                if not use.deferred and not use.optional:
                    closure.problems.append(_needs_output(user, use))
                return
            if name in effect.changes or (whole and self._can_export(index)):
                bound |= (
                    name in self._program[index].usage.binds
                    or name in effect.changes - self._program[index].changes.surely
                )
                yield index
            elif whole:
                self._skipped.add(index)
            if name in effect.replaces:
                return
        # A function's global that is missing where it is only named is looked for again at the end.
        if not (bound or use.optional or (use.deferred and at < self._end and whole)):
            closure.problems += self._undefined(user, use, at)

    def _undefined(self, user: Statement, use: Use, at: int) -> list[str]:
        name, place = use.name, user.cell.at(use.line)
        if name in SESSION_NAMES:
            return [
                f"{place}: the nodes need this code, but it uses `{name}`, which a module does not have. "
                "Make the data an input of the nodes that use it."
            ]
        if name == "get_ipython":
            return [f"{place}: the nodes need this code, but it calls IPython. Write it in plain Python."]
        assigned = any(name in statement.usage.assigns_globals for statement in self._program)
        if name in _ALWAYS_DEFINED or name == MAGIC or self._has_star or assigned:
            return []
        if later := [
            self._program[i] for i in self._touching.get(name, []) if i >= at and self._program[i] is not user
        ]:
            return [
                f"{place}: `{name}` is used here but defined later, at {later[0].place}. Move that cell up."
            ]
        broken = [
            cell.syntax_error for cell in self._wiring.cells if cell.syntax_error and name in cell.source
        ]
        hint = (
            f" It may be in a cell that does not parse: {broken[0]}"
            if broken
            else suggest(name, self._touching)
        )
        return [
            f"{place}: `{name}` is not defined in this notebook.{hint} Define it in a cell, or list it as an input."
        ]

    def _magics(self, statement: Statement) -> list[str]:
        return [
            f"{statement.cell.at(line)}: the nodes need this code, but `{text}` only works in IPython. "
            f"Write it in plain Python{', with subprocess.run or pathlib' if text.startswith('!') else ''}."
            for line, text in (magics_in(statement.node) if MAGIC in statement.usage.names else ())
        ]

    def _redefinitions(self) -> Iterator[str]:
        """`create_pipeline` finds each node's function by its name."""
        owners: dict[str, Statement] = {}
        for statement in self.statements:
            for name in sorted(statement.usage.binds):
                if name == "create_pipeline" or name == "create_pipelines":
                    yield f"{statement.place}: the exported module needs the name `{name}`. Rename this one."
                elif name in owners and owners[name].cell is not statement.cell:
                    yield (
                        f"{statement.place}: this redefines `{name}`, the function of the node at "
                        f"{owners[name].place}. Rename or delete one of them."
                    )
                elif statement in self._specs:
                    owners[name] = statement


def is_imported_for_effect(module: str, name: str) -> bool:
    return bool(_IMPORTED_FOR_EFFECT.fullmatch(module) or _IMPORTED_FOR_EFFECT.fullmatch(name))


def _needs_output(user: Statement, use: Use) -> str:
    made = ", ".join(sorted(user.usage.binds)) or "NAME"
    return (
        f"{user.cell.at(use.line)}: the nodes need this code, but it uses the node output `{use.name}`, which "
        f"exists only during a run. Make this cell a node: `%%node -> {made}`"
    )

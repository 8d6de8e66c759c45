"""The statements that a notebook's nodes need. The rest is exploration."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from pipeline_magic.notebook.cells import IMPORTS, Statement
from pipeline_magic.notebook.effects import RANDOM
from pipeline_magic.notebook.magics import magics_in, only_looks
from pipeline_magic.notebook.obstacles import is_main_guard, missing, redefinitions, unfit
from pipeline_magic.notebook.paths import folder_changes
from pipeline_magic.notebook.program import Program
from pipeline_magic.notebook.wiring import Wiring
from pipeline_magic.source.changes import is_view, reports
from pipeline_magic.source.depth import unparse
from pipeline_magic.source.scope import Use
from pipeline_magic.source.strings import called_name
from pipeline_magic.source.text import is_prose
from pipeline_magic.source.trees import FUNCTIONS, imports_of

# Imported for what importing does, so nothing names them.
_IMPORTED_FOR_EFFECT = re.compile(
    r"__future__|\*|enable_\w+|janitor|swifter|pandas_ta|scienceplots|\w+\.pandas"
)


@dataclass
class _Closure:
    chosen: set[int] = field(default_factory=set)
    #: The names that are needed from each statement.
    names: dict[int, set[str]] = field(default_factory=lambda: defaultdict(set))
    problems: list[str] = field(default_factory=list)
    seen: set[_Step] = field(default_factory=set)


class _Step(NamedTuple):
    """A statement that is needed, or with `name`, that name as the statement leaves it."""

    at: int
    #: Where its functions are called, and so look their globals up.
    called_at: int
    name: str | None = None


class Selection:
    """`with_setup` takes setup calls from every cell, as for a module, where nothing is exploration."""

    def __init__(self, wiring: Wiring, with_setup: bool = False) -> None:
        self._program = Program(wiring)
        program = self._program.statements
        self._node_cells = {spec.cell for spec in wiring.specs}
        self._functions = {spec.function_name for spec in wiring.specs if not spec.body}
        self._exportable: dict[int, bool] = {}
        self._sound: set[_Step] = set()
        self._skipped: set[int] = set()
        setup = [index for index, effect in enumerate(self._program.effects) if effect.is_setup]
        closure = self._close([*filter(self._is_root, range(self._program.end)), *setup * with_setup])
        if any("globals" in program[index].usage.names for index in closure.chosen):
            closure = self._close([*closure.chosen, *filter(self._is_definition, range(self._program.end))])
        closure.chosen |= {index + 1 for index in closure.chosen if self._has_docstring_below(index)}
        self._names = {program[index]: names for index, names in closure.names.items()}
        self.statements = [program[index] for index in sorted(closure.chosen, key=self._position)]
        self.problems = [*closure.problems, *redefinitions(self._program, self.statements)]
        #: Setup calls that no node cell holds.
        self.untagged = [program[index] for index in setup if index not in closure.chosen]
        #: Calls that may change something that the nodes use, but that a module could not run.
        self.doubtful = [program[index] for index in sorted(self._skipped - closure.chosen)]

    def needed_names(self, statement: Statement) -> set[str]:
        return self._names.get(statement, set())

    def _position(self, index: int) -> tuple[int, int]:
        """A statement cell starts from a name's last value, so its default has to come after that."""
        statement = self._program.statements[index]
        spec = self._program.specs.get(statement)
        defaults = (
            [use.name for use in statement.usage.uses if not use.deferred] if spec and spec.body else []
        )
        return max([index, *(i for name in defaults for i in self._program.touching.get(name, ()))]), -index

    def _is_root(self, index: int) -> bool:
        statement, effect = self._program.statements[index], self._program.effects[index]
        node = statement.node
        if isinstance(node, IMPORTS):
            return any(is_imported_for_effect(item.module, item.name) for item in imports_of(node))
        if effect.is_setup and "sys" in effect.changes and "sys.path" in unparse(node):
            return self._can_export(index)
        if statement in self._program.specs or not statement.cell.is_node_cell:
            return statement in self._program.specs
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)) or is_prose(node):
            return True
        if is_main_guard(node) or any(folder_changes(statement)):
            return False
        if magics := magics_in(node):
            return not all(only_looks(text) for _, text in magics)
        if effect.is_setup or not self._functions.isdisjoint(statement.usage.binds):
            return True
        if statement.cell not in self._node_cells:
            return not _shows(node)
        # Beside a function there may be a line that tries it out.
        return (makes_a_folder(statement) or not _looks(node)) and self._can_export(index)

    def _has_docstring_below(self, index: int) -> bool:
        statement, *following = self._program.statements[index : index + 2]
        is_constant = isinstance(statement.node, ast.Assign | ast.AnnAssign)
        return is_constant and any(s.cell is statement.cell and is_prose(s.node) for s in following)

    def _is_definition(self, index: int) -> bool:
        """What `globals()[name]` may be after: code, and constants that take no work."""
        statement = self._program.statements[index]
        is_constant = isinstance(statement.node, ast.Assign | ast.AnnAssign) and not any(
            isinstance(node, ast.Call) for node in ast.walk(statement.node)
        )
        return (is_constant or isinstance(statement.node, (*FUNCTIONS, ast.ClassDef))) and self._can_export(
            index
        )

    def _can_export(self, index: int) -> bool:
        """Whether a module could run it, without running a node."""
        if index not in self._exportable:
            closure = _Closure()
            steps = self._walk([_Step(index, self._program.moment(index))], closure, whole=False)
            fails = any(
                closure.problems or self._program.statements[step.at] in self._program.specs for step in steps
            )
            self._exportable[index] = not fails
            self._sound |= set() if fails else closure.seen
        return self._exportable[index]

    def _close(self, start: list[int]) -> _Closure:
        closure = _Closure()
        steps = self._walk([_Step(index, self._program.end) for index in sorted(start)], closure, whole=True)
        closure.chosen.update(step.at for step in steps)
        return closure

    def _walk(self, start: list[_Step], closure: _Closure, whole: bool) -> Iterator[_Step]:
        """Each statement that these need. `whole` also takes those that only may change a name."""
        queue = start[::-1]
        while queue:
            step = queue.pop()
            if step in closure.seen or (not whole and step in self._sound):
                continue
            closure.seen.add(step)
            if step.name:
                queue += self._shaping(step, step.name, closure, whole)
            else:
                queue += self._needs(step, closure, whole)
                yield step

    def _needs(self, step: _Step, closure: _Closure, whole: bool) -> Iterator[_Step]:
        statement = self._program.statements[step.at]
        closure.problems += unfit(statement)
        draws = [Use((RANDOM,), 0, optional=True)] * self._program.effects[step.at].draws
        for use in self._program.uses[step.at] + draws:
            at = step.called_at if use.deferred else step.at
            last = self._program.last(use.name, at)
            # Where a function is only named, a global of its may be yet to come.
            is_early = (
                whole and use.deferred and at < self._program.end and use.name in self._program.first_bound
            )
            if not use.optional and (not is_early or self._program.is_output(use.name, last)):
                closure.problems += missing(self._program, statement, use, at, last)
            if last is not None:
                # What is named now may be called now, or kept and called later.
                moments = {
                    self._program.moment(at),
                    *[step.called_at] * self._program.effects[step.at].keeps_code,
                }
                yield from (_Step(last, moment, use.name) for moment in moments)

    def _shaping(self, step: _Step, name: str, closure: _Closure, whole: bool) -> Iterator[_Step]:
        """The statement, and those before it that shaped the name, back to one that replaced it."""
        effect = self._program.effects[step.at]
        if name in self._program.binds_as_node(step.at):
            return
        if name in effect.changes or (whole and self._can_export(step.at)):
            closure.names[step.at].add(name)
            yield _Step(step.at, step.called_at)
        elif whole:
            self._skipped.add(step.at)
        if name not in effect.replaces and (earlier := self._program.last(name, step.at)) is not None:
            yield _Step(earlier, step.called_at, name)


def is_imported_for_effect(module: str, name: str) -> bool:
    return bool(_IMPORTED_FOR_EFFECT.fullmatch(module) or _IMPORTED_FOR_EFFECT.fullmatch(name))


def makes_a_folder(statement: Statement) -> bool:
    call = statement.node.value if isinstance(statement.node, ast.Expr) else None
    return isinstance(call, ast.Call) and called_name(call) in ("mkdir", "makedirs")


def _shows(node: ast.stmt) -> bool:
    call = node.value if isinstance(node, ast.Expr) else None
    prints = isinstance(call, ast.Call) and called_name(call) in ("print", "display")
    return prints or (call is not None and is_view(call))


def _looks(node: ast.stmt) -> bool:
    return isinstance(node, ast.Expr) and (
        is_view(node) or (isinstance(node.value, ast.Call) and reports(node.value))
    )

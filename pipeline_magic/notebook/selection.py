"""The statements that a notebook's nodes need. The rest is exploration."""

from __future__ import annotations

import ast
import bisect
import builtins
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import NamedTuple

from pipeline_magic.errors import suggest
from pipeline_magic.notebook.cells import IMPORTS, Statement
from pipeline_magic.notebook.effects import RANDOM, Effects
from pipeline_magic.notebook.magics import MAGIC, magics_in, only_looks
from pipeline_magic.notebook.paths import folder_changes
from pipeline_magic.notebook.refusals import SESSION_NAMES
from pipeline_magic.notebook.wiring import Wiring
from pipeline_magic.source.changes import is_view, reach, reports
from pipeline_magic.source.scope import FUNCTIONS, Use, imports_of
from pipeline_magic.source.strings import called_name
from pipeline_magic.source.text import is_prose

# Imported for what importing does, so nothing names them.
_IMPORTED_FOR_EFFECT = re.compile(
    r"__future__|\*|enable_\w+|janitor|swifter|pandas_ta|scienceplots|\w+\.pandas"
)
_ALWAYS_DEFINED = {*dir(builtins), "display", "__name__", "__doc__", "__builtins__"} - {
    "get_ipython",
    "exit",
    "quit",
}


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
        self._wiring = wiring
        self._program = program = list(wiring.program())
        self._end = len(program)
        self._specs = {spec.function: spec for spec in wiring.specs}
        self._node_cells = {spec.cell for spec in wiring.specs}
        self._functions = {spec.function_name for spec in wiring.specs if not spec.body}
        effects = Effects(self._node_code(), any("__subclasses__" in cell.source for cell in wiring.cells))
        self._effects = [effects.of(statement) for statement in program]
        self._index_names()
        self._exportable: dict[int, bool] = {}
        self._sound: set[_Step] = set()
        self._skipped: set[int] = set()
        setup = [index for index, effect in enumerate(self._effects) if effect.is_setup]
        closure = self._close([*filter(self._is_root, range(self._end)), *setup * with_setup])
        if any("globals" in program[index].usage.names for index in closure.chosen):
            closure = self._close([*closure.chosen, *filter(self._is_definition, range(self._end))])
        closure.chosen |= {index + 1 for index in closure.chosen if self._has_docstring_below(index)}
        self._names = {program[index]: names for index, names in closure.names.items()}
        self.statements = [program[index] for index in sorted(closure.chosen, key=self._position)]
        self.problems = [*closure.problems, *self._redefinitions()]
        #: Setup calls that no node cell holds.
        self.untagged = [program[index] for index in setup if index not in closure.chosen]
        #: Calls that may change something that the nodes use, but that a module could not run.
        self.doubtful = [program[index] for index in sorted(self._skipped - closure.chosen)]

    def needed_names(self, statement: Statement) -> set[str]:
        return self._names.get(statement, set())

    def _node_code(self) -> set[str]:
        defined = {
            s.node.name: {use.name for use in s.usage.uses if use.deferred}
            for s in self._program
            if isinstance(s.node, FUNCTIONS)
        }
        nodes = (spec.function_name for spec in self._specs.values())
        return reach(nodes, lambda name: defined.get(name, ())) & defined.keys()

    def _index_names(self) -> None:
        lazy = any("annotations" in s.usage.binds and "__future__" in s.cell.source for s in self._program)
        self._uses = [_uses(s, lazy, s in self._specs and bool(self._specs[s].body)) for s in self._program]
        late = {use.name for uses in self._uses for use in uses if use.deferred}
        self._touching: dict[str, list[int]] = defaultdict(list)
        self._first_bound: dict[str, int] = {}
        #: Where a function's global gets another value. Between two of these, all calls see the same.
        self._turns = []
        for index, (statement, effect) in enumerate(zip(self._program, self._effects, strict=True)):
            if any(name in self._first_bound for name in effect.replaces & late):
                self._turns.append(index)
            for name in effect.changes | effect.may_change | self._binds_as_node(index):
                self._touching[name].append(index)
            for name in statement.usage.binds | statement.usage.assigns_globals | self._binds_as_node(index):
                self._first_bound.setdefault(name, index)
        self._turns.append(self._end)

    def _position(self, index: int) -> tuple[int, int]:
        """A statement cell starts from a name's last value, so its default has to come after that."""
        statement = self._program[index]
        spec = self._specs.get(statement)
        defaults = (
            [use.name for use in statement.usage.uses if not use.deferred] if spec and spec.body else []
        )
        return max([index, *(i for name in defaults for i in self._touching.get(name, ()))]), -index

    def _binds_as_node(self, index: int) -> set[str]:
        spec = self._specs.get(self._program[index])
        return set(spec.declaration.outputs) if spec and spec.body else set()

    def _is_root(self, index: int) -> bool:
        statement, effect = self._program[index], self._effects[index]
        node = statement.node
        if isinstance(node, IMPORTS):
            return any(is_imported_for_effect(item.module, item.name) for item in imports_of(node))
        if effect.is_setup and "sys" in effect.changes and "sys.path" in ast.unparse(node):
            return self._can_export(index)
        if statement in self._specs or not statement.cell.is_node_cell:
            return statement in self._specs
        if isinstance(node, (*FUNCTIONS, ast.ClassDef)) or is_prose(node):
            return True
        if _is_main_guard(node) or any(folder_changes(statement)):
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
        statement, *following = self._program[index : index + 2]
        is_constant = isinstance(statement.node, ast.Assign | ast.AnnAssign)
        return is_constant and any(s.cell is statement.cell and is_prose(s.node) for s in following)

    def _is_definition(self, index: int) -> bool:
        """What `globals()[name]` may be after: code, and constants that take no work."""
        statement = self._program[index]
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
            steps = self._walk([_Step(index, self._moment(index))], closure, whole=False)
            fails = any(closure.problems or self._program[step.at] in self._specs for step in steps)
            self._exportable[index] = not fails
            self._sound |= set() if fails else closure.seen
        return self._exportable[index]

    def _moment(self, index: int) -> int:
        return self._turns[bisect.bisect_left(self._turns, index)]

    def _close(self, start: list[int]) -> _Closure:
        closure = _Closure()
        steps = self._walk([_Step(index, self._end) for index in sorted(start)], closure, whole=True)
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
        statement = self._program[step.at]
        closure.problems += _unfit(statement)
        draws = [Use((RANDOM,), 0, optional=True)] * self._effects[step.at].draws
        for use in self._uses[step.at] + draws:
            at = step.called_at if use.deferred else step.at
            last = self._last(use.name, at)
            # Where a function is only named, a global of its may be yet to come.
            is_early = whole and use.deferred and at < self._end and use.name in self._first_bound
            if not use.optional and (not is_early or self._is_output(use.name, last)):
                closure.problems += self._missing(statement, use, at, last)
            if last is not None:
                # What is named now may be called now, or kept and called later.
                moments = {self._moment(at), *[step.called_at] * self._effects[step.at].keeps_code}
                yield from (_Step(last, moment, use.name) for moment in moments)

    def _shaping(self, step: _Step, name: str, closure: _Closure, whole: bool) -> Iterator[_Step]:
        """The statement, and those before it that shaped the name, back to one that replaced it."""
        effect = self._effects[step.at]
        if name in self._binds_as_node(step.at):
            return
        if name in effect.changes or (whole and self._can_export(step.at)):
            closure.names[step.at].add(name)
            yield _Step(step.at, step.called_at)
        elif whole:
            self._skipped.add(step.at)
        if name not in effect.replaces and (earlier := self._last(name, step.at)) is not None:
            yield _Step(earlier, step.called_at, name)

    def _last(self, name: str, before: int) -> int | None:
        touching = self._touching.get(name, [])
        count = bisect.bisect_left(touching, before)
        return touching[count - 1] if count else None

    def _is_output(self, name: str, last: int | None) -> bool:
        """Whether the name was last bound by a statement cell."""
        while name in self._wiring.outputs and last is not None:
            if name in self._binds_as_node(last):
                return True
            if name in self._program[last].usage.binds:
                return False
            last = self._last(name, last)
        return name in self._wiring.outputs

    def _missing(self, user: Statement, use: Use, at: int, last: int | None) -> list[str]:
        name, place = use.name, user.cell.at(use.line)
        if self._is_output(name, last) and not hasattr(builtins, name):
            return [_needs_output(user, use)]
        if self._first_bound.get(name, at) < at or name in _ALWAYS_DEFINED or name == MAGIC:
            return []
        if name in SESSION_NAMES:
            return [
                f"{place}: the nodes need this code, but it uses `{name}`, which a module does not have. "
                "Make the data an input of the nodes that use it."
            ]
        if name == "get_ipython":
            return [f"{place}: the nodes need this code, but it calls IPython. Write it in plain Python."]
        if "*" in self._first_bound:
            return []
        if name in self._first_bound and (later := self._program[self._first_bound[name]]) is not user:
            return [f"{place}: `{name}` is used here but defined later, at {later.place}. Move that cell up."]
        remedy = "Define it in a cell, or list it as an input."
        return [f"{place}: `{name}` is not defined in this notebook.{self._hint(name)} {remedy}"]

    def _hint(self, name: str) -> str:
        for spec in self._specs.values():
            if spec.body and name in spec.cell.bound_names:
                return f" It stays inside the node at {spec.declaration.place}, unless it follows `->`."
        for cell in self._wiring.cells:
            if cell.syntax_error and name in cell.source:
                return f" It may be in a cell that does not parse: {cell.syntax_error}"
            if re.search(r"^%run\s", cell.source, re.MULTILINE):
                return f" If it comes from the `%run` of {cell.place}, import it instead."
        return suggest(name, self._first_bound)

    def _redefinitions(self) -> Iterator[str]:
        """`create_pipeline` finds each node's function by its name."""
        owners: dict[str, Statement] = {}
        for statement in self.statements:
            for name in sorted(statement.usage.binds):
                if name in ("create_pipeline", "create_pipelines"):
                    yield f"{statement.place}: the exported module needs the name `{name}`. Rename this."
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
        f"{user.cell.at(use.line)}: the nodes need this code, but it uses the node output `{use.name}`, "
        f"which exists only during a run. Make this cell a node: `%%node -> {made}`"
    )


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


def _is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and "__name__ == '__main__'" in ast.unparse(node.test)


def _unfit(statement: Statement) -> Iterator[str]:
    """Why a module cannot do what this does in a kernel."""
    if "__name__" in statement.usage.names and _is_main_guard(statement.node):
        yield (
            f"{statement.place}: the nodes need this code, but a module skips what is under "
            '`if __name__ == "__main__"`. Move the lines that they need out of it.'
        )
    for line, text in magics_in(statement.node) if MAGIC in statement.usage.names else ():
        yield (
            f"{statement.cell.at(line)}: the nodes need this code, but `{text}` only works in IPython. "
            f"Write it in plain Python{', with subprocess.run or pathlib' * text.startswith('!')}."
        )


@lru_cache(maxsize=8192)
def _uses(statement: Statement, lazy_annotations: bool, is_statement_cell: bool) -> list[Use]:
    """Its uses, with the names in quoted annotations and in what it gives to `eval`."""
    quoted: list[ast.AST] = []
    annotated: set[tuple[str, int]] = set()
    for node in ast.walk(statement.node):
        if annotation := getattr(node, "annotation", None) or getattr(node, "returns", None):
            parts = list(ast.walk(annotation))
            annotated.update((part.id, part.lineno) for part in parts if isinstance(part, ast.Name))
            quoted += parts if "Literal" not in ast.unparse(annotation) else []
        elif isinstance(node, ast.Call) and getattr(node.func, "id", None) in ("eval", "exec"):
            quoted += ast.walk(node)
    texts = (part.value for part in quoted if isinstance(part, ast.Constant) and isinstance(part.value, str))
    words = [word for text in texts for word in re.findall(r"(?<![.\w])[^\W\d]\w*", text)]
    deferred = isinstance(statement.node, (*FUNCTIONS, ast.ClassDef))
    uses = [Use((word,), 0, deferred=deferred, optional=True) for word in words]
    for use in statement.usage.uses:
        if is_statement_cell:
            uses.append(replace(use, deferred=True))
        elif lazy_annotations and (use.name, use.line) in annotated:
            uses += [replace(use, optional=True), replace(use, optional=True, deferred=True)]
        else:
            uses.append(use)
    return uses

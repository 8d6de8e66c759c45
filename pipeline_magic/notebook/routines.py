"""What using one of a notebook's functions or classes may do to its arguments and globals."""

import ast
from dataclasses import dataclass
from functools import cached_property, lru_cache

from pipeline_magic.notebook.cells import Statement
from pipeline_magic.source.changes import (
    bindings,
    changes,
    reach,
    shared,
)
from pipeline_magic.source.trees import FUNCTIONS, arguments_of

DEFINITIONS = (*FUNCTIONS, ast.ClassDef)
CONTAINERS = (ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp)


@dataclass(eq=False)
class Routine:
    """A function, class or lambda of the notebook, and what using it may do."""

    statement: Statement

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.statement.node))

    @cached_property
    def names(self) -> set[str]:
        return self.statement.usage.names

    @cached_property
    def calls(self) -> list[ast.Call]:
        return [node for node in self.nodes if isinstance(node, ast.Call)]

    @property
    def is_simple(self) -> bool:
        node = self.statement.node
        return isinstance(node, ast.FunctionDef) and not node.decorator_list

    @cached_property
    def makes_code(self) -> bool:
        lazy = (*DEFINITIONS, ast.Lambda, ast.Yield, ast.YieldFrom, ast.GeneratorExp)
        return any(isinstance(node, lazy) for node in self.nodes[self.is_simple :])

    @cached_property
    def handled(self) -> set[str]:
        """The names that it does anything with but call."""
        called = {call.func for call in self.calls}
        return {node.id for node in self.nodes if isinstance(node, ast.Name) and node not in called}

    @cached_property
    def changed(self) -> set[str]:
        """The arguments and globals that it changes in place, through its own variables too."""
        return self._behind(changes(self.nodes).surely) - self._copied_first()

    def _copied_first(self) -> set[str]:
        """After `df = df.copy()`, a change to `df` is not one to the caller's."""
        node = self.statement.node
        changed: set[str] = set()
        copied: set[str] = set()
        for inner in node.body if isinstance(node, FUNCTIONS) else ():
            changed |= changes(ast.walk(inner)).surely
            for target, value in bindings([inner]):
                if isinstance(target, ast.Name) and target.id not in changed and not shared(value):
                    copied.add(target.id)
        return copied - self.names

    @cached_property
    def changes_arguments(self) -> bool:
        names = {node.arg for node in self.nodes if isinstance(node, ast.arg)}
        return not self.changed.isdisjoint(names - {"self", "cls"})

    @cached_property
    def returned(self) -> set[str]:
        values = (node.value for node in self.nodes if isinstance(node, ast.Return) and node.value)
        return self._behind({name for value in values for name in shared(value)}) - self._copied_first()

    @cached_property
    def remembers(self) -> bool:
        """Whether a call leaves something behind in a default, such as `seen=[]`."""
        node = self.statement.node
        defaults = node.args.defaults if isinstance(node, FUNCTIONS) else []
        return any(isinstance(value, CONTAINERS) for value in defaults) and self.changes_arguments

    @cached_property
    def gives_state(self) -> bool:
        """Whether using what it gives moves that on: a generator, or a closure with a counter."""
        inner = (node for node in self.nodes[1:] if isinstance(node, FUNCTIONS))
        is_factory = isinstance(self.statement.node, FUNCTIONS) and any(inner) and bool(self.changed)
        return is_factory or any(isinstance(n, ast.Yield | ast.YieldFrom | ast.Nonlocal) for n in self.nodes)

    def _behind(self, names: set[str]) -> set[str]:
        pairs = [(target.id, value) for target, value in bindings(self.nodes) if isinstance(target, ast.Name)]
        taken = [(name, value) for name, value in pairs if not isinstance(value, ast.List | ast.Dict)]
        return reach(names, lambda name: (n for each, value in taken if each == name for n in shared(value)))

    @cached_property
    def changed_globals(self) -> set[str]:
        own = self.statement.usage.binds if "cls" in self.changed else set()
        return self.changed & self.names | self.statement.usage.assigns_globals | own

    @cached_property
    def changing_methods(self) -> set[str]:
        methods = (node for node in self.nodes if isinstance(node, FUNCTIONS))
        return {each.name for each in methods if "self" in changes(ast.walk(each)).surely}

    def given(self, call: ast.Call) -> dict[str, ast.expr]:
        """What a call passes for each argument."""
        node = self.statement.node
        names = [arg.arg for arg in arguments_of(node.args)] if isinstance(node, FUNCTIONS) else []
        by_name = {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}
        return dict(zip(names, call.args, strict=False)) | by_name


# A kernel goes over the same statements again after every cell.
routine_of = lru_cache(maxsize=8192)(Routine)

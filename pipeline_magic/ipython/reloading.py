"""When a project module is edited, what the notebook took from it is brought up to date too."""

import ast
import importlib
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any

lazy from IPython.extensions.autoreload import update_generic

from pipeline_magic.notebook.cells import Cell, Statement
from pipeline_magic.source.changes import roots
from pipeline_magic.source.trees import FUNCTIONS, Import, imports_of, own_nodes

_ABSENT = object()


class Reloader:
    def __init__(self, namespace: dict[str, Any]) -> None:
        self._namespace = namespace
        #: The globals that each retired module had, until the notebook has caught up with it.
        self._pending: dict[str, dict[str, Any]] = {}
        self._earlier: dict[tuple[str, str], list[Any]] = defaultdict(list)

    def retired(self, name: str, old: dict[str, Any]) -> None:
        self._pending.setdefault(name, old)

    def catch_up(self, cells: Sequence[Cell], define: Callable[[Statement], None]) -> None:
        """Raises what importing an edited module raises, and tries again next time."""
        if not self._pending:
            return
        statements = [statement for cell in cells for statement in cell.statements]
        renewed: set[str] = set()
        for item in _imports(statements):
            renewed.update(self._import_again(item))
        self._upgrade_objects()
        last = {name: statement for statement in statements for name in statement.usage.binds}
        for statement in statements:
            self._keep_patch(statement.node)
            if _fills(statement.node) & renewed:
                define(statement)
            # Decorators and defaults were worked out with the old code.
            made_with = {use.name for use in statement.usage.uses if not use.deferred}
            if isinstance(node := statement.node, FUNCTIONS) and made_with & renewed:
                if last[node.name] is statement or statement.cell.is_node_cell:
                    define(statement)
        self._pending.clear()

    def _import_again(self, item: Import) -> Iterator[str]:
        """Yields the notebook's names that now mean new code."""
        attribute = item.chain[0] if item.chain and item.chain[0] != ".." else ""
        inside = [
            name
            for name in self._pending
            if f"{name}.".startswith(f"{item.module}.{attribute}".rstrip(".") + ".")
        ]
        if item.level or not (inside or item.module in self._pending):
            return
        module = importlib.import_module(item.module)
        for name in inside:
            importlib.import_module(name)
        old = self._pending.get(item.module, {})
        yield item.name
        pairs = (
            [(name, name) for name in old if name[0] != "_"] if attribute == "*" else [(item.name, attribute)]
        )
        for name, source in pairs:
            if source in old and self._namespace.get(name, _ABSENT) is old[source]:
                yield name
                if hasattr(module, source):
                    self._namespace[name] = getattr(module, source)
                else:
                    del self._namespace[name]

    def _upgrade_objects(self) -> None:
        """Old functions and instances may be held anywhere, such as in a dict of the notebook's."""
        # A package that gained or lost its `__init__.py` is a new object.
        for name, held in list(self._namespace.items()):
            if type(held) is ModuleType and held.__name__ in self._pending:
                self._namespace[name] = sys.modules.get(held.__name__, held)
        for module, old in self._pending.items():
            new = getattr(sys.modules.get(module), "__dict__", {})
            for name, value in old.items():
                if (
                    callable(value)
                    and getattr(value, "__module__", None) == module
                    and new.get(name, value) is not value
                ):
                    self._earlier[module, name].append(value)
                    for earlier in self._earlier[module, name]:
                        update_generic(earlier, new[name])
                        _update_closure(earlier, new[name])

    def _keep_patch(self, node: ast.stmt) -> None:
        """`settings.LIMIT = 5` in the notebook outlives the module's reload."""
        for target in node.targets if isinstance(node, ast.Assign) else ():
            if isinstance(target, ast.Attribute) and isinstance(target.value, ast.Name):
                module = self._namespace.get(target.value.id)
                old = self._pending.get(getattr(module, "__name__", ""), {})
                if target.attr in old:
                    setattr(module, target.attr, old[target.attr])


def _fills(node: ast.stmt) -> set[str]:
    """The names whose containers a statement adds to, as in `settings.LIMITS["a"] = 5`."""
    match node:
        case ast.Assign(targets=[ast.Subscript() | ast.Attribute(value=ast.Attribute()) as target]):
            return set(roots(target))
        case ast.Expr(
            value=ast.Call(func=ast.Attribute(attr="update" | "append" | "extend" | "add") as method)
        ):
            return set(roots(method))
    return set()


def _update_closure(old: Any, new: Any) -> None:
    """A decorated function's real code is in its wrapper's closure, which IPython leaves as it was."""
    if isinstance(old, FunctionType) and isinstance(new, FunctionType) and old.__code__ is new.__code__:
        for stale, fresh in zip(old.__closure__ or (), new.__closure__ or (), strict=True):
            with suppress(ValueError):  # not assigned yet
                stale.cell_contents = fresh.cell_contents


def _imports(statements: list[Statement]) -> Iterator[Import]:
    for node in own_nodes(statement.node for statement in statements):
        if isinstance(node, ast.Import | ast.ImportFrom):
            yield from imports_of(node)

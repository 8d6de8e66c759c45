"""Setup: top-level statements that change a library's state, which no value's fingerprint shows."""

import ast
import inspect
import logging
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from types import FunctionType, ModuleType
from typing import Any

from pipeline_magic.fingerprint import habits
from pipeline_magic.fingerprint.functions import facts_of, source_of
from pipeline_magic.fingerprint.ownership import is_librarys, is_user_class, is_user_module, is_user_namespace
from pipeline_magic.source.changes import configures, reports, roots
from pipeline_magic.source.strings import called_name
from pipeline_magic.source.trees import FUNCTIONS, chain_of, modules_imported, own_nodes

_DATA_PACKAGES = {"builtins", "collections", "numpy", "pandas", "sklearn", "pipeline_magic"}


@dataclass(frozen=True)
class LiveNotebook:
    """What stands in for a module's text in a kernel."""

    namespace: dict[str, Any]
    #: The statements that export would write.
    exported: Sequence[ast.stmt] = ()
    #: Setup calls in ordinary cells. Export leaves them behind, but in this kernel they are in force.
    untagged: Sequence[ast.stmt] = ()


def setup_statements(
    namespace: dict[str, Any], notebook: LiveNotebook | None, is_random: bool = False
) -> list[ast.stmt]:
    """`is_random` says whether the code that asks uses random numbers."""
    script = namespace.get("__name__") == "__main__" and not (notebook and namespace is notebook.namespace)
    return [
        statement
        for statement in _body(namespace, notebook)
        if _is_setup(statement, namespace, script)
        or (is_random and not script and _seeds_on_the_way(statement, namespace))
    ]


def imported_by(namespace: dict[str, Any], notebook: LiveNotebook | None) -> Iterator[dict[str, Any]]:
    """The globals of the user's modules that this one imports at its top level."""
    package = namespace.get("__package__") or ""
    for name in sorted(modules_imported(own_nodes(_body(namespace, notebook)), package)):
        if is_user_module(module := sys.modules.get(name)):
            yield vars(module)


def _body(namespace: dict[str, Any], notebook: LiveNotebook | None) -> Sequence[ast.stmt]:
    if notebook and namespace is notebook.namespace:
        return notebook.exported
    file = namespace.get("__file__")
    return source_of(file).statements if isinstance(file, str) else ()


def concerns(statement: ast.stmt, node_habits: set[str]) -> bool:
    """Whether an untagged setup call can change what a node with these habits gives."""
    text = ast.unparse(statement)
    if (
        text.startswith(("warnings.", "logging.", "filterwarnings", "load_dotenv", "tqdm"))
        or "display." in text
    ):
        return False
    if "seed" in text:
        return habits.USES_RANDOM in node_habits
    if text.startswith(("plt.", "sns.", "mpl.", "matplotlib.", "seaborn.")):
        return habits.DRAWS in node_habits
    return True


def _is_setup(statement: ast.stmt, namespace: dict[str, Any], script: bool) -> bool:
    if isinstance(statement, (*FUNCTIONS, ast.ClassDef)):
        return any(_registers(decorator, namespace) for decorator in statement.decorator_list)
    if isinstance(statement, ast.If) and "__name__" in ast.unparse(statement.test):
        return False
    for node in own_nodes([statement]):
        if isinstance(node, ast.Attribute | ast.Subscript) and isinstance(node.ctx, ast.Store):
            if _has_unseen_state(node, namespace, called=False):
                return True
            continue
        call = node.value if isinstance(node, ast.Expr) else node
        if isinstance(call, ast.Call) and called_name(call) == "setattr" and call.args:
            if _has_unseen_state(call.args[0], namespace, called=False):
                return True
        # A script's other calls are its work, such as running the pipeline.
        for_effect = isinstance(node, ast.Expr) and not script
        if isinstance(call, ast.Call) and (configures(call) or (for_effect and not reports(call))):
            if _has_unseen_state(call.func, namespace, called=True):
                return True
    return False


def _seeds_on_the_way(statement: ast.stmt, namespace: dict[str, Any]) -> bool:
    """As in `config = prepare()`, where the user's function or class also seeds a global generator."""
    if not isinstance(statement, ast.Assign | ast.AnnAssign):
        return False
    calls = (chain_of(node.func) for node in own_nodes([statement]) if isinstance(node, ast.Call))
    queue, seen = [(namespace, chain) for chain in calls if chain], set()
    for scope, chain in queue:  # grows as it goes
        value, rest = scope.get(chain[0]), chain[1:]
        if is_user_module(value) and rest:
            queue.append((vars(value), rest))
        elif chain[-1] in habits.SEEDERS and (isinstance(value, ModuleType) or callable(value)):
            return True
        elif id(value) not in seen:
            seen.add(id(value))
            is_class = isinstance(value, type) and is_user_class(value)
            starts = (
                [getattr(value, name, None) for name in ("__init__", "__post_init__")]
                if is_class
                else [value]
            )
            for func in starts:
                if type(func) is FunctionType and is_user_namespace(func.__globals__):
                    queue += [(func.__globals__, each) for each in facts_of(func.__code__).chains]
    return False


def _registers(decorator: ast.expr, namespace: dict[str, Any]) -> bool:
    """Whether it hands the definition to a library, as `register_dataframe_accessor` does."""
    chain = chain_of(decorator.func if isinstance(decorator, ast.Call) else decorator) or ("",)
    return chain[-1].startswith("register") and is_librarys(namespace.get(chain[0]))


def _has_unseen_state(target: ast.AST, namespace: dict[str, Any], called: bool) -> bool:
    """The user's own data counts by its value, and only for the nodes that reach it."""
    names = [name for name in roots(target) if name in namespace]
    if not names or (chain_of(target) or ())[:2] == ("sys", "path"):
        return False
    value = namespace[names[0]]
    if isinstance(value, ModuleType):
        return called or not is_user_module(value)
    if isinstance(value, type):
        return called or not is_user_class(value)
    if isinstance(value, logging.Logger | logging.Handler | PurePath):
        return False
    if inspect.isroutine(value) or (callable(value) and isinstance(target, ast.Name)):
        return called or is_librarys(value)  # as in `getcontext().prec = 6`
    kind = type(value)
    if kind.__module__.startswith("pandas._config"):
        return True
    return not is_user_class(kind) and kind.__module__.partition(".")[0] not in _DATA_PACKAGES

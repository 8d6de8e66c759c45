"""Library settings that a node changes end with it: the next node must not depend on whether it ran."""

import contextvars
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

from pipeline_magic.fingerprint import habits, seeds
from pipeline_magic.fingerprint.options import flattened

# Matplotlib sets these itself, when the first figure is made.
_SESSION_SETTINGS = ("backend", "interactive")


@contextmanager
def own_settings(node_habits: set[str]) -> Iterator[None]:
    with ExitStack() as stack:
        if habits.SEEDS in node_habits:
            seeds.put_back_globals(stack)
        if habits.DRAWS in node_habits and (style := _attribute("matplotlib", "rcParams")):
            kept = {key: value for key, value in dict.items(style) if key not in _SESSION_SETTINGS}
            stack.callback(dict.update, style, kept)
        if habits.SETS_OPTIONS in node_habits:
            _put_back_options(stack)
        yield


def for_another_thread[T](call: Callable[[], T]) -> Callable[[], T]:
    """NumPy, `decimal` and scikit-learn keep their settings by thread. The call gets this thread's."""
    variables = contextvars.copy_context()
    current = _attribute("sklearn", "get_config")
    settings = _attribute("sklearn", "config_context")(**current()) if current else nullcontext()

    def carried() -> T:
        with settings:
            return variables.run(call)

    return carried


def _attribute(module: str, name: str) -> Any:
    return getattr(sys.modules.get(module), name, None)


def _put_back_options(stack: ExitStack) -> None:
    if context := _attribute("sklearn", "config_context"):
        stack.enter_context(context())
    if set_errors := _attribute("numpy", "seterr"):
        stack.callback(set_errors, **_attribute("numpy", "geterr")())
        stack.callback(_attribute("numpy", "set_printoptions"), **_attribute("numpy", "get_printoptions")())
    if context := _attribute("decimal", "localcontext"):
        stack.enter_context(context())
    if options := _attribute("pandas", "options"):
        stack.callback(_restore_pandas, dict(flattened(options.d)))


def _restore_pandas(before: dict[str, Any]) -> None:
    pandas = sys.modules["pandas"]
    for key, value in dict(flattened(pandas.options.d)).items():
        if key in before and before[key] != value:
            pandas.set_option(key, before[key])

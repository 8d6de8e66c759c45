"""The user's functions, which `pipeline.yaml` names by dotted path."""

import importlib
import re
import traceback
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from pipeline_magic.errors import DefinitionError, suggest
from pipeline_magic.signatures import signature_of
from pipeline_magic.tasks.document import Section
from pipeline_magic.tasks.task import Call

DOTTED = re.compile(r"[\w-]+(\.[\w-]+)+")
_COMPUTED = re.compile(r"\w+(\.\w+)*::\w+")


def resolve(dotted_path: str) -> Callable[..., Any]:
    """`module.function`, imported."""
    module_name, _, name = dotted_path.rpartition(".")
    module = importlib.import_module(module_name)
    if not hasattr(module, name):
        raise DefinitionError(f"`{module_name}` has no `{name}`.{suggest(name, dir(module))}")
    found: Callable[..., Any] = getattr(module, name)
    if not callable(found):
        raise DefinitionError(f"`{name}` is of type {type(found).__name__}, not a function.")
    return found


def load(dotted_path: str, root: Path) -> Callable[..., Any]:
    """As `resolve`, but every failure is a faulty definition."""
    try:
        signature_of(found := resolve(dotted_path))
        return found
    except Exception as error:
        cause = explained(error, root)
        if isinstance(error, ModuleNotFoundError) and f"{dotted_path}.".startswith(f"{error.name}."):
            cause = f"there is no module `{error.name}`. Put it beside pipeline.yaml or in src/."
        raise DefinitionError(f"`{dotted_path}` cannot be loaded: {cause}") from None


def explained(error: Exception, root: Path) -> str:
    """The error and the project's line that raised it, without that line's text or a URL's password."""
    if isinstance(error, DefinitionError):
        return str(error)
    frames = [(Path(frame.filename), frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    own = [(file, line) for file, line in frames if file.is_relative_to(root)]
    own = [(file, line) for file, line in own if "site-packages" not in file.parts]
    where = f" ({own[-1][0].relative_to(root)}, line {own[-1][1]})" if own else ""
    text = re.sub(r"(?<=://)\S*@", "", str(error))
    return f"{type(error).__name__}: {text}{where}."


def read_call(section: Section, key: str, root: Path) -> Call | None:
    """`module.function`, or a mapping of `dotted_path` and arguments."""
    value = section.get(key, (str, dict), "a dotted path such as `module.function`")
    if value is None:
        return None
    arguments = {"dotted_path": value} if isinstance(value, str) else dict(value)
    path = arguments.pop("dotted_path", None)
    if not isinstance(path, str) or not DOTTED.fullmatch(path):
        # The value is left out: people put a database URL here.
        raise section.error(key, f"`{key}` names a function. Write `module.function`, or `dotted_path: ...`.")
    return Call(path, arguments, root)


def computed(section: Section, root: Path) -> dict[str, Any]:
    """The section's values, where `module::function` stands for what that function returns."""
    values = {}
    for key, value in section.values.items():
        arguments = dict(value) if isinstance(value, Mapping) else {"dotted_path": value}
        path = arguments.pop("dotted_path", None)
        if isinstance(path, str) and _COMPUTED.fullmatch(path):
            try:
                value = load(path.replace("::", "."), root)(**arguments)
            except Exception as error:
                raise section.error(key, f"`{key}` comes from `{path}`: {explained(error, root)}") from None
        values[str(key)] = value
    return values

"""A project's pipelines: those that its registry names, or all that can be found."""

import importlib
import pkgutil
import traceback
from collections.abc import Collection, Iterator, Mapping
from contextlib import chdir, contextmanager
from contextvars import ContextVar
from pathlib import Path
from types import ModuleType
from typing import Any

from pipeline_magic.catalog.base import install_command
from pipeline_magic.engine.hooks import Hooks
from pipeline_magic.errors import DefinitionError
from pipeline_magic.fingerprint.ownership import is_user_file
from pipeline_magic.graph import Pipeline
from pipeline_magic.project import modules
from pipeline_magic.project.from_kedro.pipelines import adapted
from pipeline_magic.project.layout import Layout, find_root, read_layout

DEFAULT = "__default__"
_REGISTRIES = {"pipeline_registry": "register_pipelines", "pipeline": "create_pipelines"}

#: The registry that `new` writes.
REGISTRY = '''\
"""The pipelines that a run can name."""

from pipeline_magic import Pipeline, find_pipelines


def register_pipelines() -> dict[str, Pipeline]:
    pipelines = find_pipelines()
    pipelines["__default__"] = sum(pipelines.values())
    return pipelines
'''

# `find_pipelines()` takes no project, as in Kedro, so it learns of it from whoever called the registry.
_loading: ContextVar[tuple[Layout, Collection[str]] | None] = ContextVar("loading", default=None)


def registry_file(layout: Layout) -> Path | None:
    files = ((layout.code / f"{module}.py", function) for module, function in _REGISTRIES.items())
    found = [file for file, function in files if file.is_file() and function.encode() in file.read_bytes()]
    # The one that `new` wrote gives way to one that a person wrote.
    return min(found, key=lambda file: file.read_text("utf-8", "replace") == REGISTRY, default=None)


def registered(
    layout: Layout, without: Collection[str] = (), hooks: Hooks | None = None
) -> dict[str, Pipeline]:
    """`without` names notebooks whose exported modules are left out."""
    with finding(layout, without), importing(layout):
        answers = [_checked(each, "A hook") for each in hooks.call("register_pipelines")] if hooks else []
        if file := registry_file(layout):
            module = importlib.import_module(f"{layout.package}.{file.stem}")
            answers.append(_checked(getattr(module, _REGISTRIES[file.stem])(), layout.label(file)))
        if answers:
            return completed({name: each for one in answers for name, each in one.items()}, layout, without)
        found = find_pipelines()
        return found | {DEFAULT: Pipeline(found.values())}


def completed(answer: Any, layout: Layout, without: Collection[str]) -> dict[str, Pipeline]:
    """What a registry returned, with a default pipeline."""
    left_out = {layout.module_of(name) for name in without}
    found = {name: _excluding(each, left_out) for name, each in _checked(answer, "The registry").items()}
    return found if DEFAULT in found else found | {DEFAULT: Pipeline(found.values())}


@contextmanager
def finding(layout: Layout, without: Collection[str] = ()) -> Iterator[None]:
    """Meanwhile, `find_pipelines()` looks in this project."""
    token = _loading.set((layout, without))
    try:
        yield
    finally:
        _loading.reset(token)


def find_pipelines(raise_errors: bool = True) -> dict[str, Pipeline]:
    """Each pipeline in `pipelines/` and `nodes/`, by name. A module that fails to import always raises."""
    layout, without = _loading.get() or (read_layout(find_root(Path.cwd())), ())
    modules.activate(layout.root, [layout.src])
    found = {DEFAULT: Pipeline()}
    if (layout.code / "pipeline.py").is_file():
        found |= of_module(importlib.import_module(f"{layout.package}.pipeline"), DEFAULT)
    for group in ("pipelines", "nodes"):
        folder = layout.code / group
        names = {entry.name for entry in pkgutil.iter_modules([str(folder)])}
        for name in sorted(names | {file.parent.name for file in folder.glob("*/pipeline.py")}):
            if not name.isidentifier() or (group == "nodes" and name in without):
                continue
            module = importlib.import_module(f"{layout.package}.{group}.{name}")
            if not hasattr(module, "create_pipeline") and (folder / name / "pipeline.py").is_file():
                module = importlib.import_module(f"{module.__name__}.pipeline")
            found = joined(found, of_module(module, name))
    return found


def of_module(module: ModuleType, name: str) -> dict[str, Pipeline]:
    if hasattr(module, "create_pipelines"):
        return _checked(module.create_pipelines(), module.__name__)
    return (
        _checked({name: module.create_pipeline()}, module.__name__)
        if hasattr(module, "create_pipeline")
        else {}
    )


def joined(pipelines: Mapping[str, Pipeline], more: Mapping[str, Pipeline]) -> dict[str, Pipeline]:
    """Pipelines of one name are summed."""
    return {
        **pipelines,
        **{name: pipelines[name] + each if name in pipelines else each for name, each in more.items()},
    }


def _checked(found: Any, place: str) -> dict[str, Pipeline]:
    if not isinstance(found, Mapping):
        raise DefinitionError(f"{place} gave a {type(found).__name__}. Return a dict of pipelines by name.")
    found = {name: adapted(pipeline) for name, pipeline in found.items()}
    for name, pipeline in found.items():
        if not isinstance(pipeline, Pipeline) and pipeline != 0:  # the sum of no pipelines
            kind = f"{type(pipeline).__module__}.{type(pipeline).__name__}"
            raise DefinitionError(
                f"{place} gave a {kind} for `{name}`. Return a Pipeline from pipeline_magic."
            )
    return {name: pipeline or Pipeline() for name, pipeline in found.items()}


def _excluding(pipeline: Pipeline, module_names: set[str]) -> Pipeline:
    if not module_names:
        return pipeline
    return Pipeline(
        n for n in pipeline.nodes if getattr(n.written_function, "__module__", "") not in module_names
    )


@contextmanager
def importing(layout: Layout) -> Iterator[None]:
    """Modules load at the root, and one that fails is a faulty definition, shown at the user's own line."""
    try:
        with chdir(layout.root):
            yield
    except Exception as raised:
        # Kedro's `find_pipelines` hides a module's own error behind one that names no line.
        error = (type(raised) is ImportError and raised.name is None and raised.__cause__) or raised
        frames = [f for f in traceback.extract_tb(error.__traceback__) if is_user_file(f.filename)]
        if isinstance(error, SyntaxError):
            file, line, text, cause = error.filename, error.lineno, error.text, f"SyntaxError: {error.msg}"
        elif frames:
            file, line, text = frames[-1].filename, frames[-1].lineno, frames[-1].line
            cause = str(error) if isinstance(error, DefinitionError) else f"{type(error).__name__}: {error}"
        else:
            raise
        missing = error.name if isinstance(error, ModuleNotFoundError) else None
        is_library = missing and "." not in missing and missing != layout.package
        raise DefinitionError(
            f"{layout.label(Path(file or '?'))}, line {line}: {cause}\n    {(text or '').strip()}\n"
            "The pipelines cannot be loaded until that line works."
            + (f" If that is a library, run {install_command(str(missing))}." if is_library else "")
        ) from error

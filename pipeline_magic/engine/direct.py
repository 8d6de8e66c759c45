"""`Runner().run(pipeline, catalog)`."""

import sys
from pathlib import Path
from typing import Any

from pipeline_magic.catalog import DataCatalog, MemoryDataset
from pipeline_magic.engine import scheduler
from pipeline_magic.engine.events import Event, Notice
from pipeline_magic.engine.hooks import Hooks
from pipeline_magic.engine.plan import Plan, make_plan
from pipeline_magic.engine.runners import Runner
from pipeline_magic.engine.workspace import Workspace
from pipeline_magic.errors import DefinitionError
from pipeline_magic.graph import Pipeline, is_parameter


def run_directly(
    runner: Runner, pipeline: Pipeline, catalog: Any, hook_manager: Any, run_id: str | None
) -> dict[str, Any]:
    __tracebackhide__ = True
    if isinstance(catalog, DataCatalog):
        values = _run(runner, pipeline, catalog, Hooks(hook_manager).for_run(catalog, {}, run_id))
    elif context := getattr(catalog, "context", None):
        context.run(pipeline, runner=runner)
        return {name: MemoryDataset(catalog.load(name), "assign") for name in pipeline.outputs()}
    else:
        raise DefinitionError(
            f"A runner takes a DataCatalog or `context.catalog`, not a {type(catalog).__name__}."
        )
    for name, (value, _) in values.items():
        if name in catalog:
            catalog.save(name, value)
    return {
        name: catalog[name] if name in catalog else MemoryDataset(values[name][0], "assign")
        for name in pipeline.outputs()
    }


def _run(
    runner: Runner, pipeline: Pipeline, catalog: DataCatalog, hooks: Hooks
) -> dict[str, tuple[Any, str]]:
    __tracebackhide__ = True
    named = [name for name in catalog.list() if is_parameter(name)]
    params = dict(catalog.load("parameters")) if "parameters" in named else {}
    params |= {name.removeprefix("params:"): catalog.load(name) for name in named if name != "parameters"}
    workspace = Workspace(Path.cwd(), catalog, params, hooks=hooks)
    wanted = pipeline.outputs() | {name for name in pipeline.producers if name in catalog}
    plan = Plan(
        pipeline,
        make_plan(pipeline, [pipeline], workspace).asked,
        # Without the extension, nobody knows a notebook's setup, such as its seeds.
        force=not hasattr(sys.modules["__main__"], "__file__"),
        keep=dict.fromkeys(name for name in wanted if not workspace.is_catalogued(name)),
    )
    result = scheduler.run(workspace, plan, runner, _notices)
    if result.error:
        raise result.error
    return result.values


def _notices(event: Event) -> None:
    if isinstance(event, Notice):
        print(event.text, file=sys.stderr)

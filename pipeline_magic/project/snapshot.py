"""A project as it is at one moment: what is on disk, under what a kernel or a named notebook lays over it."""

import copy
import dataclasses
import importlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

lazy import cloudpickle

from pipeline_magic.engine.hooks import Hooks
from pipeline_magic.engine.plan import Plan, make_plan
from pipeline_magic.engine.workspace import Workspace
from pipeline_magic.errors import DefinitionError, quoted, refuse, suggest
from pipeline_magic.graph import Pipeline, is_parameter
from pipeline_magic.notebook.document import module_name
from pipeline_magic.project import modules, registry
from pipeline_magic.project.exports import Batch, export_all, open_documents
from pipeline_magic.project.from_kedro.loading import KedroConfig, config_type
from pipeline_magic.project.front import Front, Overlay
from pipeline_magic.project.hooks import project_plugins
from pipeline_magic.project.layout import Layout
from pipeline_magic.project.registry import DEFAULT
from pipeline_magic.project.request import Request
lazy from pipeline_magic.project.tasks import Tasks


class Snapshot:
    def __init__(
        self, layout: Layout, request: Request, front: Front, batch: Batch, given: Mapping[str, Pipeline]
    ) -> None:
        self.layout, self.request, self._batch, self._given = layout, request, batch, given
        # Naming the live notebook means its saved file.
        is_live = set(front.notebook_names()).isdisjoint(batch.names)
        self.replaced = [*front.notebook_names(), *batch.names]
        self.warnings = [warning for each in batch.exports for warning in each.warnings]
        self.overlay = front.overlay() if is_live else Overlay()
        cells = [*(front.config() if is_live else ()), *batch.config]
        self.plugins: Sequence[object] = ()
        self.config = config_type(layout)(layout, request.env, cells, self.replaced, request.params)
        #: The same, in a project that Kedro loads.
        self.kedro = self.config if isinstance(self.config, KedroConfig) else None

    def add_plugins(self, plugins: Sequence[object]) -> None:
        self.plugins = plugins
        if self.kedro:
            self.kedro.plugins, self.kedro.load_versions = plugins, self.request.load_versions

    @cached_property
    def _named(self) -> dict[str, Pipeline]:
        """The pipelines of the notebooks that the request names."""
        found: dict[str, Pipeline] = {}
        with registry.importing(self.layout):
            for name in (each.document.name for each in self._batch.exports if each.module):
                module = importlib.import_module(self.layout.module_of(name))
                # A node's worker processes cannot import a module that has no file.
                cloudpickle.register_pickle_by_value(module)
                found = registry.joined(found, registry.of_module(module, name))
        return found

    @cached_property
    def tasks(self) -> Tasks | None:
        if not (self.layout.root / "pipeline.yaml").is_file():
            return None

        return Tasks(self.layout.root, self.request.env, self.config.catalog)

    @cached_property
    def hooks(self) -> Hooks:
        if self.kedro:
            return self.kedro.hooks
        with registry.importing(self.layout):
            return Hooks.of([*project_plugins(self.layout), *self.plugins])

    @cached_property
    def pipelines(self) -> dict[str, Pipeline]:
        if self.kedro:
            found = registry.completed(self.kedro.registered, self.layout, self.replaced)
            self.warnings += self.kedro.warnings
        else:
            found = registry.registered(self.layout, self.replaced, self.hooks)
        if self.tasks:
            found = registry.joined(found, dict.fromkeys(["tasks", DEFAULT], self.tasks.pipeline))
        for layer in (self.overlay.pipelines, self._named):
            found = _overlaid(found, layer) if layer else found
        return found

    @cached_property
    def makers(self) -> dict[str, Pipeline]:
        """For each output, the first pipeline that makes it. One that was only handed to `run` comes last."""
        ranked = [*reversed(self.pipelines.values()), self.pipelines[DEFAULT]]
        return {**self._given, **{name: each for each in ranked for name in each.producers}}

    def asking(self, **changes: Any) -> Snapshot:
        """The same moment, for another slice."""
        twin = copy.copy(self)
        twin.request = dataclasses.replace(self.request, **changes)
        return twin

    def plan(self, workspace: Workspace) -> Plan:
        request = self.request
        whole = self._whole()
        chosen = request.sliced(whole)
        is_given = whole is request.pipeline or bool(request.notebooks)
        self_contained = is_given and all(map(is_parameter, whole.inputs()))
        self.hooks  # noqa: B018 (raises if one is faulty)
        around = [whole] if self_contained else [whole, self.pipelines[DEFAULT], *self.pipelines.values()]
        refuse(self.idle_overrides(around, workspace))
        return make_plan(chosen, around, workspace, only=request.only, versions=request.load_versions)

    def chosen(self) -> Pipeline:
        return self.request.sliced(self._whole())

    def _whole(self) -> Pipeline:
        request = self.request
        if isinstance(request.pipeline, Pipeline):
            return request.pipeline
        known = (
            self._named | {DEFAULT: Pipeline(self._named.values())} if request.notebooks else self.pipelines
        )
        names = [name if name in known else module_name(name) for name in request.pipeline]
        refuse(
            f"There is no pipeline `{asked}`." + (suggest(asked, known) or f" There are: {quoted(known)}.")
            for asked, name in zip(request.pipeline, names, strict=True)
            if name not in known
        )
        whole = Pipeline(known[name] for name in names) if names else known[DEFAULT]
        if not whole.nodes and names and DEFAULT not in names:
            raise DefinitionError(f"There is no node in {quoted(names)}. Add one to its create_pipeline().")
        if not whole.nodes:
            where = ", ".join(each.document.label for each in self._batch.exports) or self.layout.root
            raise DefinitionError(
                f"There is no node in {where}. Start a notebook cell with %%node and run it. From a "
                "terminal, name the notebook (`pipeline-magic run NOTEBOOK`), or export it with "
                "`convert --all`."
            )
        return whole

    def idle_overrides(self, around: list[Pipeline], workspace: Workspace) -> Iterator[str]:
        """A misspelt parameter would leave the real one at its old value, without a word."""
        for key in self.request.params:
            if self.config.sets(key) or self.config.reads_overrides:
                continue
            name = f"params:{key}"
            read = {each for pipeline in around for each in pipeline.consumers if is_parameter(each)}
            if not any(
                each == "parameters" or f"{name}.".startswith(f"{each}.") or each.startswith(f"{name}.")
                for each in read
            ):
                hint = suggest(name, workspace.names()) or " Check its name."
                yield f"Nothing defines or reads the parameter `{key}`.{hint}"


def _overlaid(pipelines: Mapping[str, Pipeline], layer: Mapping[str, Pipeline]) -> dict[str, Pipeline]:
    """A node of the layer takes the place of any with its name or one of its outputs, in every pipeline."""
    top = Pipeline(layer.values())
    by_name = {node.name: node for node in top.nodes}
    result = {}
    for name, pipeline in pipelines.items():
        nodes = []
        for node in pipeline.nodes:
            rivals = [rival for output in node.outputs for rival in top.producers.get(output, ())]
            rivals += [by_name[node.name]] if node.name in by_name else []
            nodes += [rival.tag(node.tags) for rival in rivals] or [node]
        result[name] = Pipeline(nodes)
    return registry.joined(result, {**layer, DEFAULT: top})


@contextmanager
def snapshot(
    layout: Layout, request: Request, front: Front, given: Mapping[str, Pipeline]
) -> Iterator[Snapshot]:
    modules.activate(layout.root, [*front.folders(), layout.src])
    modules.refresh()
    documents = open_documents(layout, request.notebooks)
    batch = export_all(layout, documents, request.env) if documents else Batch(layout, [], set())
    texts = {
        layout.module_of(name): (layout.unexported_file(name, each.document.path), each.module)
        for name, each in zip(batch.names, batch.exports, strict=True)
        if each.module
    }
    now = Snapshot(layout, request, front, batch, given)
    if texts and now.kedro:
        now.kedro.registered  # noqa: B018 (Kedro could not add a substitute's pipeline to its own)
    with modules.substituted(texts):
        yield now

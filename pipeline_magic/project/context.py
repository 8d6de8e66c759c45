"""`context`: a project, for a notebook or a script to use. It is always current; nothing needs reloading."""

import copy
import dataclasses
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from pipeline_magic.catalog import AbstractDataset
from pipeline_magic.engine.events import Listener, RunResult, Status
from pipeline_magic.engine.hooks import Hooks
from pipeline_magic.engine.workspace import Workspace
from pipeline_magic.errors import DefinitionError
from pipeline_magic.graph import Pipeline
from pipeline_magic.project import modules, registry
from pipeline_magic.project.catalog_view import CatalogView
from pipeline_magic.project.config import Config
from pipeline_magic.project.from_kedro.loading import config_type
from pipeline_magic.project.front import Front
from pipeline_magic.project.layout import Layout, find_root, read_layout
lazy from pipeline_magic.engine import scheduler
lazy from pipeline_magic.engine.runners import runner_for
lazy from pipeline_magic.engine.status import surveying
lazy from pipeline_magic.project.drift import ahead
lazy from pipeline_magic.project.hooks import HookedWorkspace, announce
lazy from pipeline_magic.project.overview import Overview, outline, overview
lazy from pipeline_magic.project.request import Request
lazy from pipeline_magic.project.snapshot import Snapshot, snapshot


class Context:
    """A project's data, parameters and pipelines, and the way to run them."""

    #: A node that reached this would hide what it depends on.
    hidden_from_nodes = True

    def __init__(self, folder: Path, env: str | None = None, front: Front | None = None) -> None:
        self._folder = folder.resolve()
        self.env = env
        self.front = front or Front()
        self.catalog = CatalogView(self)
        #: Datasets that live only in this process.
        self.session_datasets: dict[str, AbstractDataset] = {}
        #: Objects with `@hook_impl` methods, beside the project's own.
        self.hooks: list[object] = []
        self.overwritten: dict[str, Any] = {}
        #: By output, the pipelines that were handed to `run`, so that what they made can be loaded.
        self._given: dict[str, Pipeline] = {}

    @property
    def root(self) -> Path:
        return find_root(self._folder)

    @property
    def layout(self) -> Layout:
        return read_layout(self.root)

    @property
    def config(self) -> Config:
        layout = self.layout
        return config_type(layout)(layout, self.env, self.front.config(), self.front.notebook_names())

    @property
    def params(self) -> dict[str, Any]:
        """A copy. To change a parameter, edit it where it is defined, or pass `params=` to `run`."""
        return copy.deepcopy(self.config.params)

    @property
    def pipelines(self) -> dict[str, Pipeline]:
        with self.snapshot(Request()) as now:
            return now.pipelines

    def run(self, pipeline: str | Pipeline | None = None, **flags: Any) -> RunResult:
        """Bring a pipeline, or a slice of it, up to date. Raises a failing node's own exception.

        Flags are those of `pipeline-magic run`: nodes, tags, from_nodes, to_nodes, from_inputs, to_outputs,
        namespaces, params, env, load_versions, runner, parallel, workers, address, only, force and
        keep_going.
        """
        __tracebackhide__ = True
        return succeeded(self.attempt(Request.of(pipeline=pipeline, **flags)))

    def compute(self, name: str, **flags: Any) -> Any:
        """Bring one dataset up to date, and return it."""
        __tracebackhide__ = True
        request = Request.of(**flags)
        with self.snapshot(request) as now:
            maker = request.pipeline or now.makers.get(name)
            if maker is None:
                return self.catalog.load(name)
            result = self._run(
                now.asking(pipeline=maker, to_outputs=[name]), [name], self.front.brief_listener()
            )
        return succeeded(result).values[name][0]

    def status(self, pipeline: str | Pipeline | None = None, *, diff: bool = False, **flags: Any) -> Status:
        """Which nodes are fresh, stale or waiting, and why. No node runs. Takes the flags of `run`."""
        with self.snapshot(Request.of(pipeline=pipeline, **flags)) as now:
            workspace = self.workspace(now)
            with surveying(workspace, now.plan(workspace), diff) as survey:
                self._mention_unexported(now)
                return survey.status

    def overview(self, **flags: Any) -> Overview:
        """Every node with its state, for drawing; with flags, the slice. It loads no remote data."""
        with self.snapshot(Request.of(**flags)) as now:
            return overview(now, self.workspace(now, offline=True))

    def accept(self, node: str, **flags: Any) -> list[str]:
        """Keep a node's result after an edit that you know is harmless. Returns what had changed."""
        with self.snapshot(Request.of(nodes=node, **flags)) as now:
            workspace = self.workspace(now)
            with surveying(workspace, now.plan(workspace)) as survey:
                return survey.accept(node)

    def attempt(
        self, request: Request, listener: Listener | None = None, keep: Iterable[str] = ()
    ) -> RunResult:
        """As `run`, but a node's failure is only in the result."""
        if isinstance(request.pipeline, Pipeline):
            self._given |= dict.fromkeys(request.pipeline.producers, request.pipeline)
        with self.snapshot(request) as now:
            return self._run(now, keep, listener)

    def _run(self, now: Snapshot, keep: Iterable[str], listener: Listener | None) -> RunResult:
        request, workspace = now.request, self.workspace(now)
        runner = runner_for(request.runner, request.parallel, request.workers, request.address)
        plan = now.plan(workspace)
        bound = {
            name: content for name, content in self.front.bound().items() if name in plan.pipeline.producers
        }
        plan = dataclasses.replace(
            plan, force=request.force, keep_going=request.keep_going, keep=bound | dict.fromkeys(keep)
        )
        self._mention_unexported(now)
        self.front.expect(lambda: outline(now, workspace))
        return scheduler.run(workspace, plan, runner, listener or self.front.listener())

    def _mention_unexported(self, now: Snapshot) -> None:
        for sentence in now.warnings:
            self.front.say(sentence)
        if not isinstance(now.request.pipeline, Pipeline):
            for sentence in ahead(now.layout, now.replaced):
                self.front.say(sentence)

    @contextmanager
    def snapshot(self, request: Request) -> Iterator[Snapshot]:
        request = dataclasses.replace(request, env=request.env or self.env)
        with snapshot(self.layout, request, self.front, self._given) as now:
            now.add_plugins(self.hooks)
            yield now

    def workspace(self, now: Snapshot, offline: bool = False) -> Workspace:
        catalog, layout = now.config.catalog, now.layout
        products, hooks = {}, Hooks()
        with suppress(DefinitionError):  # whatever needs the pipelines themselves reports it
            products = now.tasks.datasets if now.tasks else {}
        with suppress(DefinitionError):
            hooks = now.hooks
        for name, dataset in (products | self.session_datasets).items():
            catalog[name] = dataset
        if hooks.manager:
            flags = now.request.as_kedro_params() | {"project_path": str(layout.root)}
            hooks = hooks.for_run(catalog, flags)
            if not now.kedro:
                with registry.importing(layout):
                    announce(hooks, self, now.config, now.request)
        return (HookedWorkspace if hooks.manager else Workspace)(
            layout.root,
            catalog,
            now.config.params,
            layout.size_cap,
            now.overlay.live,
            self.front.screen,
            self.overwritten,
            offline,
            hooks=hooks,
        )

    def __repr__(self) -> str:
        return f"<Context of {self.root}>"


def succeeded(result: RunResult) -> RunResult:
    __tracebackhide__ = True
    if result.error:
        raise result.error
    return result


def load_context(path: str | os.PathLike[str] = ".", env: str | None = None) -> Context:
    """The project that holds `path`, a folder or a notebook."""
    start = Path(path).expanduser()
    if not start.exists():
        raise DefinitionError(f"There is no folder {start.absolute()}. Give the path of a project.")
    context = Context(start if start.is_dir() else start.parent, env)
    modules.activate(context.root, [context.layout.src])
    return context

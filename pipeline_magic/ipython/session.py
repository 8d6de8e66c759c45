"""One shell's notebook, as the project sees it."""

import dataclasses
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from types import CodeType
from typing import Any
from weakref import WeakKeyDictionary

from pipeline_magic.engine.events import Event, Listener, RunFinished, RunResult
from pipeline_magic.fingerprint.setup import LiveNotebook
from pipeline_magic.graph import Node, Pipeline
from pipeline_magic.ipython import display
from pipeline_magic.ipython.compiling import compiled
from pipeline_magic.ipython.locator import Locator
from pipeline_magic.ipython.panel import Panel
from pipeline_magic.ipython.register import Register, Resolved
from pipeline_magic.ipython.reloading import Reloader
from pipeline_magic.ipython.variables import Variables
from pipeline_magic.notebook.cells import Cell, Statement
from pipeline_magic.notebook.document import module_name
from pipeline_magic.notebook.wiring import Spec
from pipeline_magic.project import modules, registry
from pipeline_magic.project.config import ConfigText
from pipeline_magic.project.context import Context
from pipeline_magic.project.declared import declared
from pipeline_magic.project.front import Front, Overlay
from pipeline_magic.views.progress import Progress, TerminalProgress
from pipeline_magic.views.reports import headline, run_table
from pipeline_magic.views.table import Table
lazy from pipeline_magic.project.overview import Overview

_NAMELESS = "notebook"


def _in_one_line(result: RunResult) -> Table:
    return run_table(result) if result.failed else Table([], [], footer=[headline(result)])


class Session(Front):
    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self.namespace: dict[str, Any] = shell.user_global_ns
        self.in_kernel = getattr(shell, "kernel", None) is not None
        self.folder = Path.cwd()
        self.register = Register()
        self.locator = Locator(self.folder)
        self.context = Context(self.folder, front=self)
        #: The run that was summarised last, and in which execution.
        self.summarised: tuple[int, int] | None = None
        self._reloader = Reloader(self.namespace)
        self._compiled: WeakKeyDictionary[Statement, CodeType] = WeakKeyDictionary()
        self._shared: WeakKeyDictionary[Statement, int] = WeakKeyDictionary()
        self.variables = Variables(self.namespace)
        self.panel = Panel(self)
        if self.in_kernel:
            self.screen = display.KernelScreen(shell)
        modules.on_retire(self._reloader.retired)

    @property
    def path(self) -> Path | None:
        return self.locator.path() if self.in_kernel else None

    def notebook_names(self) -> Sequence[str]:
        return [module_name(path.stem)] if (path := self.path) else []

    def folders(self) -> Sequence[Path]:
        return [self.folder]

    def config(self) -> Sequence[ConfigText]:
        return self.register.config

    def datasets(self) -> frozenset[str]:
        """The names that a statement cell reads as inputs, beside the notebook's own outputs."""
        context = self.context
        others = (name for node in declared(context.layout, self.notebook_names()) for name in node.outputs)
        return frozenset([*context.config.dataset_names, *context.session_datasets, *others])

    def resolved(self) -> Resolved:
        has_nodes = any(cell.is_node_cell for cell in self.register.cells)
        return self.register.resolved(self.datasets() if has_nodes else frozenset())

    def overlay(self) -> Overlay:
        with registry.importing(self.context.layout):
            self._reloader.catch_up(self.register.cells, self._define_again)
        resolved = self.resolved()
        name = next(iter(self.notebook_names()), _NAMELESS)
        nodes: dict[str, list[Node]] = defaultdict(list)
        for spec in resolved.wiring.specs:
            nodes[spec.declaration.header.pipeline or name] += self._nodes(spec, name)
        pipelines = {key: Pipeline(members) for key, members in nodes.items()}
        return Overlay(pipelines, LiveNotebook(self.namespace, *resolved.setup))

    def _nodes(self, spec: Spec, notebook: str) -> list[Node]:
        if spec.body is None:
            return spec.nodes(self.register.functions[spec.declaration], notebook)
        self.check_compiles(spec)
        made: dict[str, Any] = {}
        try:
            for helper in spec.body.helpers:
                self._share(helper)
            exec(self._compiled[spec.function], self.namespace, made)
        except NameError as error:
            # A variable that it starts from is gone. That stops only the runs that need this node.
            fault = f"{spec.declaration.place}: {error}. Run the cell that defines it."
            return dataclasses.replace(spec, faults=[*spec.faults, fault]).nodes(lambda *_: None, notebook)
        return spec.nodes(made[spec.function_name], notebook)

    def _share(self, helper: Statement) -> None:
        """A statement cell does not run when it is reused, but later cells still need its helpers."""
        (name,) = helper.usage.binds
        if helper not in self._shared or self._shared[helper] != id(self.namespace.get(name)):
            exec(compiled(self.shell, helper), self.namespace)
            self._shared[helper] = id(self.namespace[name])

    def check_compiles(self, spec: Spec) -> None:
        """Raises DefinitionError for statements that a function cannot hold, such as `await`."""
        if spec.body and spec.function not in self._compiled:
            self._compiled[spec.function] = compiled(self.shell, spec.function, spec.body.shows_last_value)

    def _define_again(self, statement: Statement) -> None:
        made: dict[str, Any] = {}
        exec(compiled(self.shell, statement), self.namespace, made)
        for name, function in made.items():
            earlier = [each for each in self.register.functions if each.function is statement]
            if not earlier or self.namespace.get(name) is self.register.functions[earlier[0]]:
                self.namespace[name] = function
            self.register.functions |= dict.fromkeys(earlier, function)

    def bound(self) -> Mapping[str, str]:
        return self.variables.contents()

    def expect(self, outline: Callable[[], Overview]) -> None:
        if self.panel.is_watched:
            self.panel.expect(outline())

    def listener(
        self, quiet: Iterable[str] | None = None, tabulate: Callable[[RunResult], Table] = run_table
    ) -> Listener:
        """With `quiet`, the run belongs to the cell of those nodes, which reports it in its own way."""
        progress: Listener
        if self.in_kernel:
            progress = display.KernelProgress(
                self._summarise if quiet is None else lambda *_: None, quiet or ()
            )
            progress.tabulate = tabulate
        else:
            progress = TerminalProgress(tabulate) if quiet is None else super().listener()

        def listen(event: Event) -> None:
            if isinstance(event, RunFinished):
                self.variables.follow(event.result.values)
                self.summarised = (id(event.result), self.shell.execution_count)
            progress(event)
            self.panel(event)

        return listen

    def brief_listener(self) -> Listener:
        return self.listener(tabulate=_in_one_line)

    def _summarise(self, progress: Progress, result: RunResult) -> None:
        display.show_table(progress.summary(result))

    def is_saved(self, cell: Cell) -> bool:
        path = self.path
        return path is not None and self.locator.holds(path, cell.source)

    def unsaved(self) -> Sequence[str]:
        cells = (cell for cell in self.register.cells if cell.id and (cell.is_node_cell or cell.config))
        if (path := self.path) is None or all(self.locator.holds(path, cell.source) for cell in cells):
            return ()
        return [
            f"{path.name} differs from the cells that were run, and its saved file was used. "
            "Save it and convert again."
        ]

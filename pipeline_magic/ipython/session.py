"""One shell's notebook, as the project sees it."""

from __future__ import annotations

import ast
import linecache
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from types import CodeType
from typing import Any
from weakref import WeakKeyDictionary

from pipeline_magic.engine.events import Event, Listener, RunFinished, RunResult
from pipeline_magic.errors import DefinitionError
from pipeline_magic.fingerprint.setup import LiveNotebook
from pipeline_magic.graph import Node, Pipeline
from pipeline_magic.ipython import display
from pipeline_magic.ipython.locator import Locator
from pipeline_magic.ipython.register import Register, Resolved
from pipeline_magic.ipython.reloading import Reloader
from pipeline_magic.notebook.cells import Statement
from pipeline_magic.notebook.document import module_name, read_document
from pipeline_magic.notebook.magics import MAGIC
from pipeline_magic.notebook.wiring import Spec
from pipeline_magic.project import modules, registry
from pipeline_magic.project.config import ConfigText
from pipeline_magic.project.context import Context
from pipeline_magic.project.declared import declared
from pipeline_magic.project.front import Front, Overlay
from pipeline_magic.source.scope import FUNCTIONS
from pipeline_magic.views.progress import Progress, TerminalProgress

_NAMELESS = "notebook"
_SHOW = f"__import__({display.__name__!r}, fromlist=['_']).show_value"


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
        self._bound: dict[str, tuple[int, str]] = {}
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
        return self.register.resolved(self.datasets())

    def overlay(self) -> Overlay:
        with registry.importing(self.context.layout):
            self._reloader.catch_up(self.register.cells, self._define_again)
        resolved = self.resolved()
        name = next(iter(self.notebook_names()), _NAMELESS)
        nodes: dict[str, list[Node]] = defaultdict(list)
        for spec in resolved.wiring.specs:
            nodes[spec.declaration.header.pipeline or name] += spec.nodes(self._function(spec), name)
        pipelines = {key: Pipeline(members) for key, members in nodes.items()}
        return Overlay(pipelines, LiveNotebook(self.namespace, *resolved.setup))

    def _function(self, spec: Spec) -> Callable[..., Any]:
        if spec.body is None:
            return self.register.functions[spec.declaration]
        if spec.function not in self._compiled:
            self._compiled[spec.function] = self._compile(spec.function, spec.body.shows_last_value)
        made: dict[str, Any] = {}
        try:
            exec(self._compiled[spec.function], self.namespace, made)
        except NameError as error:
            raise DefinitionError(
                f"{spec.declaration.place}: {error}. Run the cell that defines it."
            ) from None
        return made[spec.function_name]  # type: ignore[no-any-return]

    def _compile(self, statement: Statement, show_last: bool = False) -> CodeType:
        """Under a file name of its own, so that tracebacks, debuggers and `inspect` show these very lines."""
        text = "\n".join(statement.lines) + "\n"
        if MAGIC in text:
            text = "\n".join(map(self._with_magics, statement.lines)) + "\n"
        number = "".join(filter(str.isdigit, statement.cell.place))
        filename = self.shell.compile.cache(text, int(number or 0), raw_code=text)
        linecache.cache[filename] = (
            len(text),
            None,
            [f"{line}\n" for line in text.split("\n")[:-1]],
            filename,
        )
        node = next(node for node in ast.parse(text).body if node.lineno == statement.node.lineno)
        if show_last and isinstance(node, FUNCTIONS):
            last = next(item for item in reversed(node.body) if isinstance(item, ast.Expr))
            last.value = ast.Call(ast.parse(_SHOW, mode="eval").body, [last.value], [])
            for made in [last.value, *ast.walk(last.value.func)]:
                ast.copy_location(made, last)
        try:
            return self.shell.compile(ast.Module([node], []), filename, "exec")  # type: ignore[no-any-return]
        except SyntaxError as error:
            place = statement.cell.at(error.lineno or 1)
            raise DefinitionError(
                f"{place}: a node cannot hold this ({error.msg}). Move it to another cell."
            ) from None

    def _with_magics(self, line: str) -> str:
        start, found, rest = line.partition(f"{MAGIC}(")
        if not found:
            return line
        code = start.lstrip() + ast.literal_eval(rest.removesuffix(")"))
        return start.removesuffix(start.lstrip()) + str(self.shell.transform_cell(code)).strip()

    def check_compiles(self, spec: Spec) -> None:
        self._function(spec)

    def _define_again(self, statement: Statement) -> None:
        made: dict[str, Any] = {}
        exec(self._compile(statement), self.namespace, made)
        for name, function in made.items():
            earlier = [each for each in self.register.functions if each.function is statement]
            if not earlier or self.namespace.get(name) is self.register.functions[earlier[0]]:
                self.namespace[name] = function
            self.register.functions |= dict.fromkeys(earlier, function)

    def bind(self, name: str, value: Any, content: str) -> None:
        self.namespace[name] = value
        self._bound[name] = (id(value), content)

    def bound(self) -> Mapping[str, str]:
        """A variable that the user has since pointed elsewhere is theirs."""
        held = (
            (name, identity, content)
            for name, (identity, content) in self._bound.items()
            if name in self.namespace
        )
        return {name: content for name, identity, content in held if id(self.namespace[name]) == identity}

    def listener(self, quiet: Iterable[str] | None = None) -> Listener:
        """With `quiet`, the run belongs to the cell of those nodes, which reports it in its own way."""
        progress: Listener
        if self.in_kernel:
            progress = display.KernelProgress(
                self._summarise if quiet is None else lambda *_: None, quiet or ()
            )
        else:
            progress = TerminalProgress() if quiet is None else super().listener()

        def listen(event: Event) -> None:
            if isinstance(event, RunFinished):
                for name in self.bound().keys() & event.result.values.keys():
                    self.bind(name, *event.result.values[name])
                self.summarised = (id(event.result), self.shell.execution_count)
            progress(event)

        return listen

    def _summarise(self, progress: Progress, result: RunResult) -> None:
        display.show_table(progress.summary(result))

    def unsaved(self) -> Sequence[str]:
        if (path := self.path) is None:
            return ()
        saved = {cell.source.strip() for cell in read_document(path, path.name).cells}
        cells = [cell for cell in self.register.cells if cell.is_node_cell or cell.config]
        if all(cell.source.strip() in saved for cell in cells if cell.id):
            return ()
        return [
            f"{path.name} differs from the cells that were run, and its saved file was used. Save it and convert again."
        ]

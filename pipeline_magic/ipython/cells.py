"""Running node cells. A cell executes as IPython always does; a call added to its syntax tree registers it."""

from __future__ import annotations

import ast
import sys
from contextlib import suppress
from typing import Any

from IPython.display import display as show

from pipeline_magic.errors import DefinitionError
from pipeline_magic.graph.names import listed
from pipeline_magic.ipython import display
from pipeline_magic.ipython.session import Session
from pipeline_magic.notebook.cells import Cell
from pipeline_magic.notebook.declarations import declarations
from pipeline_magic.notebook.document import is_tagged
from pipeline_magic.notebook.magics import WRAPPERS
from pipeline_magic.notebook.surprises import unseen_changes
from pipeline_magic.notebook.wiring import Spec, body_of
from pipeline_magic.project.request import Request
from pipeline_magic.views.reports import wiring_line

#: The attribute of the shell that holds its `CellRunner`.
ATTRIBUTE = "_pipeline_magic"
_CELL_MAGIC = "get_ipython().run_cell_magic('node', "


class CellRunner:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._shell = session.shell
        #: The cells being executed. There are several when one runs another, as `%run` does.
        self._stack: list[tuple[Any, Cell]] = []
        self._unvisited: Cell | None = None
        self._fault: DefinitionError | None = None
        for number, source in enumerate(self._shell.history_manager.input_hist_raw):
            # Cells from before the extension was loaded declared nothing, but their imports and helpers stand.
            session.locator.note(source)
            session.register.begin(Cell(source, f"cell [{number}]"))
        self._read_request()

    @property
    def current(self) -> Cell | None:
        return self._stack[-1][1] if self._stack else None

    def _read_request(self) -> dict[str, Any]:
        if not self.session.in_kernel:
            return {}
        metadata = self._shell.kernel.get_parent().get("metadata") or {}
        self.session.register.forget(metadata.get("deletedCells") or ())
        if "cellId" in metadata:
            stated = self.session.namespace.get("__vsc_ipynb_file__") or self.session.namespace.get(
                "__session__"
            )
            self.session.locator.stated = stated
        return dict(metadata)

    def before(self, info: Any) -> None:
        session, source = self.session, info.raw_cell
        nested = bool(self._stack)
        metadata = {} if nested else self._read_request()
        identity = str(metadata.get("cellId") or "")
        tagged, self._fault = is_tagged(metadata), None
        if session.in_kernel and not nested:
            session.locator.note(source)
            if "tags" not in metadata and (not identity or identity.startswith("vscode")):
                try:
                    tagged = session.locator.is_tagged(source)
                except DefinitionError as error:
                    self._fault = error
        number = self._shell.execution_count - (info.store_history and _counts_early(self._shell))
        cell = Cell(source, f"cell [{number}]", tagged, identity)
        session.register.begin(cell)
        if cell.is_node_cell or cell.config:
            session.locator.note(source, declares=True)
        self._stack.append((info, cell))
        self._unvisited = cell if cell.is_node_cell or self._fault else None

    def after(self, result: Any) -> None:
        self._unvisited = None
        if self._stack and (result is None or result.info.raw_cell == self._stack[-1][0].raw_cell):
            self._stack.pop()

    def as_python(self, lines: list[str]) -> list[str]:
        """Undo IPython's turning a `%%node` cell into a call, so that it runs with its own lines."""
        if not (lines and lines[0].startswith(_CELL_MAGIC)):
            return lines
        _, header, body = ast.literal_eval(
            "".join(lines).removeprefix("get_ipython().run_cell_magic").strip()
        )
        if WRAPPERS.match(body):
            body = "\n" + body.partition("\n")[2]
        text: str = self._shell.input_transformer_manager.transform_cell(f"#| node: {header}\n{body}")
        return text.splitlines(keepends=True)

    def visit(self, tree: ast.Module) -> ast.Module:
        """IPython calls this with the syntax tree that it is about to run."""
        cell, self._unvisited = self._unvisited, None
        if cell is None:
            return tree
        finish = ast.parse(f"get_ipython().{ATTRIBUTE}.finish()").body[0]
        for node in ast.walk(finish):
            node.end_col_offset = node.col_offset = 0  # type: ignore[attr-defined]
        try:
            declared = [] if self._fault else declarations(cell)
        except DefinitionError as error:
            declared, self._fault = [], error
        if self._fault:
            tree.body = [finish]
        elif declared and declared[0].function is None:
            body = body_of(cell, declared[0])
            view = [ast.parse("\n".join(cell.lines)).body[-1]] if body.view else []
            tree.body = [*(statement.node for statement in body.imports), finish, *view]
        elif tree.body and isinstance(tree.body[-1], ast.Expr) and _tries_out(cell, declared):
            tree.body.insert(-1, finish)
        else:
            tree.body.append(finish)
        return tree

    def finish(self) -> None:
        __tracebackhide__ = True
        if fault := self._fault:
            self._fault = None
            raise fault
        assert self.current
        session = self.session
        datasets = session.datasets()
        specs, notes = session.register.add(self.current, datasets, session.namespace)
        wiring, config = session.register.resolved(datasets).wiring, session.context.config

        def provided(name: str) -> bool:
            is_set = name.startswith("params:") and config.sets(name.removeprefix("params:"))
            return is_set or name == "parameters" or name in datasets or name in wiring.outputs

        lines = [wiring_line(node, provided) for spec in specs for node in spec.nodes(print, "")]
        display.show_lines([*(lines or [_no_node(self.current)]), *notes])
        for spec in specs:
            for sentence in unseen_changes(wiring, spec):
                print(sentence, file=sys.stderr)
            if spec.body or spec.declaration.header.run:
                if error := self._run(spec):
                    raise error

    def _run(self, spec: Spec) -> BaseException | None:
        session = self.session
        names = [instance.name for instance in spec.instances]
        outputs = [name for instance in spec.instances for name in listed(instance.outputs)]
        try:
            result = session.context.attempt(Request(nodes=names), session.listener(quiet=names), outputs)
        except DefinitionError as error:
            if spec.body:
                with suppress(DefinitionError):
                    session.check_compiles(spec)
                    return error
                session.register.forget([spec.cell.id or spec.cell.source])
            return error
        if result.error:
            return result.error
        for name in names:
            if result[name].state == "reused":
                display.replay(result[name].shown)
        display.show_lines(
            display.outcome(node) for node in result if node.state == "ran" or node.name in names
        )
        if spec.body is None:
            for name in outputs:
                display.show_lines([f"{name}:"])
                show(result.values[name][0])
            return None
        scopes = spec.declaration.header.namespaces
        for name in spec.declaration.outputs:
            if not scopes:
                session.bind(name, *result.values[name])
            else:
                session.namespace[name] = {scope: result.values[f"{scope}.{name}"][0] for scope in scopes}
        return None


def _counts_early(shell: Any) -> bool:
    """IPython 9 moves its counter on before a cell runs, and IPython 8 after."""
    return bool(shell.execution_count > len(shell.history_manager.input_hist_raw))


def _tries_out(cell: Cell, declared: list[Any]) -> bool:
    """A last expression beside a function is shown, and the node is registered even if it fails."""
    return bool(declared) and not WRAPPERS.match(cell.source.lstrip())


def _no_node(cell: Cell) -> str:
    if any(isinstance(statement.node, ast.FunctionDef) for statement in cell.statements):
        return "No node here: these functions are helpers, since they start with `_` or a node cell refers to them."
    return "setup: this cell is exported, and counts as part of each node's code."

"""Running node cells. A cell executes as IPython always does; a call added to its tree registers it."""

import ast
import re
import sys
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pipeline_magic.errors import DefinitionError
from pipeline_magic.ipython import nodes
from pipeline_magic.ipython.session import Session
from pipeline_magic.notebook.cells import Cell
from pipeline_magic.notebook.declarations import declarations
from pipeline_magic.notebook.document import is_tagged
from pipeline_magic.notebook.magics import WRAPPERS
from pipeline_magic.notebook.wiring import body_of
from pipeline_magic.notebook.wrapping import Body

#: The attribute of the shell that holds its `CellRunner`.
ATTRIBUTE = "_pipeline_magic"
_CELL_MAGIC = "get_ipython().run_cell_magic('node', "
_BELOW_COMMENTS = re.compile(r"\s*+(?:#.*+\s++)++%%node\b")


@dataclass
class _Execution:
    cell: Cell
    source: str
    count: int
    #: Why none of the cell may run.
    fault: DefinitionError | None = None
    visited: bool = False

    @property
    def is_captured(self) -> bool:
        return self.cell.is_node_cell and self.source.lstrip().startswith("%%capture")


class CellRunner:
    def __init__(self, session: Session) -> None:
        self.session = session
        self._shell = session.shell
        #: There are several when one cell runs another, as `%%capture` does.
        self._stack: list[_Execution] = []
        self._read_history()

    def _read_history(self) -> None:
        """Cells run before loading, and the loading cell: their imports, helpers and setup stand."""
        session, metadata = self.session, self._read_request()
        sources = self._shell.history_manager.input_hist_raw
        for number, source in enumerate(sources):
            cell = Cell(source, f"cell [{number}]")
            session.locator.note(source)
            with suppress(DefinitionError):
                if number == len(sources) - 1 and _sends_tags(metadata):
                    cell.tagged, cell.id = is_tagged(metadata), str(metadata.get("cellId") or "")
                else:
                    cell.tagged = session.in_kernel and session.locator.is_tagged(source)
                nodes.note_earlier(session, cell)

    @property
    def current(self) -> Cell | None:
        return self._stack[-1].cell if self._stack else None

    def resume(self) -> None:
        """The cell that unloaded the extension ended unseen."""
        self._stack = [each for each in self._stack if each.count == self._shell.execution_count]

    def _read_request(self) -> dict[str, Any]:
        session = self.session
        if not session.in_kernel:
            return {}
        metadata: dict[str, Any] = self._shell.kernel.get_parent().get("metadata") or {}
        session.register.forget(metadata.get("deletedCells") or ())
        if "cellId" in metadata:
            stated = session.namespace.get("__vsc_ipynb_file__") or session.namespace.get("__session__")
            session.locator.told(stated, str(metadata["cellId"]))
        return metadata

    def before(self, info: Any) -> None:
        session, outer = self.session, self._stack[-1] if self._stack else None
        if outer and outer.is_captured:
            # `%%capture` runs its body as a cell of its own, which does the work of the whole.
            self._stack.append(_Execution(outer.cell, info.raw_cell, outer.count))
            return
        self._stack.append(self._execution(info))
        cell = self._stack[-1].cell
        session.register.begin(cell)
        if cell.is_node_cell or cell.config:
            session.locator.note_declaring(cell.source)
        else:
            nodes.note_ordinary(session, cell)

    def _execution(self, info: Any) -> _Execution:
        session, source, count = self.session, info.raw_cell, self._shell.execution_count
        metadata = {} if self._stack else self._read_request()
        place = f"cell [{count - info.store_history}]"  # the counter has moved on already
        tagged, fault = is_tagged(metadata), None
        if session.in_kernel and not self._stack:
            session.locator.note(source)
            try:
                tagged = tagged if _sends_tags(metadata) else session.locator.is_tagged(source)
            except DefinitionError as error:
                fault = error
        if _BELOW_COMMENTS.match(source):
            fault = DefinitionError(f"{place}: `%%node` only works on a cell's first line. Move it there.")
        cell = Cell(source, place, tagged, str(metadata.get("cellId") or ""))
        return _Execution(cell, source, count, fault)

    def after(self, result: Any) -> None:
        if self._stack and (result is None or result.info.raw_cell == self._stack[-1].source):
            self._stack.pop()
        error = getattr(result, "error_in_exec", None)
        if type(error) is NameError and (hint := nodes.whereabouts(self.session, error.name or "")):
            print(hint, file=sys.stderr)

    def as_python(self, lines: list[str]) -> list[str]:
        """Undo IPython's turning a `%%node` cell into a call, so that it runs with its own lines."""
        if not (lines and lines[0].startswith(_CELL_MAGIC)):
            return lines
        arguments = "".join(lines).removeprefix("get_ipython().run_cell_magic").strip()
        _, header, body = ast.literal_eval(arguments)
        if WRAPPERS.match(body):
            body = "\n" + body.partition("\n")[2]
        text: str = self._shell.input_transformer_manager.transform_cell(f"#| node: {header}\n{body}")
        return text.splitlines(keepends=True)

    def visit(self, tree: ast.Module) -> ast.Module:
        """IPython calls this with the syntax tree that it is about to run."""
        if not self._stack or self._stack[-1].visited:
            return tree
        execution = self._stack[-1]
        execution.visited = True
        try:
            if execution.fault:
                raise execution.fault
            if execution.cell.is_node_cell and not execution.is_captured:
                tree.body = self._with_registration(execution.cell, tree.body)
        except DefinitionError as error:
            # IPython would unregister a transformer that raises.
            execution.fault, tree.body = error, [_registration()]
        return tree

    def _with_registration(self, cell: Cell, statements: list[ast.stmt]) -> list[ast.stmt]:
        declared = declarations(cell)
        if declared and declared[0].function is None:
            body = body_of(cell, declared[0], frozenset())
            # A cell that is only registered binds nothing, so its last line would show an old value.
            shows = body.view and not self.session.panel.registers_only
            view = [ast.parse("\n".join(cell.lines)).body[-1]] if shows else []
            return [*self._preamble(body), _registration(), *view]
        if statements and isinstance(statements[-1], ast.Expr) and not WRAPPERS.match(cell.source.lstrip()):
            # The last expression is still shown, and a node is registered even if trying it out fails.
            return [*statements[:-1], _registration(), statements[-1]]
        return [*statements, _registration()]

    def _preamble(self, body: Body) -> list[ast.stmt]:
        """What of a statement cell runs even on reuse: imports, and magics such as `%matplotlib`."""
        found = [statement.node for statement in body.imports]
        pairs = zip(body.cell.source.splitlines(), body.cell.lines, strict=False)
        for offset, (typed, python) in enumerate(pairs):
            if not python and re.match(r"[%!]\w", typed):
                found += ast.increment_lineno(ast.parse(self._shell.transform_cell(typed)), offset).body
        return sorted(found, key=lambda statement: statement.lineno)

    def finish(self) -> None:
        __tracebackhide__ = True
        execution = self._stack[-1]
        if error := execution.fault or nodes.register_and_run(self.session, execution.cell):
            raise error


def _registration() -> ast.stmt:
    call = ast.parse(f"get_ipython().{ATTRIBUTE}.finish()").body[0]
    for node in ast.walk(call):
        # The call is not in the cell's text, so a traceback must underline nothing.
        node.end_col_offset = node.col_offset = 0  # type: ignore[attr-defined]
    return call


def _sends_tags(metadata: dict[str, Any]) -> bool:
    """JupyterLab leaves `tags` out when there are none. VS Code sends ids, but never tags."""
    return "tags" in metadata or not str(metadata.get("cellId") or "vscode").startswith("vscode")

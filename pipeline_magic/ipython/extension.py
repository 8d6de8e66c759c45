"""`%load_ext pipeline_magic`."""

import sys
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import Any

from pipeline_magic.engine.events import RunResult, Status
from pipeline_magic.graph import Pipeline
from pipeline_magic.ipython.cells import ATTRIBUTE, CellRunner
from pipeline_magic.ipython.completion import matcher_for
from pipeline_magic.ipython.magics import Magics, commands
from pipeline_magic.ipython.session import Session
from pipeline_magic.ipython.task_variables import TaskVariables
from pipeline_magic.project import modules
from pipeline_magic.project.catalog_view import CatalogView
from pipeline_magic.views import reports
from pipeline_magic.views.table import Table

_UNDO = f"{ATTRIBUTE}_undo"


def load_ipython_extension(shell: Any) -> None:
    """Loading again keeps the nodes that are registered."""
    unload_ipython_extension(shell)
    runner = getattr(shell, ATTRIBUTE, None) or CellRunner(Session(shell))
    runner.resume()
    session = runner.session
    modules.activate(session.context.root, session.folders())
    undo = ExitStack()
    setattr(shell, ATTRIBUTE, runner)
    setattr(shell, _UNDO, undo)
    for event, callback in {"pre_run_cell": runner.before, "post_run_cell": runner.after}.items():
        shell.events.register(event, callback)
        undo.callback(shell.events.unregister, event, callback)
    for hooks, hook in [
        (shell.input_transformers_post, runner.as_python),
        (shell.ast_transformers, runner),
        (shell.Completer.custom_matchers, matcher_for(session, commands)),
    ]:
        hooks.append(hook)
        undo.callback(hooks.remove, hook)
    magics = Magics(runner)
    for name, kind in {"pipeline": "line", "node": "cell", "catalog": "cell", "params": "cell"}.items():
        shell.register_magic_function(getattr(magics, name), kind, name)
        undo.callback(shell.magics_manager.magics[kind].pop, name, None)
    shell._pipeline_magic_command = magics.command  # what the side panel's buttons call
    if session.in_kernel:
        session.panel.listen()
        undo.callback(session.panel.close)
    if session.in_kernel and (task := TaskVariables(session)).supply():
        shell.events.register("post_run_cell", task.after_cell)
        undo.callback(shell.events.unregister, "post_run_cell", task.after_cell)
    _register_displays(session)
    for name, value in {"context": session.context, "catalog": session.context.catalog}.items():
        if session.namespace.setdefault(name, value) is not value:
            other = "context.catalog" if name == "catalog" else "catalog.context"
            print(f"Your variable `{name}` was kept. The extension's is `{other}`.", file=sys.stderr)


def unload_ipython_extension(shell: Any) -> None:
    if undo := getattr(shell, _UNDO, None):
        undo.close()


def _register_displays(session: Session) -> None:
    def run_table(result: RunResult) -> Table:
        just_shown = session.summarised == (id(result), session.shell.execution_count)
        return Table([], [], footer=[repr(result)]) if just_shown else reports.run_table(result)

    tables: dict[type, Callable[[Any], Table]] = {
        RunResult: run_table,
        Status: reports.status_table,
        Pipeline: reports.pipeline_table,
        CatalogView: reports.catalog_table,
    }
    formatters = session.shell.display_formatter.formatters
    for kind, table in tables.items():
        formatters["text/html"].for_type(kind, lambda value, table=table: table(value).html())
        formatters["text/plain"].for_type(kind, partial(_as_text, table))


def _as_text(table: Callable[[Any], Table], value: Any, printer: Any, cycle: bool) -> None:
    """Inside a dict or a list there is room for one line only."""
    printer.text(repr(value).splitlines()[0] if len(printer.stack) > 1 else table(value).text())

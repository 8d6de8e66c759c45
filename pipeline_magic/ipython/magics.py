"""`%pipeline`, `%%node`, `%%catalog` and `%%params`. A magic parses, delegates and displays."""

import shlex
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

import click
from IPython.core.error import UsageError
from IPython.core.magic import no_var_expand
from IPython.display import display as publish

from pipeline_magic.cli import tree
from pipeline_magic.cli.host import Host
from pipeline_magic.engine.events import Listener, RunResult
from pipeline_magic.errors import DefinitionError, quoted
from pipeline_magic.graph import Pipeline
from pipeline_magic.ipython import display
from pipeline_magic.ipython.cells import CellRunner
from pipeline_magic.ipython.session import Session
from pipeline_magic.notebook.cells import Cell
from pipeline_magic.notebook.header import uncommented
from pipeline_magic.project.context import Context
from pipeline_magic.views.table import Table
lazy from pipeline_magic.ipython.editing import cell_for
lazy from pipeline_magic.ipython.widgets import Controls
lazy from pipeline_magic.project.overview import Overview
lazy from pipeline_magic.views.pictures import inline


class ShellHost(Host):
    def __init__(self, session: Session) -> None:
        self.session = session
        self.shows_pictures = session.in_kernel
        self.error: BaseException | None = None

    def context(self, notebooks: Sequence[Path] = ()) -> Context:
        return self.session.context

    def listener(self, tabulate: Callable[[RunResult], Table]) -> Listener:
        return self.session.listener(tabulate=tabulate)

    def show(self, table: Table) -> None:
        display.show_table(table)

    def show_picture(self, overview: Overview) -> None:

        publish(inline.bundle(overview), raw=True)

    def fail(self, error: BaseException) -> None:
        """The magic raises it, so that no frame of click's stands in the traceback."""
        self.error = error

    @contextmanager
    def reserved_stdout(self) -> Iterator[Callable[[str], object]]:
        real = sys.stdout
        with redirect_stdout(sys.stderr):
            yield real.write


@click.command()
@click.argument("node")
@click.pass_obj
def edit(host: ShellHost, /, node: str) -> None:
    """Make a cell of a module's node, with its imports, helpers and inputs."""
    context = host.context()
    pipelines = context.pipelines.values()
    holder = next(
        (each for each in pipelines if any(n.name == node for n in each.nodes)), Pipeline(pipelines)
    )
    host.session.shell.set_next_input(cell_for(holder.only_nodes(node).nodes[0], context.root, Path.cwd()))
    display.show_lines(
        [f"The next cell holds `{node}`. Running it overrides the module's node in this kernel."]
    )


@click.command()
@click.pass_obj
def panel(host: ShellHost, /) -> None:
    """Show the graph with a slice chooser, a Run button and progress, as a widget."""
    if not host.shows_pictures:
        raise DefinitionError("A terminal cannot show the panel. Use `%pipeline plot` and `%pipeline run`.")

    publish(Controls(host.session).view)


commands = click.Group(
    "%pipeline",
    {**tree.commands, "edit": edit, "panel": panel},
    help=tree.help,
    context_settings=tree.context_settings,
)


class Magics:
    def __init__(self, runner: CellRunner) -> None:
        self._runner = runner
        self._session = runner.session

    def pipeline(self, line: str) -> None:
        """Run, inspect and export the pipeline. It takes the commands of `pipeline-magic`.

        %pipeline run                      run what is out of date
        %pipeline run --to-nodes train     a slice; also --nodes, --from-nodes, --tags, --to-outputs, --only
        %pipeline run --params vat=0.25    with other parameters; --force reruns the slice
        %pipeline status --diff            what is out of date, and why
        %pipeline plot                     the graph and its states; -o FILE saves it
        %pipeline panel                    the graph with run controls, as a widget
        %pipeline convert --all            export the saved notebooks as modules
        %pipeline edit NODE                a module's node, as a cell to debug
        %pipeline cache info               also prune, clear, and accept NODE

        `%pipeline --help` lists every command, and `%pipeline COMMAND --help` its flags.
        """
        __tracebackhide__ = True
        try:
            words = shlex.split(uncommented(line).replace("\\", "\\\\" if sys.platform == "win32" else "\\"))
        except ValueError as error:
            raise UsageError(f"{error} in `{line}`.") from None
        self.command(words)

    def command(self, words: list[str]) -> None:
        __tracebackhide__ = True
        host = ShellHost(self._session)
        try:
            commands.main(words or ["--help"], "%pipeline", standalone_mode=False, obj=host)
        except click.Abort:
            raise KeyboardInterrupt from None
        except click.ClickException as error:
            raise UsageError(f"{error.format_message()} See `%pipeline --help`.") from None
        if host.error:
            raise host.error

    @no_var_expand  # type: ignore[untyped-decorator]
    def node(self, line: str, cell: str) -> None:
        """Make this cell a step of the pipeline.

        %%node [INPUT, ...] [-> OUTPUT, ...] [flags]

        A cell with a function registers it, and `%pipeline run` runs it:

            %%node orders, params:vat -> priced
            def add_price(orders, vat):
                return orders.assign(price=orders.cost * (1 + vat))

        A cell of statements runs at once, or is reused if nothing that it depends on has changed.
        The datasets that it reads are its inputs:

            %%node -> totals
            totals = priced.groupby("region").price.sum()

        An INPUT is a dataset, `params:a.b`, `parameters`, or `argument=dataset`.
        A cell with neither a function nor outputs is setup, such as a seed or a plot style.

        --name N          the node's name, instead of its function's or first output's
        --tags A,B        for `%pipeline run --tags`
        --pipeline P      its pipeline, instead of the notebook's
        --namespace A,B   one instance in each namespace
        --reads GLOB      files that it reads in a way that cannot be seen
        --always          never reuse it
        --run             also run a function now, and show its outputs

        The cell tag `node` and the comment `#| node: HEADER` do the same, and stay plain Python.
        """
        # Only direct calls get here: a typed cell runs as Python.
        self._session.shell.run_cell(f"%%node {line}\n{cell}").raise_error()

    @no_var_expand  # type: ignore[untyped-decorator]
    def catalog(self, line: str, cell: str) -> None:
        """Define datasets, in the YAML of conf/base/catalog.yml. Paths start at the project's root.

        %%catalog
        orders: {type: pandas.CSVDataset, filepath: data/orders.csv}
        """
        self._configure("catalog", line, cell)

    @no_var_expand  # type: ignore[untyped-decorator]
    def params(self, line: str, cell: str) -> None:
        """Define parameters, in the YAML of conf/base/parameters.yml. Nodes read them as `params:vat`.

        %%params
        vat: 0.2
        """
        self._configure("params", line, cell)

    def _configure(self, magic: str, line: str, body: str) -> None:
        if uncommented(line):
            raise UsageError(f"%%{magic} takes no arguments. Put the YAML on the lines below it.")
        current, session = self._runner.current, self._session
        cell = current if current and current.config else Cell(f"%%{magic}\n{body}", f"a %%{magic} cell")
        keys = session.register.configure(cell)
        try:
            config = session.context.config
            config.sets("")
            known = config.dataset_names
        except DefinitionError:
            session.register.forget([cell.id or cell.source])
            raise
        display.show_lines([f"{magic}: {quoted(keys) or 'nothing'}"])
        for name in known.intersection(keys) if magic == "catalog" and "${" not in body else ():
            for fault in config.catalog.faults(name):
                print(fault, file=sys.stderr)

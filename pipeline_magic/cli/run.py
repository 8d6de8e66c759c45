"""`run` and `status`."""

import copy
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import click

from pipeline_magic.cli.host import Host
from pipeline_magic.errors import DefinitionError
lazy from pipeline_magic.project.request import Request
lazy from pipeline_magic.views.reports import build_table, run_table, status_table

_SLICES = {
    ("--pipeline", "--pipelines", "-p"): "These pipelines, instead of the default one.",
    ("--nodes", "--node", "-n"): "These nodes.",
    ("--tags", "--tag", "-t"): "Nodes with any of these tags.",
    ("--from-nodes",): "These nodes and all that follows them.",
    ("--to-nodes",): "These nodes and all that they need.",
    ("--from-inputs",): "All that follows these datasets.",
    ("--to-outputs",): "All that these datasets need.",
    ("--namespaces", "--namespace"): "Nodes in these namespaces.",
}
notebooks_argument = click.argument(
    "notebooks", nargs=-1, type=click.Path(path_type=Path), metavar="[NOTEBOOK]..."
)
params_option = click.option("--params", multiple=True, metavar="a.b=1", help="Set parameters for this call.")
env_option = click.option(
    "--env", "-e", metavar="NAME", help="Lay conf/NAME over conf/base, instead of conf/local."
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Write one JSON document to standard output."
)


def _together[F: Callable[..., Any]](*options: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


slice_options = _together(
    notebooks_argument,
    *(click.option(*flags, multiple=True, metavar="A,B", help=text) for flags, text in _SLICES.items()),
)
_shared_options = _together(
    slice_options,
    click.option("--only", is_flag=True, help="Exactly the slice, on its inputs as they are stored."),
    params_option,
    env_option,
    click.option("--load-versions", multiple=True, metavar="NAME:VERSION", help="Read these versions."),
    json_option,
)


@contextmanager
def json_output(host: Host, wanted: bool) -> Iterator[Callable[[Any], None] | None]:
    if not wanted:
        yield None
        return
    with host.reserved_stdout() as write_text:

        def write(document: Any) -> None:
            write_text(json.dumps(document) + "\n")

        try:
            yield write
        except DefinitionError as error:
            write({"nodes": [], "errors": list(error.problems)})
            raise


@click.command()
@_shared_options
@click.option("--force", "-f", is_flag=True, help="Run the slice even if it is up to date.")
@click.option("--keep-going", "-k", is_flag=True, help="After a failure, run what does not depend on it.")
@click.option("--partially", multiple=True, metavar="TASK", help="The same as --to-nodes.")
@click.option(
    "--runner", "-r", metavar="NAME", help="ThreadRunner, ParallelRunner, DaskRunner, or module.Class."
)
@click.option("--parallel", is_flag=True, help="Run nodes in worker processes.")
@click.option("--workers", type=click.IntRange(1), metavar="N", help="How many nodes run at once.")
@click.option("--address", metavar="URL", help="The Dask scheduler to join.")
@click.pass_obj
def run(host: Host, /, as_json: bool, partially: tuple[str, ...], **flags: Any) -> None:
    """Bring the project up to date, or a notebook's nodes without exporting them.

    Slices repeat or take commas, and different flags intersect. What a slice needs upstream is brought
    up to date first.
    """
    flags["to_nodes"] += partially
    with json_output(host, as_json) as write:
        context = host.context(flags["notebooks"])
        tabulate = build_table if click.get_current_context().command is build else run_table
        result = context.attempt(Request.of(**flags), host.listener(tabulate))
        if write:
            write(result.as_json())
    if result.error:
        host.fail(result.error)


build = copy.copy(run)
build.name, build.short_help = "build", "The same as run, with Ploomber's closing table."


@click.command()
@_shared_options
@click.option("--diff", is_flag=True, help="Show the code changes behind the reasons.")
@click.pass_obj
def status(host: Host, /, as_json: bool, **flags: Any) -> None:
    """Show what is out of date and why, without running a node."""
    with json_output(host, as_json) as write:
        found = host.context(flags["notebooks"]).status(**flags)
        if write:
            write(found.as_json())
        else:
            host.show(status_table(found))

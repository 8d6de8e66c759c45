"""`plot`."""

from pathlib import Path
from typing import Any

import click

from pipeline_magic.cli.host import Host
from pipeline_magic.cli.run import env_option, params_option, slice_options
from pipeline_magic.errors import DefinitionError
lazy from pipeline_magic.project.overview import Overview
lazy from pipeline_magic.views.pictures import files, mermaid
lazy from pipeline_magic.views.pictures.diagram import Diagram


@click.command()
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, allow_dash=True, readable=False),
    help="A .png, .svg, .html, or Mermaid's .mmd, .mermaid or .md; - writes Mermaid to standard output.",
)
@slice_options
@params_option
@env_option
@click.pass_obj
def plot(host: Host, /, output: str | None, **flags: Any) -> None:
    """Draw the graph with each node's state, without running a node.

    Without -o it writes pipeline.png, or shows the picture in a notebook.
    """
    if output == "-":
        with host.reserved_stdout() as write:
            write(mermaid.flowchart(Diagram(_overview(host, flags))))
    elif output is None and host.shows_pictures:
        host.show_picture(_overview(host, flags))
    else:
        target = Path("pipeline.png" if output is None else output).expanduser()
        files.check(target)
        diagram = Diagram(_overview(host, flags))
        title = ", ".join(path.stem for path in flags["notebooks"]) or host.context().root.name
        advice = files.write(diagram, target, title)
        click.echo(f"Wrote {target} ({diagram.caption}).")
        for sentence in advice:
            click.echo(f"Note: {sentence}", err=True)


def _overview(host: Host, flags: dict[str, Any]) -> Overview:
    found = host.context(flags["notebooks"]).overview(**flags)
    if not found.nodes:
        nothing = (
            "There is no node to draw. Start a notebook cell with %%node and run it. From a terminal, "
            "name the notebook (`pipeline-magic plot NOTEBOOK`), or export it with `convert --all`."
        )
        raise DefinitionError(*found.problems or [nothing])
    for problem in found.problems:
        click.echo(f"Problem: {problem}", err=True)
    return found

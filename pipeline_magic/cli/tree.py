"""`pipeline-magic`."""

import atexit
import copy
import gc
import io
import sys

import click

from pipeline_magic.cli import cache, catalog, convert, modular, plot, projects, run
from pipeline_magic.cli.host import Host
from pipeline_magic.errors import DefinitionError, PipelineMagicError
from pipeline_magic.version import __version__


@click.group(
    "pipeline-magic", context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, "-V", "--version")
def tree() -> None:
    """Run notebook cells as a data pipeline, rerunning only what an edit affects."""


viz = copy.copy(plot.plot)
viz.name, viz.short_help = "viz", "The same as plot."

for command in (
    run.run,
    run.build,
    run.status,
    plot.plot,
    viz,
    convert.convert,
    convert.jupyter,
    projects.new,
    projects.install,
    projects.info,
    modular.pipeline,
    catalog.catalog,
    cache.cache,
):
    tree.add_command(command)


def main() -> None:
    """Exits with 1 when a node or a check fails, and with 2 for a wrong call or definition."""
    # Python would search all that pandas and its kin hold for garbage, several times, on its way out.
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace", line_buffering=True)
    try:
        tree.main(prog_name="pipeline-magic", obj=Host())
    except PipelineMagicError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, DefinitionError) else 1)

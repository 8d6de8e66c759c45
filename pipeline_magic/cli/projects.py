"""`new`, `install` and `info`."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from pipeline_magic.cli.host import Host
from pipeline_magic.cli.run import json_option, json_output
from pipeline_magic.errors import DefinitionError
lazy from pipeline_magic.project import environment
lazy from pipeline_magic.project.skeleton import new_project


@contextmanager
def asking(remedy: str) -> Iterator[None]:
    """Around a question. A script has nobody to answer it, nor has a notebook that is run from one."""
    try:
        yield
    except click.Abort, NotImplementedError:
        raise DefinitionError(f"There was no answer, so nothing was changed. {remedy}") from None


@click.command()
@click.argument("folder", required=False, metavar="[NAME]")
@click.option("--name", "-n", metavar="NAME", help="The same as the argument.")
@click.option("--example", "-e", metavar="EXAMPLE", help="Start from spaceflights, plain_analysis or tasks.")
def new(folder: str | None, name: str | None, example: str | None) -> None:
    """Make a project in the folder NAME, which is new or empty."""
    if folder and name:
        raise click.UsageError("Give the name once.")
    with asking("Name the project: `pipeline-magic new NAME`."):
        name = folder or name or click.prompt("The project's name").strip()
    click.echo(f"Made {new_project(Path(name), example)}. Next:\n    cd {shlex.quote(name)}")
    for step in ("install", "run") if example else ("pipeline create NAME  # or add a notebook",):
        click.echo(f"    pipeline-magic {step}")


@click.command()
@click.pass_obj
def install(host: Host, /) -> None:
    """Install the project's requirements into this Python environment."""
    environment.install(host.context().layout, click.echo)


@click.command()
@json_option
@click.pass_obj
def info(host: Host, /, as_json: bool) -> None:
    """Show versions, and where the project's parts are."""
    facts = environment.versions()
    with json_output(host, as_json) as write:
        try:
            facts |= environment.paths(host.context().layout)
        except DefinitionError as error:
            facts["problem"] = str(error)
        if write:
            write(facts)
            return
    for name, fact in facts.items():
        click.echo(f"{name:<15} {fact}")

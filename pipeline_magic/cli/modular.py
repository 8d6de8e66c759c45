"""`pipeline`: modular pipelines."""

from collections.abc import Iterable
from pathlib import Path

import click

from pipeline_magic.cli.host import Host
from pipeline_magic.cli.projects import asking
from pipeline_magic.cli.run import json_option, json_output
from pipeline_magic.errors import DefinitionError, quoted, suggest
lazy from pipeline_magic.project import modular
lazy from pipeline_magic.project.package import package as build_wheel
lazy from pipeline_magic.project.pull import pull as unpack_wheel
lazy from pipeline_magic.views.table import Table


@click.group()
def pipeline() -> None:
    """Create, inspect and share modular pipelines."""


def _show_notes(notes: Iterable[str]) -> None:
    for note in notes:
        click.echo(f"Note: {note}")


@pipeline.command()
@click.argument("name")
@click.option("--skip-config", is_flag=True, help="Write no parameters file.")
@click.pass_obj
def create(host: Host, /, name: str, skip_config: bool) -> None:
    """Start a pipeline: its code, parameters and tests."""
    layout = host.context().layout
    for path in modular.create(layout, name, skip_config):
        click.echo(f"{'written':<11} {layout.label(path)}")
    _show_notes(modular.registry_lines(layout, name))


@pipeline.command()
@click.argument("name")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@click.pass_obj
def delete(host: Host, /, name: str, yes: bool) -> None:
    """Move a pipeline's code, parameters and tests to .pipeline-magic/replaced/."""
    layout = host.context().layout
    parts = modular.existing(layout, name)
    for path in parts.everything:
        click.echo(layout.label(path))
    with asking("Pass --yes to delete without being asked."):
        if not (yes or click.confirm(f"Delete the pipeline `{name}`?")):
            click.echo("Nothing was changed.")
            return
    kept, notes = modular.delete(parts)
    click.echo(f"Moved to {layout.label(kept)}, where they stay until `cache clear`.")
    _show_notes(notes)


@pipeline.command("list")
@json_option
@click.pass_obj
def list_(host: Host, /, as_json: bool) -> None:
    """Show the pipelines that `run --pipeline` takes."""
    with json_output(host, as_json) as write:
        found = {name: each.nodes for name, each in sorted(host.context().pipelines.items())}
        if write:
            write({"pipelines": {name: [node.name for node in nodes] for name, nodes in found.items()}})
        else:
            rows = [(name, str(len(nodes))) for name, nodes in found.items()]
            host.show(Table(["pipeline", "nodes"], rows, numeric=["nodes"]))


@pipeline.command()
@click.argument("name", default="__default__")
@json_option
@click.pass_obj
def describe(host: Host, /, name: str, as_json: bool) -> None:
    """Show a pipeline's nodes in order, with their inputs, outputs and tags."""
    with json_output(host, as_json) as write:
        known = host.context().pipelines
        if name not in known:
            hint = suggest(name, known) or f" There are: {quoted(known)}."
            raise DefinitionError(f"There is no pipeline `{name}`.{hint}")
        columns = ["name", "inputs", "outputs", "tags"]
        nodes = [(node.name, node.inputs, node.outputs, sorted(node.tags)) for node in known[name].nodes]
        if write:
            write({"nodes": [dict(zip(columns, node, strict=True)) for node in nodes]})
        else:
            rows = [[node[0], *map(", ".join, node[1:])] for node in nodes]
            host.show(Table(columns, rows, footer=[] if rows else [f"`{name}` has no node yet."]))


@pipeline.command()
@click.argument("name")
@click.option("--destination", "-d", type=click.Path(path_type=Path), help="A folder, instead of dist/.")
@click.option("--alias", metavar="NAME", help="The wheel's name, instead of the pipeline's.")
@click.option("--version", "-v", default="0.1", show_default=True, help="The wheel's version.")
@click.pass_obj
def package(host: Host, /, name: str, destination: Path | None, alias: str | None, version: str) -> None:
    """Build a wheel of a pipeline's code, parameters and tests."""
    wheel, notes = build_wheel(host.context().layout, name, destination, alias, version)
    click.echo(f"{'written':<11} {wheel}")
    _show_notes(notes)


@pipeline.command()
@click.argument("wheel", type=click.Path(path_type=Path))
@click.option("--alias", metavar="NAME", help="The pipeline's name here, instead of the wheel's.")
@click.option("--overwrite", is_flag=True, help="Replace files that differ, keeping a copy.")
@click.pass_obj
def pull(host: Host, /, wheel: Path, alias: str | None, overwrite: bool) -> None:
    """Unpack a pipeline's wheel into this project."""
    layout = host.context().layout
    result = unpack_wheel(layout, wheel.expanduser(), alias, overwrite)
    for path, state in result.files.items():
        click.echo(f"{state:<11} {path}")
    _show_notes([*result.notes, *modular.registry_lines(layout, result.name)])

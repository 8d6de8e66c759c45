"""`cache`: the stored results."""

import dataclasses
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import click

from pipeline_magic.cli.host import Host
from pipeline_magic.cli.run import env_option, json_option, json_output, notebooks_argument
lazy from pipeline_magic.project.layout import parse_size
lazy from pipeline_magic.store import Store, upkeep
lazy from pipeline_magic.views.reports import size


@click.group()
def cache() -> None:
    """Look after the stored results in .pipeline-magic/."""


@contextmanager
def _store(host: Host) -> Iterator[Store]:

    layout = host.context().layout
    with closing(Store(layout.root, layout.size_cap)) as store:
        yield store


@cache.command()
@json_option
@click.pass_obj
def info(host: Host, /, as_json: bool) -> None:
    """Show where the store is and how large."""
    with json_output(host, as_json) as write, _store(host) as store:
        usage = upkeep.usage(store)
        if write:
            write(dataclasses.asdict(usage))
            return
    click.echo(f"folder    {usage.folder}")
    click.echo(f"results   {usage.records}")
    click.echo(f"size      {size(usage.size)} of at most {size(usage.size_cap)}")
    click.echo(f"replaced  {usage.replaced_files} files, {size(usage.replaced_size)}")


@cache.command()
@click.option(
    "--max-size", metavar="SIZE", help="Then drop the least recently used down to this, such as 2GB."
)
@click.pass_obj
def prune(host: Host, /, max_size: str | None) -> None:
    """Drop all but each node's latest result."""
    with _store(host) as store:
        cap = parse_size(max_size, "--max-size") if max_size else store.size_cap
        before = upkeep.usage(store).size
        if before:
            upkeep.prune(store)
            upkeep.enforce_cap(store, cap)
        click.echo(f"Freed {size(max(0, before - upkeep.usage(store).size))}.")


@cache.command()
@click.pass_obj
def clear(host: Host, /) -> None:
    """Drop every stored result, and the files in replaced/. Catalog datasets stay."""
    with _store(host) as store:
        usage = upkeep.usage(store)
        upkeep.clear(store)
    click.echo(
        f"Removed {usage.records} results ({size(usage.size)}) and {usage.replaced_files} replaced files."
    )


@cache.command()
@click.argument("node")
@notebooks_argument
@click.option(
    "--pipeline", "-p", metavar="NAME", help="The node's pipeline, if it is not in the default one."
)
@env_option
@click.pass_obj
def accept(
    host: Host, /, node: str, notebooks: tuple[Path, ...], pipeline: str | None, env: str | None
) -> None:
    """Keep a node's result after an edit that you know is harmless, until the next edit."""
    changes = host.context(notebooks).accept(node, notebooks=notebooks, pipeline=pipeline, env=env)
    click.echo(
        f"Kept the result of `{node}`, although {'; '.join(changes)}."
        if changes
        else f"`{node}` is up to date."
    )

"""`catalog`: the datasets, and their versions."""

import dataclasses
from pathlib import Path

import click

from pipeline_magic.cli.host import Host
from pipeline_magic.cli.run import env_option, json_option, json_output, notebooks_argument
from pipeline_magic.errors import DefinitionError, suggest
lazy from pipeline_magic.project.catalog_view import CatalogView
lazy from pipeline_magic.project.request import Request
lazy from pipeline_magic.views.reports import catalog_table


@click.group()
def catalog() -> None:
    """Show the datasets, and their saved versions."""


def _view(host: Host, notebooks: tuple[Path, ...], env: str | None) -> CatalogView:

    return CatalogView(host.context(notebooks), Request.of(notebooks=notebooks, env=env))


@catalog.command("list")
@notebooks_argument
@env_option
@json_option
@click.pass_obj
def list_datasets(host: Host, /, notebooks: tuple[Path, ...], env: str | None, as_json: bool) -> None:
    """Show each dataset's type, where it is, and the node that makes it."""
    with json_output(host, as_json) as write:
        view = _view(host, notebooks, env)
        if write:
            write({"datasets": [dataclasses.asdict(row) for row in view.rows()]})
        else:
            host.show(catalog_table(view))


@catalog.command()
@click.argument("dataset")
@notebooks_argument
@env_option
@json_option
@click.pass_obj
def versions(
    host: Host, /, dataset: str, notebooks: tuple[Path, ...], env: str | None, as_json: bool
) -> None:
    """Show a dataset's saved versions, oldest first. `run --load-versions` takes them."""
    with json_output(host, as_json) as write:
        view = _view(host, notebooks, env)
        if dataset not in view:
            hint = suggest(dataset, view) or " `catalog list` shows the names."
            raise DefinitionError(f"There is no dataset `{dataset}`.{hint}")
        if not view[dataset].versioned:
            raise DefinitionError(f"`{dataset}` has no versions. Give it an entry with `versioned: true`.")
        found = view.versions(dataset)
        if write:
            write({"dataset": dataset, "versions": found})
        elif found:
            click.echo("\n".join(found))
        else:
            click.echo(f"No version of `{dataset}` has been saved yet.", err=True)

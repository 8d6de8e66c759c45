"""`convert`."""

from pathlib import Path

import click

from pipeline_magic.cli.host import CheckFailed, Host
from pipeline_magic.cli.run import notebooks_argument
lazy from pipeline_magic.project import convert as project


@click.command()
@notebooks_argument
@click.option("--all", "everything", is_flag=True, help="Every notebook of the project that has nodes.")
@click.option("--check", is_flag=True, help="Write nothing; fail if a module is out of date.")
@click.option("--overwrite", is_flag=True, help="Replace files that were edited by hand, keeping a copy.")
@click.option(
    "--target",
    type=click.Choice(["pipeline-magic", "kedro"], case_sensitive=False),
    help="What will run it. With kedro and --all, the whole project is made Kedro's.",
)
@click.pass_obj
def convert(
    host: Host,
    /,
    notebooks: tuple[Path, ...],
    everything: bool,
    check: bool,
    overwrite: bool,
    target: str | None,
) -> None:
    """Export notebooks as modules, from their saved files and without running them."""
    if everything == bool(notebooks):
        raise click.UsageError("Name the notebooks to export, or pass --all.")
    context = host.context(notebooks)
    result = project.convert(
        context.layout, notebooks or None, check=check, overwrite=overwrite, target=target
    )
    for path, state in result.files.items():
        click.echo(f"{state:<11} {path}")
    if not result.files:
        click.echo(
            f"No notebook under {context.root} has a node cell. Start a cell with %%node, and save it."
        )
    for note in [*result.notes, *context.front.unsaved()]:
        click.echo(f"Note: {note}")
    if result.out_of_date:
        flag = f" --target {target}" if target else ""
        raise CheckFailed(f"Exported files are out of date. Run `pipeline-magic convert --all{flag}`.")


jupyter = click.Group("jupyter", [convert], help="`jupyter convert` is early Kedro's name for convert.")

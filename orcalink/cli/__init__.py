"""The `orcalink` command. Each subcommand imports only the parts that it runs."""

from importlib.metadata import version
from typing import Annotated

import typer

from orcalink.cli import admin, database, parts, setup
from orcalink.footprint import reduce_footprint

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

for group in (parts, setup, admin, database):
    app.add_typer(group.app)


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(version("orcalink"))
        raise typer.Exit


@app.callback()
def main(
    context: typer.Context,
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Run coding agents on your own workstations from your team's chat."""
    if context.invoked_subcommand in ("up", "gateway", "host"):
        reduce_footprint()

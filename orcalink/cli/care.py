"""The subcommands that look after an installation."""

import typer

app = typer.Typer()

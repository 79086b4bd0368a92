"""The subcommands for a gateway on PostgreSQL."""

import asyncio
from typing import TYPE_CHECKING

import typer

from orcalink.cli.common import CONFIRMING, ConfigFlag, settings_at
from orcalink.settings.file import SettingsFile

if TYPE_CHECKING:
    from orcalink.run_gateway import GatewayConfig

app = typer.Typer()
database = typer.Typer(no_args_is_help=True, help="Look after a gateway's PostgreSQL database.")
app.add_typer(database, name="database")


@database.command()
def move(config: ConfigFlag = None) -> None:
    """Move the gateway from SQLite to the empty database at database_url. Stop it first."""
    with settings_at(config) as file:
        loaded, url = _read(file)
        from orcalink.admin.postgres import move

        count, old = asyncio.run(move(loaded, url))
    typer.echo(f"Moved {count:,} rows, the gateway's key and its files. Start the gateway.")
    typer.echo(f"The old store is kept as {old}. Delete it once all is well.")


@database.command()
def restored(config: ConfigFlag = None) -> None:
    """Make the database safe after pg_restore, so that no work is repeated."""
    with settings_at(config) as file:
        loaded, url = _read(file)
        from orcalink.admin.postgres import make_safe

        code = asyncio.run(make_safe(loaded, url))
    typer.echo("Open approvals are void, and prompts that were waiting need a tap.")
    typer.echo(CONFIRMING.format(code=code))


def _read(file: SettingsFile) -> tuple["GatewayConfig", str]:
    """The settings and the database's address. Call it before importing what needs psycopg."""
    from orcalink.run_gateway import GatewayConfig

    loaded = GatewayConfig.read(file)
    if not loaded.settings.database_url:
        raise file.fault("gateway.database_url", "is required for this. Add it.")
    return loaded, loaded.settings.database_url.get_secret_value()

"""The subcommands for a gateway on PostgreSQL."""

import asyncio
from typing import TYPE_CHECKING

import typer

from orcalink.cli.common import CONFIRMING, Config, settings_at
from orcalink.settings.file import SettingsFile

if TYPE_CHECKING:
    from orcalink.run_gateway import GatewayPlan

app = typer.Typer()
database = typer.Typer(no_args_is_help=True, help="Look after a gateway's PostgreSQL database.")
app.add_typer(database, name="database")


@database.command()
def move(config: Config = None) -> None:
    """Move the gateway from SQLite to the empty database at database_url. Stop it first."""
    with settings_at(config) as file:
        plan, url = _read(file)
        from orcalink.admin.postgres import move

        count, old = asyncio.run(move(plan, url))
    typer.echo(f"Moved {count:,} rows, the gateway's key and its files. Start the gateway.")
    typer.echo(f"The old store is kept as {old}. Delete it once all is well.")


@database.command()
def restored(config: Config = None) -> None:
    """Make the database safe after pg_restore, so that no work is repeated."""
    with settings_at(config) as file:
        plan, url = _read(file)
        from orcalink.admin.postgres import make_safe

        code = asyncio.run(make_safe(plan, url))
    typer.echo("Open approvals are void, and prompts that were waiting need a tap.")
    typer.echo(CONFIRMING.format(code=code))


def _read(file: SettingsFile) -> tuple["GatewayPlan", str]:
    """It comes before the import, since it says what to do if psycopg is missing."""
    from orcalink.run_gateway import GatewayPlan

    plan = GatewayPlan.read(file)
    if not plan.settings.database_url:
        raise file.fault("gateway.database_url", "is required for this. Add it.")
    return plan, plan.settings.database_url.get_secret_value()

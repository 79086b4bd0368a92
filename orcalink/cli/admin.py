"""The subcommands that look after an installation."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from orcalink.cli.common import CONFIRMING, ConfigFlag, settings_at
from orcalink.errors import StartError
from orcalink.settings.file import SettingsFile

DUMP = (
    "The gateway is not backed up: all of it is in PostgreSQL. "
    "Run: pg_dump --format=custom --file=orcalink.dump DATABASE_URL"
)
UNDUMP = (
    "The gateway is on PostgreSQL. To go back to a dump, run pg_restore into an empty database, "
    "then `orcalink database restored`. To use a backup from SQLite, restore it without "
    "database_url, then run `orcalink database move`."
)

app = typer.Typer()
service = typer.Typer(no_args_is_help=True, help="Start Orcalink at login.")
app.add_typer(service, name="service")


Part = Literal["up", "host", "gateway", "relay"]
PART = typer.Argument(case_sensitive=False, help="The command that the service runs.")


@service.command()
def install(part: Annotated[Part, PART], config: ConfigFlag = None) -> None:
    """Start a part now and at each login, with this terminal's PATH."""
    from orcalink.admin.service import install

    with settings_at(config) as file:
        install(file, part)


@service.command()
def status(part: Annotated[Part | None, PART] = None, config: ConfigFlag = None) -> None:
    """Show whether the service runs, and where its log is."""
    from orcalink.admin.service import status

    with settings_at(config) as file:
        status(file, part)


@service.command()
def restart(part: Annotated[Part, PART], config: ConfigFlag = None) -> None:
    """Restart a part after an upgrade or a change of settings. Running turns go on."""
    from orcalink.admin.service import restart

    with settings_at(config) as file:
        restart(file, part)


@service.command()
def uninstall(part: Annotated[Part, PART], config: ConfigFlag = None) -> None:
    """Stop the service and remove it. Settings and data stay."""
    from orcalink.admin.service import uninstall

    with settings_at(config) as file:
        uninstall(file, part)


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="The zip file to write.")], config: ConfigFlag = None
) -> None:
    """Copy the stores, keys and pending files. Orcalink may be running."""
    from orcalink.admin.backup import back_up
    from orcalink.admin.layout import parts_in
    from orcalink.settings.tables import data_dir

    with settings_at(config) as settings:
        elsewhere = _on_postgres(settings)
        if elsewhere and not parts_in(data_dir(settings)):
            raise StartError(DUMP)
        parts = back_up(data_dir(settings), file.absolute())
    typer.echo(f"Backed up the {' and the '.join(parts)} to {file}.")
    typer.echo("It holds keys and conversations, unencrypted. The settings file is not in it.")
    if elsewhere and "gateway" not in parts:
        typer.echo(DUMP, err=True)


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="From orcalink backup.")], config: ConfigFlag = None
) -> None:
    """Go back to a backup, repeating no work. Stop Orcalink first."""
    from orcalink.admin.archive import open_archive
    from orcalink.admin.restore import restore
    from orcalink.settings.tables import data_dir

    with settings_at(config) as settings:
        if _on_postgres(settings):
            try:
                with open_archive(file) as archive:
                    usable = "gateway" not in archive.parts
            except (StartError, OSError):
                usable = False
            if not usable:
                raise StartError(f"Nothing was restored. {UNDUMP}")
        done = restore(data_dir(settings), file)
    when = f"{done.created.astimezone():%Y-%m-%d %H:%M}"
    typer.echo(f"Restored the {' and the '.join(done.parts)} as of {when}.")
    for folder in done.replaced:
        typer.echo(f"What was there is kept in {folder}")
    typer.echo("Open approvals are void, and prompts that were waiting need a tap.")
    if "gateway" in done.parts:
        typer.echo(CONFIRMING.format(code=done.code))
    if "host" in done.parts:
        typer.echo("Shares, Always grants and modes above ask are gone: give them again if wanted.")


def _on_postgres(settings: SettingsFile) -> bool:
    """Whether database_url is set. A nightly backup may lack its variables, so none is read."""
    return "database_url" in settings.written("gateway")

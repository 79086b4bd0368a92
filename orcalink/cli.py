"""The `orcalink` command. Each subcommand imports only the parts that it runs."""

import asyncio
import os
from collections.abc import Collection, Coroutine, Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

import typer

from host_agent.errors import HostError
from orcalink.errors import StartError
from orcalink.process import start_logging, until_stopped
from orcalink.settings.file import SettingsFile, default_path
from relay.errors import LinkError
from storage.migrate import StoreError

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)

Config = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="The settings.", show_default=str(default_path())),
]


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(version("orcalink"))
        raise typer.Exit


@app.callback()
def main(
    _version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Run coding agents on your own workstations from your team's chat."""


@app.command()
def up(config: Config = None) -> None:
    """Run a gateway, a relay and a host in one process."""
    from orcalink.run_gateway import GatewayPlan
    from orcalink.run_host import HostPlan
    from orcalink.run_up import owner_of, run_up

    with _settings(config) as file:
        gateway, host = GatewayPlan.read(file), HostPlan.read(file)
        _run(run_up(gateway, host, owner_of(file, gateway, host)), gateway.secrets)


@app.command()
def gateway(config: Config = None) -> None:
    """Run the gateway, with a relay inside unless relay_url names another."""
    from orcalink.run_gateway import GatewayPlan, run_gateway

    with _settings(config) as file:
        plan = GatewayPlan.read(file)
        _run(run_gateway(plan), plan.secrets)


@app.command()
def relay(config: Config = None) -> None:
    """Run a separate relay."""
    from orcalink.run_relay import run_relay
    from orcalink.settings.tables import RelaySettings, secrets_in

    with _settings(config) as file:
        settings = file.load(RelaySettings, "relay")
        _run(run_relay(settings), set(secrets_in(settings)))


@app.command()
def host(config: Config = None) -> None:
    """Run agents on this workstation, for the gateway that it is paired with."""
    from orcalink.run_host import HostPlan, run_host

    with _settings(config) as file:
        _run(run_host(HostPlan.read(file)))


@app.command()
def pair(
    invite: Annotated[list[str], typer.Argument(help="From the bot's reply to /pair.")],
    config: Config = None,
) -> None:
    """Join this workstation to a gateway."""
    from orcalink.run_host import HostPlan, run_pair

    with _settings(config) as file:
        _run(run_pair(HostPlan.read(file), " ".join(invite)))


@contextmanager
def _settings(path: Path | None) -> Iterator[SettingsFile]:
    """Within this, an error that names its own remedy is printed without a traceback."""
    try:
        yield SettingsFile.read(path, os.environ)
    except* (StartError, HostError, LinkError, StoreError) as errors:
        error: BaseException = errors
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        typer.echo(error, err=True)
        raise SystemExit(1) from None


def _run(work: Coroutine[Any, Any, None], secrets: Collection[str] = ()) -> None:
    start_logging(secrets)
    asyncio.run(until_stopped(work))

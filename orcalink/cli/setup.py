"""The subcommands that set Orcalink up, and check it."""

import asyncio
import os
from pathlib import Path
from typing import Annotated

import typer

from orcalink.cli.common import ConfigFlag, plain_errors, settings_at
from orcalink.monitoring.logs import start_logging

app = typer.Typer()
project = typer.Typer(no_args_is_help=True, help="Change this workstation's projects.")
app.add_typer(project, name="project")

Folders = Annotated[
    list[str] | None,
    typer.Option("--project", metavar="[NAME=]PATH", help="A project. May be repeated."),
]
Name = Annotated[
    str, typer.Option(help="This workstation's name in chat.", show_default="its host name")
]


@app.command()
def init(
    channel: Annotated[str, typer.Option(metavar="KIND", help="The chat platform.")] = "",
    values: Annotated[
        list[str] | None,
        typer.Option(
            "--set",
            metavar="KEY=VALUE",
            help="A setting of the channel. 'token=${NAME}' reads the environment, now and later.",
        ),
    ] = None,
    admin: Annotated[str, typer.Option(metavar="NAME", help="Your name.")] = "",
    folders: Folders = None,
    name: Name = "",
    listen: Annotated[str, typer.Option(metavar="HOST:PORT", help="The gateway's address.")] = "",
    data_dir: Annotated[Path | None, typer.Option(metavar="PATH", help="Where data goes.")] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace existing settings.")] = False,
    config: ConfigFlag = None,
) -> None:
    """Set up a bot, its admin and this workstation, and try them out."""
    from orcalink.run_gateway import GatewayConfig
    from orcalink.run_host import HostConfig
    from orcalink.setup.editing import located
    from orcalink.setup.init import Flags, prepare
    from orcalink.setup.trial import run_trial

    flags = Flags(channel, values or (), admin, folders or (), name, listen, data_dir, force)
    with plain_errors():
        admin = prepare(located(config), flags, os.environ)
    with settings_at(config) as file:
        gateway, host = GatewayConfig.read(file), HostConfig.read(file)
        start_logging({*gateway.secrets, *host.settings.secrets})
        asyncio.run(run_trial(gateway, host, admin))


@app.command()
def pair(
    words: Annotated[
        list[str], typer.Argument(metavar="INVITE", help="From the bot's reply to /pair.")
    ],
    folders: Folders = None,
    name: Name = "",
    config: ConfigFlag = None,
) -> None:
    """Join this workstation to a gateway."""
    from orcalink.run_host import HostConfig
    from orcalink.setup.editing import located
    from orcalink.setup.pair import run_pair, write_settings
    from relay.invite import Invite

    with plain_errors():
        invite = Invite.parse(" ".join(words))
        write_settings(located(config), name, folders or (), os.environ)
    with settings_at(config) as file:
        asyncio.run(run_pair(HostConfig.read(file), invite))


@project.command()
def add(name: str, path: str, config: ConfigFlag = None) -> None:
    """Offer a folder to agents. A running host takes it at once."""
    from orcalink.setup import projects

    with settings_at(config) as file:
        asyncio.run(projects.add(file, name, path))


@project.command()
def remove(name: str, config: ConfigFlag = None) -> None:
    """Withdraw a project. Turns that are running in it go on to their end."""
    from orcalink.setup import projects

    with settings_at(config) as file:
        asyncio.run(projects.remove(file, name))


@app.command()
def doctor(config: ConfigFlag = None) -> None:
    """Check the settings, channels, link, harnesses and git, and say how to mend each."""
    from orcalink.setup.doctor import run_doctor

    with settings_at(config) as file:
        asyncio.run(run_doctor(file))

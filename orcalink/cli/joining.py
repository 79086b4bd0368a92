"""The subcommands that set Orcalink up."""

from typing import Annotated

import typer

from orcalink.cli.common import Config, run, settings_at

app = typer.Typer()


@app.command()
def pair(
    invite: Annotated[list[str], typer.Argument(help="From the bot's reply to /pair.")],
    config: Config = None,
) -> None:
    """Join this workstation to a gateway."""
    from orcalink.run_host import HostPlan, run_pair

    with settings_at(config) as file:
        run(run_pair(HostPlan.read(file), " ".join(invite)))

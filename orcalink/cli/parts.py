"""The subcommands that run Orcalink, whole or in part."""

import typer

from orcalink.cli.common import Config, run, settings_at

app = typer.Typer()


@app.command()
def up(config: Config = None) -> None:
    """Run a gateway, a relay and a host in one process."""
    from orcalink.run_gateway import GatewayPlan
    from orcalink.run_host import HostPlan
    from orcalink.run_up import owner_of, run_up

    with settings_at(config) as file:
        gateway, host = GatewayPlan.read(file), HostPlan.read(file)
        secrets = {*gateway.secrets, *host.settings.secrets}
        run(
            run_up(gateway, host, owner_of(file, gateway, host)),
            secrets,
            gateway.monitoring.log_format,
        )


@app.command()
def gateway(config: Config = None) -> None:
    """Run the gateway, with a relay inside unless relay_url names another."""
    from orcalink.run_gateway import GatewayPlan, run_gateway

    with settings_at(config) as file:
        plan = GatewayPlan.read(file)
        run(run_gateway(plan), plan.secrets, plan.monitoring.log_format)


@app.command()
def relay(config: Config = None) -> None:
    """Run a separate relay."""
    from orcalink.monitoring.settings import MonitoringSettings
    from orcalink.run_relay import run_relay
    from orcalink.settings.tables import RelaySettings, secrets_in

    with settings_at(config) as file:
        settings, monitoring = file.load(RelaySettings, "relay"), MonitoringSettings.read(file)
        run(run_relay(settings, monitoring), set(secrets_in(settings)), monitoring.log_format)


@app.command()
def host(config: Config = None) -> None:
    """Run agents on this workstation, for the gateway that it is paired with."""
    from orcalink.run_host import HostPlan, run_host

    with settings_at(config) as file:
        plan = HostPlan.read(file)
        run(run_host(plan), plan.settings.secrets, plan.monitoring.log_format)

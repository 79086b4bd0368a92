"""The subcommands that run Orcalink, whole or in part."""

import typer

from orcalink.cli.common import ConfigFlag, run, settings_at
from orcalink.process import collect_earlier_children, crash

app = typer.Typer()


@app.command()
def up(config: ConfigFlag = None) -> None:
    """Run a gateway, a relay and a host in one process."""
    from orcalink.run_gateway import GatewayConfig
    from orcalink.run_host import HostConfig
    from orcalink.run_up import owner_of, run_up

    with settings_at(config) as file:
        gateway, host = GatewayConfig.read(file), HostConfig.read(file)
        owner, secrets = owner_of(file, gateway, host), {*gateway.secrets, *host.settings.secrets}
        collect_earlier_children()
        run(run_up(gateway, host, owner, crash), secrets, gateway.monitoring.log_format)


@app.command()
def gateway(config: ConfigFlag = None) -> None:
    """Run the gateway, with a relay inside unless relay_url names another."""
    from orcalink.run_gateway import GatewayConfig, run_gateway

    with settings_at(config) as file:
        loaded = GatewayConfig.read(file)
        run(run_gateway(loaded), loaded.secrets, loaded.monitoring.log_format)


@app.command()
def relay(config: ConfigFlag = None) -> None:
    """Run a separate relay."""
    from orcalink.monitoring.settings import MonitoringSettings
    from orcalink.run_relay import run_relay
    from orcalink.settings.tables import RelaySettings, secrets_in

    with settings_at(config) as file:
        settings, monitoring = file.load(RelaySettings, "relay"), MonitoringSettings.read(file)
        run(run_relay(settings, monitoring), set(secrets_in(settings)), monitoring.log_format)


@app.command()
def host(config: ConfigFlag = None) -> None:
    """Run agents on this workstation, for the gateway that it is paired with."""
    from orcalink.run_host import HostConfig, run_host

    with settings_at(config) as file:
        loaded = HostConfig.read(file)
        collect_earlier_children()
        run(run_host(loaded, crash), loaded.settings.secrets, loaded.monitoring.log_format)

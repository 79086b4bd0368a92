"""Runs a gateway and a host in one process, linked through the relay as if they were apart."""

from host_agent.sessions.session import Crash
from orcalink.monitoring.monitor import open_monitor
from orcalink.process import claim
from orcalink.run_gateway import GatewayConfig, announce_unused_channels, running_gateway
from orcalink.run_host import HostConfig, join, serve
from orcalink.settings.file import SettingsFile


def owner_of(file: SettingsFile, gateway: GatewayConfig, host: HostConfig) -> str:
    owner, names = host.settings.owner, list(gateway.people)
    if owner is None and len(names) == 1:
        return names[0]
    if found := next((name for name in names if name.lower() == (owner or "").lower()), None):
        return found
    raise file.fault("host.owner", f"name whom this workstation serves: {' or '.join(names)}.")


async def run_up(
    gateway: GatewayConfig, host: HostConfig, owner: str, crash: Crash | None = None
) -> None:
    with claim(host.folder):
        announce_unused_channels(gateway)
        async with (
            open_monitor(gateway.monitoring) as monitor,
            running_gateway(gateway, monitor, with_own_host=True) as running,
        ):
            # Pairing afresh at each start follows any change of owner, address or store.
            pairing = await join(host, await running.invite(owner))
            await serve(host, pairing, gateway.secrets, crash=crash)

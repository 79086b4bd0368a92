"""Finds out whether a gateway is running, and whether a workstation can reach its own."""

from contextlib import suppress

import aiohttp
from pydantic import BaseModel

from channels.protocol import Finding
from orcalink.local_control import ask_host
from orcalink.process import claim
from orcalink.run_host import HostConfig, Pairing
from orcalink.settings.gateway import GatewaySettings
from orcalink.settings.tables import local_url
from orcalink.setup.checks import in_use
from relay.connection import connect, is_loopback
from relay.pairing import await_gateway

SECONDS = 5
UNPAIRED = (
    "This workstation is not paired. `orcalink up` pairs itself. For `orcalink host`, "
    "send /pair to the bot and run the line that it gives."
)


class Health(BaseModel):
    failing: list[str]
    standby: bool = False


async def health_of(settings: GatewaySettings) -> Health | None:
    """What the gateway's `/healthz` says, or None if nothing answers."""
    with suppress(aiohttp.ClientError, OSError, ValueError):
        url = f"{local_url(settings.listen)}/healthz"
        async with aiohttp.request("GET", url, timeout=aiohttp.ClientTimeout(SECONDS)) as answer:
            return Health.model_validate_json(await answer.read())
    return None


async def check_link(config: HostConfig) -> Finding:
    """Whether the gateway can be reached. A running host is asked: a try would displace it."""
    if in_use(config.folder):
        if (await ask_host(config.folder, "status")).linked:
            return Finding("ok", "The host is running, and linked to its gateway.")
        fix = "Check that the gateway and its relay run. The host's log has the cause."
        return Finding("fail", f"The host is running, but has no link to its gateway. {fix}")
    if not config.pairing_file.exists():
        return Finding("note", UNPAIRED)
    with claim(config.folder):
        pairing = Pairing.load(config.pairing_file)
        async with connect(pairing.url, pairing.hello(config.identity)) as connection:
            await await_gateway(connection, pairing.gateway.id, SECONDS)
    return Finding("ok", f"The gateway is at {pairing.url}, for when the host is started.")


async def check_relay(url: str) -> Finding:
    """Whether the relay answers. Trying the token would displace a running gateway."""
    deadline = aiohttp.ClientTimeout(SECONDS)
    with suppress(aiohttp.ClientError, OSError):
        async with (
            aiohttp.ClientSession(timeout=deadline, trust_env=not is_loopback(url)) as http,
            http.get(f"{url}/healthz") as answer,
        ):
            if answer.ok:
                return Finding("ok", f"It answers at {url}.")
    return Finding("fail", f"It does not answer at {url}. Start it, or correct gateway.relay_url.")

"""Wires a gateway to its channels, its relay and its listener."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web

from channels.protocol import Channel, Surroundings
from gateway.service import Gateway, RelayAccess, open_gateway_store
from gateway.settings import PersonSettings
from gateway.voice import transcriber
from orcalink.process import SHORTEST_SECRET, announce, claim, listening
from orcalink.settings import tables
from orcalink.settings.file import SettingsFile
from orcalink.settings.tables import ChannelChoice, GatewaySettings, host_and_port, secrets_in
from relay.server import Relay


@dataclass(frozen=True)
class GatewayPlan:
    """All of the settings that a gateway needs, checked."""

    folder: Path
    settings: GatewaySettings
    channels: dict[str, ChannelChoice]
    people: dict[str, PersonSettings]

    @classmethod
    def read(cls, file: SettingsFile) -> "GatewayPlan":
        settings, channels = file.load(GatewaySettings, "gateway"), tables.channels(file)
        return cls(
            tables.data_dir(file) / "gateway", settings, channels, tables.people(file, channels)
        )

    @property
    def secrets(self) -> Collection[str]:
        every = [self.settings, *(choice.settings for choice in self.channels.values())]
        return {each for one in every for each in secrets_in(one) if len(each) >= SHORTEST_SECRET}


@asynccontextmanager
async def running_gateway(
    plan: GatewayPlan, *, with_own_host: bool = False
) -> AsyncIterator[Gateway]:
    app = web.Application()
    relay = _relay(plan.settings, app)
    with claim(plan.folder) as folder:
        async with open_gateway_store(folder, plan.people) as store:
            channels = {name: _channel(plan, name) for name in plan.channels}
            transcribe, url = transcriber(plan.settings.voice), _public_url(plan.settings)
            gateway = Gateway(store, folder, channels, relay, transcribe, plan.secrets, url)
            gateway.attach(app, plan.settings)

            async def health(_request: web.Request) -> web.Response:
                """Public, so it names what is failing but not why."""
                failing = sorted(gateway.troubles())
                body = {"ok": not failing, "failing": failing}
                return web.json_response(body, status=503 if failing else 200)

            app.router.add_get("/healthz", health)
            listener = listening(app, plan.settings.listen, "gateway.listen")
            async with listener, asyncio.TaskGroup() as tasks:
                running = tasks.create_task(gateway.run(with_own_host=with_own_host))
                yield gateway
                running.cancel()


async def run_gateway(plan: GatewayPlan) -> None:
    async with running_gateway(plan):
        announce("The gateway is running. To add a workstation, send /pair to the bot.")
        await asyncio.Event().wait()


def _relay(settings: GatewaySettings, app: web.Application) -> RelayAccess:
    if settings.relay_url and settings.relay_token:
        token = settings.relay_token.get_secret_value()
        return RelayAccess(settings.relay_url, settings.relay_url, token)
    token = secrets.token_urlsafe()
    Relay({"embedded": token}).attach(app)
    return RelayAccess(_local_url(settings), _public_url(settings), token)


def _public_url(settings: GatewaySettings) -> str:
    return settings.public_url or _local_url(settings)


def _local_url(settings: GatewaySettings) -> str:
    host, port = host_and_port(settings.listen)
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def _channel(plan: GatewayPlan, name: str) -> Channel:
    folder = plan.folder / "channels" / name
    for each in (folder.parent, folder):
        each.mkdir(mode=0o700, exist_ok=True)
    accounts = (each.partition(":") for one in plan.people.values() for each in one.accounts)
    users = [user for channel, _, user in accounts if channel == name]
    if not users:
        announce(
            f"Nobody can use {name} yet. Write to the bot, and add the id it gives to [people]."
        )
    choice = plan.channels[name]
    return choice.kind.create(choice.settings, Surroundings(name, folder, users, announce))

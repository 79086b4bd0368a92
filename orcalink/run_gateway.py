"""Wires a gateway to its channels, its relay and its listener."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web

from channels.protocol import Channel, Surroundings
from gateway.intake.voice import transcriber
from gateway.monitoring.lines import logging_facts
from gateway.service import Gateway, RelayAccess, open_gateway_store
from gateway.settings import PersonSettings
from gateway.store import copies
from gateway.upkeep import failover
from host_agent.policy.redaction import maskable
from orcalink.errors import StartError
from orcalink.monitoring.monitor import UNMONITORED, Monitor, open_monitor
from orcalink.monitoring.settings import MonitoringSettings
from orcalink.process import allow_many_sockets, announce, claim, listening
from orcalink.settings import tables
from orcalink.settings.file import SettingsFile
from orcalink.settings.gateway import GatewaySettings
from orcalink.settings.tables import ChannelChoice, local_url, secrets_in
from relay.server import Relay
from storage.database import Opener, open_database


@dataclass(frozen=True)
class GatewayConfig:
    """All of the settings that a gateway needs, checked."""

    folder: Path
    settings: GatewaySettings
    channels: dict[str, ChannelChoice]
    people: dict[str, PersonSettings]
    monitoring: MonitoringSettings

    @classmethod
    def read(cls, file: SettingsFile) -> "GatewayConfig":
        settings, channels = file.load(GatewaySettings, "gateway"), tables.channels(file)
        people = tables.people(file, channels)
        monitoring = MonitoringSettings.read(file, spans=True)
        return cls(tables.data_dir(file) / "gateway", settings, channels, people, monitoring)

    @property
    def secrets(self) -> Collection[str]:
        every = [self.settings, *(choice.settings for choice in self.channels.values())]
        return maskable(self.monitoring.secrets.union(*map(secrets_in, every)))

    @property
    def sqlite(self) -> Path:
        return self.folder / "gateway.db"

    def users_of(self, channel: str) -> list[str]:
        accounts = (each.partition(":") for one in self.people.values() for each in one.accounts)
        return [user for name, _, user in accounts if name == channel]

    def refuse_unmoved(self) -> None:
        """Refuses PostgreSQL while the data is in SQLite: it would all seem to be lost."""
        if self.sqlite.exists():
            raise StartError(
                f"database_url is set, but the gateway's data is still in {self.sqlite}. "
                "Run `orcalink database move`, or take that file away to do without it."
            )


@asynccontextmanager
async def running_gateway(
    config: GatewayConfig, monitor: Monitor = UNMONITORED, *, with_own_host: bool = False
) -> AsyncIterator[Gateway]:
    """Runs a gateway, and yields once it is active. If it loses its database, it starts anew."""
    first: asyncio.Future[Gateway] = asyncio.get_running_loop().create_future()
    active = False

    async def serve(opener: Opener) -> None:
        nonlocal active
        async with _serving(config, opener, monitor) as gateway:
            if not first.done():
                first.set_result(gateway)
            active = True
            try:
                await gateway.run(with_own_host=with_own_host)
            finally:
                active = False

    with claim(config.folder), monitor.gauge("gateway_active", "0 on a standby.", lambda: active):
        async with asyncio.TaskGroup() as tasks:
            running = tasks.create_task(_on_its_database(config, serve))
            yield await first
            running.cancel()


async def _on_its_database(
    config: GatewayConfig, serve: Callable[[Opener], Awaitable[None]]
) -> None:
    if url := config.settings.database_url:
        from orcalink.standby import run_when_leader  # and with it psycopg

        config.refuse_unmoved()
        await run_when_leader(url.get_secret_value(), config.folder, config.settings.listen, serve)
    else:
        await serve(open_database)


@asynccontextmanager
async def _serving(
    config: GatewayConfig, opener: Opener, monitor: Monitor
) -> AsyncIterator[Gateway]:
    app, folder = web.Application(), config.folder
    relay = _relay(config.settings, app)
    async with open_gateway_store(folder, config.people, opener=opener) as store:
        if store.database.shared:
            await store.run(failover.take_over, folder)
        channels = {name: _channel(config, name, opener) for name in config.channels}
        transcribe, url = transcriber(config.settings.voice), config.settings.url
        gateway = Gateway(store, folder, channels, relay, transcribe, config.secrets, url)
        gateway.attach(app, config.settings)

        async def health(_request: web.Request) -> web.Response:
            """Public, so it names what is failing but not why."""
            failing = sorted([*gateway.troubles(), *(["store"] if store.database.trouble else [])])
            body = {"ok": not failing, "failing": failing}
            return web.json_response(body, status=503 if failing else 200)

        app.router.add_get("/healthz", health)
        listener = listening(app, config.settings.listen, "gateway.listen")
        async with listener, asyncio.TaskGroup() as tasks:
            tasks.create_task(store.database.watch())
            if store.database.shared:
                tasks.create_task(copies.follow(store, folder))
            with logging_facts(store), monitor.gateway(store, channels, gateway.troubles):
                yield gateway


async def run_gateway(config: GatewayConfig) -> None:
    allow_many_sockets()
    announce_unused_channels(config)
    async with open_monitor(config.monitoring) as monitor, running_gateway(config, monitor):
        announce("The gateway is running. To add a workstation, send /pair to the bot.")
        await asyncio.Event().wait()


def announce_unused_channels(config: GatewayConfig) -> None:
    for name in config.channels:
        if not config.users_of(name):
            fix = "Write to the bot, and add the id it gives to [people]."
            announce(f"Nobody can use {name} yet. {fix}")


def _relay(settings: GatewaySettings, app: web.Application) -> RelayAccess:
    if settings.relay_url and settings.relay_token:
        token = settings.relay_token.get_secret_value()
        return RelayAccess(settings.relay_url, settings.relay_url, token)
    token = secrets.token_urlsafe()
    Relay({"embedded": token}).attach(app)
    return RelayAccess(local_url(settings.listen), settings.url, token)


def _channel(config: GatewayConfig, name: str, opener: Opener) -> Channel:
    folder = config.folder / "channels" / name
    for each in (folder.parent, folder):
        each.mkdir(mode=0o700, exist_ok=True)
    choice, users = config.channels[name], config.users_of(name)
    return choice.kind.create(choice.settings, Surroundings(name, folder, users, announce, opener))

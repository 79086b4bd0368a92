"""Runs a separate relay, alone or as one of several replicas."""

import asyncio

from aiohttp import web

from orcalink.monitoring.monitor import open_monitor
from orcalink.monitoring.settings import MonitoringSettings
from orcalink.process import allow_many_sockets, announce, listening
from orcalink.settings.tables import RelaySettings
from relay.server import Relay


async def run_relay(settings: RelaySettings, monitoring: MonitoringSettings) -> None:
    allow_many_sockets()
    relay = Relay({name: token.get_secret_value() for name, token in settings.gateways.items()})
    bus = None
    if settings.nats_url:
        from relay.bus import Bus  # needs the nats extra

        bus = Bus(relay.cluster, [settings.nats_url.get_secret_value()])

    def replicas() -> int:
        return 1 + relay.cluster.others

    async def health(_request: web.Request) -> web.Response:
        if bus is None:
            return web.json_response({"ok": True})
        state = {"ok": bus.connected, "replicas": replicas()}
        return web.json_response(state, status=200 if bus.connected else 503)

    app = web.Application()
    app.router.add_get("/healthz", health)
    relay.attach(app)
    async with open_monitor(monitoring) as monitor, listening(app, settings.listen, "relay.listen"):
        announce(f"The relay is listening on {settings.listen}.")
        with (
            monitor.gauge("relay_connections", "Open WebSockets.", lambda: relay.connections),
            monitor.gauge("relay_replicas", "This and those that it hears.", replicas),
        ):
            await (bus.run() if bus else asyncio.Event().wait())

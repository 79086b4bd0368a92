"""Runs a separate relay, alone or as one of several replicas."""

import asyncio

from aiohttp import web

from orcalink.process import allow_many_sockets, announce, listening
from orcalink.settings.tables import RelaySettings
from relay.server import Relay


async def run_relay(settings: RelaySettings) -> None:
    allow_many_sockets()
    relay = Relay({name: token.get_secret_value() for name, token in settings.gateways.items()})
    bus = None
    if settings.nats_url:
        from relay.bus import Bus  # needs the nats extra

        bus = Bus(relay.cluster, [settings.nats_url.get_secret_value()])

    async def health(_request: web.Request) -> web.Response:
        if bus is None:
            return web.json_response({"ok": True})
        state = {"ok": bus.connected, "replicas": 1 + relay.cluster.others}
        return web.json_response(state, status=200 if bus.connected else 503)

    app = web.Application()
    app.router.add_get("/healthz", health)
    relay.attach(app)
    async with listening(app, settings.listen, "relay.listen"):
        announce(f"The relay is listening on {settings.listen}.")
        await (bus.run() if bus else asyncio.Event().wait())

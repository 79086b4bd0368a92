"""Runs a separate relay."""

import asyncio

from aiohttp import web

from orcalink.process import announce, listening
from orcalink.settings.tables import RelaySettings
from relay.server import Relay


async def run_relay(settings: RelaySettings) -> None:
    async def health(_request: web.Request) -> web.Response:
        return web.json_response({"ok": True})

    app = web.Application()
    app.router.add_get("/healthz", health)
    Relay({name: token.get_secret_value() for name, token in settings.gateways.items()}).attach(app)
    async with listening(app, settings.listen, "relay.listen"):
        announce(f"The relay is listening on {settings.listen}.")
        await asyncio.Event().wait()

"""A model server whose answers a test writes piece by piece, lent by one host to another."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from types import SimpleNamespace

import aiohttp
from aiohttp import web

from host_agent.api.mesh import Introduce
from host_agent.features.mesh.endpoint import Endpoint, Loan
from host_agent.features.mesh.lending import lending
from host_agent.features.mesh.peers import Peers
from host_agent.features.mesh.settings import PeerSettings, ServiceSettings
from host_agent.link.invokes import InvokeTable
from tests.support.mesh import wires


@dataclass
class Exchange:
    request: web.Request
    body: bytes
    pieces: asyncio.Queue = field(default_factory=asyncio.Queue)  # None ends the answer
    written: int = 0
    over: bool = False


class Upstream:
    def __init__(self):
        self.exchanges = asyncio.Queue()
        self.key = "upstream-key"

    async def handle(self, request):
        if request.headers.get("authorization") != f"Bearer {self.key}":
            raise web.HTTPUnauthorized
        if request.path == "/v1/models":
            return web.json_response({"data": [{"id": "qwen3:8b"}]})
        exchange = Exchange(request, await request.read())
        self.exchanges.put_nowait(exchange)
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        try:
            while (piece := await exchange.pieces.get()) is not None:
                await response.prepare(request)
                await response.write(piece)
                exchange.written += len(piece)
            return response
        finally:
            exchange.over = True


@asynccontextmanager
async def upstream():
    server, app = Upstream(), web.Application(client_max_size=2**24)
    app.router.add_route("*", "/{path:.*}", server.handle)
    server.runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1)
    await server.runner.setup()
    await web.TCPSite(server.runner, "127.0.0.1", 0).start()
    server.url = f"http://127.0.0.1:{server.runner.addresses[0][1]}"
    yield server
    await server.runner.cleanup()


def _bare_host(allowed):
    peers, table = Peers(allowed, "ada"), InvokeTable(SimpleNamespace(stall=None), None)
    table.live(Introduce, peers.introduce)
    return SimpleNamespace(peers=peers, mesh=peers.mesh, handlers=table.handlers)


@asynccontextmanager
async def lent(folder):
    """The GPU box offers `ollama` to the laptop, and `private` to nobody."""
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        server, problems = await enter(upstream()), []
        gpu = _bare_host({"laptop": PeerSettings(services="ollama")})
        laptop = _bare_host({"gpu": PeerSettings()})
        service = ServiceSettings(url=f"{server.url}/v1/", token="upstream-key", apis=["chat"])
        await enter(lending("gpu", {"ollama": service, "private": service}, gpu.peers))
        endpoint = Endpoint(laptop.peers)
        stack.push_async_callback(endpoint.close)
        network = await enter(wires(folder))
        await network.plug("gpu", gpu)
        await network.plug("laptop", laptop)
        await network.linked("gpu", "laptop")
        url, token = await endpoint.lend("session", Loan("gpu", "ollama", problems.append))
        http = await enter(aiohttp.ClientSession(url, headers={"authorization": f"Bearer {token}"}))
        yield SimpleNamespace(
            server=server, http=http, problems=problems, wires=network, gpu=gpu, laptop=laptop
        )

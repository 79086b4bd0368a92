"""Listens on loopback from the first agent's start, since the `mcp` package is slow to import."""

import asyncio
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from importlib import import_module
from typing import Any

from host_agent.orca.callers import Callers
from host_agent.orca.tools import AnyTool, Lent


@asynccontextmanager
async def open_listener(
    callers: Callers, tools: Sequence[AnyTool], lent: Lent
) -> AsyncIterator[Callable[[], Awaitable[str]]]:
    """Yields a function that gives the server's address, once it is running."""
    wanted, closing = asyncio.Event(), asyncio.Event()
    address: asyncio.Future[str] = asyncio.Future()

    async def serve() -> None:
        await wanted.wait()
        if closing.is_set():
            return
        await asyncio.to_thread(import_module, f"{__package__}.server")
        from host_agent.orca import server

        with socket.create_server(("127.0.0.1", 0)) as listening:
            address.set_result(f"http://127.0.0.1:{listening.getsockname()[1]}/mcp")
            await server.serve(listening, closing, callers, server.build(callers, tools, lent))

    async def url() -> str:
        wanted.set()
        either: list[asyncio.Future[Any]] = [address, serving]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if serving.done():
            serving.result()
        return address.result()

    serving = asyncio.create_task(serve())
    try:
        yield url
    finally:
        closing.set()
        wanted.set()
        await serving

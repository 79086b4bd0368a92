"""Listens on loopback from the first agent's start, since the `mcp` package is slow to import."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from importlib import import_module
from typing import Any

from host_agent.sessions.observers import Observed, Observer
from host_agent.store.transaction import Store
from host_agent.system.processes import Spawner
from host_agent.tools.address import Address
from host_agent.tools.callers import Callers, Connected
from host_agent.tools.tool import AnyTool, Lent


class Orca:
    """The `orca` server's life, and its part in each turn."""

    def __init__(self, store: Store, spawner: Spawner) -> None:
        self._store = store
        self._address = Address(spawner)
        self._callers = Callers()
        self._wanted, self._closing = asyncio.Event(), asyncio.Event()
        self._answering = asyncio.Event()
        self._listening: asyncio.Future[None] = asyncio.Future()

    @asynccontextmanager
    async def serving(self, tools: Sequence[AnyTool], lent: Lent) -> AsyncIterator[None]:
        """No turn can be observed before this."""
        self._serving = asyncio.create_task(self._serve(tools, lent))
        try:
            yield
        finally:
            self._closing.set()
            self._wanted.set()
            self._answering.set()
            await self._serving

    @asynccontextmanager
    async def answering(self) -> AsyncIterator[None]:
        """Until this, calls wait: their turns may be the last host's, and not yet known here."""
        self._answering.set()
        yield

    def observe(self, observed: Observed) -> Observer:
        return Connected(self._callers, self._url, observed)

    async def release(self, session: str) -> None:
        self._callers.forget(session)

    async def _serve(self, tools: Sequence[AnyTool], lent: Lent) -> None:
        await self._wanted.wait()
        if self._closing.is_set():
            return
        await asyncio.to_thread(import_module, f"{__package__}.server")
        from host_agent.tools import server

        with self._address.listen() as listening:
            self._listening.set_result(None)
            await self._answering.wait()
            built = server.build(self._store, self._callers, tools, lent)
            await server.serve(listening, self._closing, self._callers, built)

    async def _url(self) -> str:
        self._wanted.set()
        either: list[asyncio.Future[Any]] = [self._listening, self._serving]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if self._serving.done():
            self._serving.result()
        return await self._address.url()

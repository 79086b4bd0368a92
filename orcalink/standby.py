"""Gateways on one PostgreSQL database take turns: one serves, and the others wait for its lock."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import NoReturn

from aiohttp import web

from orcalink.process import listening
from storage.database import Opener
from storage.postgres.leader_lock import LeaderLock
from storage.postgres.server import UnreachableError

log = logging.getLogger(__name__)

TRY_SECONDS = 0.5


async def run_when_leader(
    url: str, folder: Path, listen: str, serve: Callable[[Opener], Awaitable[None]]
) -> NoReturn:
    """Runs `serve` whenever this gateway holds the lock, and cancels it when that is in doubt."""
    while True:
        # A task of its own, or an error that came with a request to stop would swallow that.
        async with Standby(url, folder, listen).promoted() as lock, asyncio.TaskGroup() as tasks:
            tasks.create_task(_serve_until_lost(lock, serve))
        await asyncio.sleep(TRY_SECONDS * 2)  # a standby that had no trouble goes first


async def _serve_until_lost(lock: LeaderLock, serve: Callable[[Opener], Awaitable[None]]) -> None:
    log.info("This gateway holds the database's lock, and is the active one")
    try:
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(lock.watch())
            await serve(lock.open)
    except ExceptionGroup as errors:
        if not lock.lost and not errors.subgroup(UnreachableError):
            raise
    log.warning("This gateway lost its hold on the database, and has stopped serving")


class Standby:
    """A gateway that waits for the leader lock. It runs only a listener that says so."""

    def __init__(self, url: str, folder: Path, listen: str) -> None:
        self._url = url
        self._folder = folder
        self._listen = listen
        self._said = ""
        self._failing: list[str] = []

    @asynccontextmanager
    async def promoted(self) -> AsyncIterator[LeaderLock]:
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", self._answer)
        async with AsyncExitStack() as held:
            async with listening(app, self._listen, "gateway.listen"):
                while not (lock := await self._attempt(held)):
                    await held.aclose()
                    await asyncio.sleep(TRY_SECONDS)
            yield lock

    async def _attempt(self, held: AsyncExitStack) -> LeaderLock | None:
        lock = LeaderLock(self._url, self._folder)
        try:
            if await held.enter_async_context(lock.attempt()):
                return lock
            self._failing = []
            self._say(logging.INFO, "Standing by: another gateway is active")
        except UnreachableError as error:
            self._failing = ["store"]
            self._say(logging.WARNING, f"{error} Retrying.")
        return None

    def _say(self, level: int, line: str) -> None:
        if line != self._said:
            log.log(level, "%s", line)
        self._said = line

    async def _answer(self, _request: web.Request) -> web.Response:
        """For /healthz and every other path, so that a proxy tries the next gateway."""
        body = {"ok": False, "failing": self._failing, "standby": True}
        return web.json_response(body, status=503)

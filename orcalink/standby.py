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
        async with _stand_by(url, folder, listen) as lock, asyncio.TaskGroup() as tasks:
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


@asynccontextmanager
async def _stand_by(url: str, folder: Path, listen: str) -> AsyncIterator[LeaderLock]:
    """Waits for the leader lock, and meanwhile runs only a listener that says so."""
    failing, said = list[str](), ""

    async def answer(_request: web.Request) -> web.Response:
        """Answers /healthz and every other path, so that a proxy tries the next gateway."""
        return web.json_response({"ok": False, "failing": failing, "standby": True}, status=503)

    app = web.Application()
    app.router.add_route("*", "/{path:.*}", answer)
    async with AsyncExitStack() as held:
        async with listening(app, listen, "gateway.listen"):
            while True:
                lock = LeaderLock(url, folder)
                try:
                    if await held.enter_async_context(lock.attempt()):
                        break
                    failing, line = [], "Standing by: another gateway is active"
                except UnreachableError as error:
                    failing, line = ["store"], f"{error} Retrying."
                if line != said:
                    log.log(logging.WARNING if failing else logging.INFO, "%s", line)
                said = line
                await held.aclose()
                await asyncio.sleep(TRY_SECONDS)
        yield lock

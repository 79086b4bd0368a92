"""Holds the web chat's port, and says what to do while it cannot be had."""

import asyncio
import errno
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web
from yarl import URL

_RETRY_SECONDS = 2


@asynccontextmanager
async def listening(
    app: web.Application, address: URL, channel: str, report: Callable[[str], None]
) -> AsyncIterator[None]:
    # Pages repeat whatever a shutdown cuts short, so it need not wait for them.
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
    await runner.setup()
    try:
        reported = None
        while error := await _bind(runner, address):
            if (trouble := _trouble(error, address, channel)) != reported:
                report(reported := trouble)
            await asyncio.sleep(_RETRY_SECONDS)
        yield
    finally:
        await runner.cleanup()


async def _bind(runner: web.AppRunner, address: URL) -> OSError | None:
    site = web.TCPSite(runner, address.host, address.port)
    try:
        await site.start()
    except OSError as error:
        await site.stop()
        return error
    return None


def _trouble(error: OSError, address: URL, channel: str) -> str:
    remedy = f"set another `listen` under [channels.{channel}]"
    if error.errno == errno.EADDRINUSE:
        return f"{address.authority} is in use. Stop the program that holds it, or {remedy}."
    return f"Cannot listen on {address.authority} ({error.strerror}): {remedy}."

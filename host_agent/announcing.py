"""Tells the gateway whenever the journal has more to read."""

import asyncio
from contextlib import suppress

from host_agent.api import invokes as api
from host_agent.api.events import Progress, TurnStarted
from host_agent.store.transaction import Store
from relay.errors import LinkError
from relay.link import Link

RETRY_SECONDS = 1
# A turn's start waits this long for company. No card shows it so soon, and reading it at once
# would compete with getting the prompt to the agent.
START_SECONDS = 0.25


async def announce(store: Store, link: Link) -> None:
    grew, beyond_starts, pressing = asyncio.Event(), asyncio.Event(), False

    def hear(event: object = None) -> None:
        nonlocal pressing
        pressing |= not isinstance(event, Progress)
        grew.set()
        if not isinstance(event, TurnStarted):
            beyond_starts.set()

    hear()
    with store.listening(hear):
        while await grew.wait():
            with suppress(TimeoutError):
                async with asyncio.timeout(START_SECONDS):
                    await beyond_starts.wait()
            grew.clear()
            beyond_starts.clear()
            body, pressing = b"" if pressing else api.ONLY_PROGRESS, False
            try:
                await link.push(api.JOURNAL_GREW, body)
            except LinkError:  # congested; had it closed, this task would be cancelled
                hear()
                await asyncio.sleep(RETRY_SECONDS)

"""Waits for a session's last turn to end, before its folder is touched."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from host_agent.api.events import FeatureEvent, TurnEnded
from host_agent.store import turns
from host_agent.store.transaction import Store, Transaction

TIMEOUT = 30  # seconds, for a turn that is about to end


async def until_idle(
    store: Store, session: str, busy: Callable[[Transaction, str], object] = turns.unfinished
) -> None:
    """Waits a little for a session to have no turn left. It may still have one afterwards."""
    ended = asyncio.Event()

    def hear(event: object) -> None:
        if isinstance(event, TurnEnded | FeatureEvent):
            ended.set()

    with store.listening(hear), suppress(TimeoutError):
        async with asyncio.timeout(TIMEOUT):
            while await store.run(busy, session):
                await ended.wait()
                ended.clear()

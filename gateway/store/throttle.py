"""Lets work that nobody is waiting for into the store, a little at a time."""

import asyncio
import time

from gateway.store.transaction import Store

PER_SECOND = 20  # as many as Telegram's rate limit leaves for edits of progress cards


class Throttle:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = asyncio.Lock()
        self._opens_at = 0.0

    async def wait(self) -> None:
        """First come, first served."""
        async with self._lock:
            await asyncio.sleep(self._opens_at - time.monotonic())
            # Behind all that is queued there, so a slow or busy store slows this down.
            await self._store.run(lambda _: None)
            self._opens_at = time.monotonic() + 1 / PER_SECOND

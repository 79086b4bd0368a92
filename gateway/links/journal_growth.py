"""When to read a journal that has grown. Until then its entries are safe on the workstation."""

import asyncio

from gateway.store.throttle import Throttle


class JournalGrowth:
    def __init__(self, throttle: Throttle) -> None:
        self._throttle = throttle
        self._grew, self._due = asyncio.Event(), asyncio.Event()

    def hear(self, *, urgent: bool) -> None:
        self._grew.set()
        if urgent:
            self._due.set()

    async def wait(self) -> None:
        """Until the journal has something urgent, or the throttle lets mere progress through."""
        await self._grew.wait()
        if not self._due.is_set():
            async with asyncio.TaskGroup() as tasks:
                throttled = tasks.create_task(self._wait_for_throttle())
                await self._due.wait()
                throttled.cancel()
        self._grew.clear()
        self._due.clear()

    async def _wait_for_throttle(self) -> None:
        await self._throttle.wait()
        self._due.set()

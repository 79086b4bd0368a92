"""When to read a journal that has grown. Until then its entries are safe on the workstation."""

import asyncio

from gateway.store.throttle import Throttle


class News:
    def __init__(self, throttle: Throttle) -> None:
        self._throttle = throttle
        self._grew, self._due = asyncio.Event(), asyncio.Event()

    def hear(self, *, pressing: bool) -> None:
        self._grew.set()
        if pressing:
            self._due.set()

    async def wait(self) -> None:
        """For pressing news, or until mere progress has its turn."""
        await self._grew.wait()
        if not self._due.is_set():
            async with asyncio.TaskGroup() as tasks:
                in_line = tasks.create_task(self._stand_in_line())
                await self._due.wait()
                in_line.cancel()
        self._grew.clear()
        self._due.clear()

    async def _stand_in_line(self) -> None:
        await self._throttle.wait()
        self._due.set()

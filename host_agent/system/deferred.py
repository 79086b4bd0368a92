"""Work that a turn needs only if its agent acts, and that is done while the model thinks."""

import asyncio
from collections.abc import Awaitable, Callable

from host_agent.system.tasks import until_set

HEAD_START = 0.2  # seconds in which the prompt gets to the model with nothing in its way


class Deferred:
    """Starts after `HEAD_START`, or as soon as it is needed. Its owner has to `drop` it."""

    def __init__(self, work: Callable[[], Awaitable[None]]) -> None:
        self._needed = asyncio.Event()
        self._task = asyncio.create_task(self._run(work))

    async def finish(self) -> None:
        """Raises what the work raised. Cancelling one caller does not stop it."""
        self._needed.set()
        await asyncio.wait([self._task])
        if not self._task.cancelled():
            self._task.result()

    async def drop(self) -> None:
        """Ends it, if it is not done."""
        self._task.cancel()
        await asyncio.gather(self._task, return_exceptions=True)

    async def _run(self, work: Callable[[], Awaitable[None]]) -> None:
        await until_set(self._needed, HEAD_START)
        await work()

"""Background work that is ordered within a key and independent across keys."""

import asyncio
import contextlib
import logging
from collections.abc import Awaitable, Callable, Hashable
from typing import Generic, TypeVar

from storage.migrate import StoreError

log = logging.getLogger(__name__)

KeyT = TypeVar("KeyT", bound=Hashable)
RETRY_SECONDS = 5


class KeyedTasks(Generic[KeyT]):
    """Keeps one task for each key that has work.

    `step` does a little of a key's work, and returns the seconds until it wants its next call,
    or None if there is nothing left. Waking a key brings that call forward.
    """

    def __init__(self, step: Callable[[KeyT], Awaitable[float | None]]) -> None:
        self._step = step
        self._woken: dict[KeyT, asyncio.Event] = {}
        self._unstarted: asyncio.Queue[KeyT] = asyncio.Queue()

    def wake(self, key: KeyT) -> None:
        if key not in self._woken:
            self._woken[key] = asyncio.Event()
            self._unstarted.put_nowait(key)
        self._woken[key].set()

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            while True:
                tasks.create_task(self._work(await self._unstarted.get()))

    async def _work(self, key: KeyT) -> None:
        woken = self._woken[key]
        while True:
            woken.clear()
            try:
                delay = await self._step(key)
            except StoreError:  # which the store has logged, once
                delay = RETRY_SECONDS
            except Exception:
                log.exception("Work for %s failed, and will be tried again", key)
                delay = RETRY_SECONDS
            if delay is None and not woken.is_set():
                del self._woken[key]
                return
            if delay:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(delay):
                        await woken.wait()

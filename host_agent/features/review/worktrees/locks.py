"""Keeps two turns, or a turn and a merge, from writing in one checkout at once."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from weakref import WeakValueDictionary

from host_agent.errors import ProblemError
from host_agent.features.review.git import Checkout


class CheckoutLocks:
    """Which turns run where. A `root` is a checkout's, or the folder of a project without git."""

    def __init__(self) -> None:
        self._roots: dict[str, Path] = {}  # by turn
        self._locks: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()
        self._queues: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()
        self._left = asyncio.Event()  # replaced each time that a turn leaves

    async def enter(self, root: Path, turn: str, *, alone: bool) -> bool:
        """Tries to enter. A turn that is to be `alone` neither joins nor overtakes another."""
        if alone and root in self._queues and self._queues[root].locked():
            return False
        return await self._enter(root, turn, alone)

    async def wait(self, root: Path, turn: str) -> None:
        """Enters alone, after those that were waiting before it."""
        async with self._queues.setdefault(root, asyncio.Lock()):
            while not await self._enter(root, turn, alone=True):
                await self._left.wait()

    def leave(self, turn: str) -> None:
        self._roots.pop(turn, None)
        self._left.set()
        self._left = asyncio.Event()

    @asynccontextmanager
    async def exclusive(self, checkout: Checkout) -> AsyncIterator[None]:
        """Holds the checkout, so that new turns wait. Refuses if one is running there."""
        async with self._locks.setdefault(checkout.root, asyncio.Lock()):
            if checkout.root in self._roots.values():
                raise ProblemError("turn_running", folder=str(checkout.root))
            yield

    async def _enter(self, root: Path, turn: str, alone: bool) -> bool:
        async with self._locks.setdefault(root, asyncio.Lock()):
            if alone and root in self._roots.values():
                return False
            self._roots[turn] = root
            return True

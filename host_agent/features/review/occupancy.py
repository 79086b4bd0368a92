"""Which turns are running in which folder."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from weakref import WeakValueDictionary

from host_agent.errors import ProblemError
from host_agent.features.review.git import Checkout


class Occupancy:
    """A `root` is that of a checkout, or the folder of a project without git."""

    def __init__(self) -> None:
        self._roots: dict[str, Path] = {}  # by turn
        self._locks: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()
        self._queues: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()
        self._left = asyncio.Event()  # replaced each time that a turn leaves

    def turns(self, checkout: Checkout) -> set[str]:
        return {turn for turn, root in self._roots.items() if root == checkout.root}

    def lock(self, checkout: Checkout) -> asyncio.Lock:
        """No turn enters while this is held."""
        return self._locks.setdefault(checkout.root, asyncio.Lock())

    async def enter(self, root: Path, turn: str, *, alone: bool) -> bool:
        """Whether it did. One that is to be `alone` neither joins nor overtakes another."""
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
    async def vacant(self, checkout: Checkout) -> AsyncIterator[None]:
        """Refuses if a turn is running there, and makes new ones wait."""
        async with self.lock(checkout):
            if self.turns(checkout):
                raise ProblemError("turn_running", folder=str(checkout.root))
            yield

    async def _enter(self, root: Path, turn: str, alone: bool) -> bool:
        async with self._locks.setdefault(root, asyncio.Lock()):
            if alone and root in self._roots.values():
                return False
            self._roots[turn] = root
            return True

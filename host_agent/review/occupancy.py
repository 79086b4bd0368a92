"""Which turns are running in which checkout."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from weakref import WeakValueDictionary

from host_agent.errors import ProblemError
from host_agent.review.git import Checkout


class Occupancy:
    def __init__(self) -> None:
        self._roots: dict[str, Path] = {}  # by turn
        self._locks: WeakValueDictionary[Path, asyncio.Lock] = WeakValueDictionary()

    def turns(self, checkout: Checkout) -> set[str]:
        return {turn for turn, root in self._roots.items() if root == checkout.root}

    def lock(self, checkout: Checkout) -> asyncio.Lock:
        """No turn enters while this is held."""
        return self._locks.setdefault(checkout.root, asyncio.Lock())

    async def enter(self, checkout: Checkout, turn: str, *, alone: bool = False) -> bool:
        """Whether it did. One that wants to be `alone` does not join another."""
        async with self.lock(checkout):
            if alone and self.turns(checkout):
                return False
            self._roots[turn] = checkout.root
            return True

    def leave(self, turn: str) -> None:
        self._roots.pop(turn, None)

    @asynccontextmanager
    async def vacant(self, checkout: Checkout) -> AsyncIterator[None]:
        """Refuses if a turn is running there, and makes new ones wait."""
        async with self.lock(checkout):
            if self.turns(checkout):
                raise ProblemError("turn_running", folder=str(checkout.root))
            yield

"""The cap on harness processes: who has one, who waits, and who should give theirs up."""

import asyncio
from collections.abc import Iterable

Wakeup = asyncio.Event  # stands for its session, and is set when that should look again


class Capacity:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._holding: set[Wakeup] = set()
        # Holders with no turn, the longest idle first, and whether each has background work.
        self._idle: dict[Wakeup, bool] = {}
        self._waiting: list[Wakeup] = []

    def take(self, session: Wakeup, *, anyway: bool = False) -> bool:
        """Whether it may have a process now. If not, it joins the line."""
        if anyway:
            self._holding.add(session)
        if session in self._holding:
            return True
        if session not in self._waiting:
            self._waiting.append(session)
            self._wake(self._idle)
        if self._waiting.index(session) >= self._free:
            return False
        self._waiting.remove(session)
        self._holding.add(session)
        return True

    def must_wait(self, session: Wakeup) -> bool:
        """Whether there is no room even once the idle have left."""
        return self._waiting.index(session) >= self._free + len(self._idle)

    def mark_idle(self, session: Wakeup, *, working: bool) -> None:
        if self._idle.get(session, working) != working:  # another may now be the first to go
            self._wake(self._idle)
        self._idle[session] = working

    def mark_busy(self, session: Wakeup) -> None:
        if self._idle.pop(session, None) is not None:
            self._wake([*self._idle, *self._waiting])

    def evicts(self, session: Wakeup) -> bool:
        """Whether this idle session has to make room. Those with background work go last."""
        order = sorted(self._idle, key=self._idle.__getitem__)
        return order.index(session) < len(self._waiting) - self._free

    def leave(self, session: Wakeup) -> None:
        """Give up a process, or a place in the line."""
        self._holding.discard(session)
        self._idle.pop(session, None)
        self._waiting = [other for other in self._waiting if other is not session]
        self._wake(self._waiting)

    @property
    def _free(self) -> int:
        return self._limit - len(self._holding)

    @staticmethod
    def _wake(sessions: Iterable[Wakeup]) -> None:
        for session in sessions:
            session.set()

"""The cap on harness processes: who has one, who waits, and who should give theirs up."""

import asyncio

Wakeup = asyncio.Event  # stands for its session, and is set when that should look again


class Capacity:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._holding: set[Wakeup] = set()
        self._idle: list[Wakeup] = []  # holders with nothing to do, the longest idle first
        self._waiting: list[Wakeup] = []

    def take(self, session: Wakeup) -> bool:
        """If there is no room yet, join the line."""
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

    def mark_idle(self, session: Wakeup) -> None:
        if session not in self._idle:
            self._idle.append(session)

    def mark_busy(self, session: Wakeup) -> None:
        if session in self._idle:
            self._idle.remove(session)
            self._wake(self._idle + self._waiting)

    def evicts(self, session: Wakeup) -> bool:
        return self._idle.index(session) < len(self._waiting) - self._free

    def leave(self, session: Wakeup) -> None:
        """Give up a process, or a place in the line."""
        self._holding.discard(session)
        self._idle = [other for other in self._idle if other is not session]
        self._waiting = [other for other in self._waiting if other is not session]
        self._wake(self._waiting)

    @property
    def _free(self) -> int:
        return self._limit - len(self._holding)

    @staticmethod
    def _wake(sessions: list[Wakeup]) -> None:
        for session in sessions:
            session.set()

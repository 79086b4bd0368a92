"""The cap on harness processes: who has one, who waits, and who should give theirs up."""

import asyncio

Seat = asyncio.Event  # a session's bell, rung when its standing may have changed


class Capacity:
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._holding: set[Seat] = set()
        self._resting: list[Seat] = []  # holders with nothing to do, the longest idle first
        self._waiting: list[Seat] = []

    def take(self, seat: Seat) -> bool:
        """If there is no room yet, join the line."""
        if seat in self._holding:
            return True
        if seat not in self._waiting:
            self._waiting.append(seat)
            self._ring(self._resting)
        if self._waiting.index(seat) >= self._free:
            return False
        self._waiting.remove(seat)
        self._holding.add(seat)
        return True

    def must_wait(self, seat: Seat) -> bool:
        """Whether there is no room even once the idle have left."""
        return self._waiting.index(seat) >= self._free + len(self._resting)

    def rest(self, seat: Seat) -> None:
        if seat not in self._resting:
            self._resting.append(seat)

    def rise(self, seat: Seat) -> None:
        if seat in self._resting:
            self._resting.remove(seat)
            self._ring(self._resting + self._waiting)

    def evicts(self, seat: Seat) -> bool:
        return self._resting.index(seat) < len(self._waiting) - self._free

    def leave(self, seat: Seat) -> None:
        """Give up a process, or a place in the line."""
        self._holding.discard(seat)
        self._resting = [other for other in self._resting if other is not seat]
        self._waiting = [other for other in self._waiting if other is not seat]
        self._ring(self._waiting)

    @property
    def _free(self) -> int:
        return self._limit - len(self._holding)

    @staticmethod
    def _ring(seats: list[Seat]) -> None:
        for seat in seats:
            seat.set()

"""Decides where a sandbox may connect, with one card for a host however often it is tried."""

import asyncio
from fnmatch import fnmatchcase

from host_agent.features.sandbox.allow_list import connecting, listed
from host_agent.harnesses.protocol import Denial
from host_agent.sessions.gate import Gate

MOST_WAITING = 20  # hosts at once
REFUSED = "The sandbox does not let {target} be reached. {why}"
IN_THE_BACKGROUND = Denial("forbidden", "it is only for statistics or updates")
TOO_MANY = Denial("too_large", "too many hosts are waiting for a decision")


class Network:
    def __init__(self) -> None:
        self._gate: Gate | None = None  # of the session's latest turn
        self._has_gate = asyncio.Event()
        self._decided: dict[str, Denial | None] = {}  # in this turn, where that left no rule
        self._waiting: dict[str, asyncio.Event] = {}

    def begin_turn(self, gate: Gate) -> None:
        self._gate, self._decided = gate, {}
        self._has_gate.set()

    async def decide(self, target: str) -> str:
        """Why it is refused, or nothing."""
        await self._has_gate.wait()
        while waiting := self._waiting.get(target):
            await waiting.wait()
        if target in self._decided:
            denial = self._decided[target]
        else:
            denial = TOO_MANY if len(self._waiting) >= MOST_WAITING else await self._ask(target)
        return REFUSED.format(target=target, why=denial.for_agent()) if denial else ""

    async def settled(self) -> None:
        """Until nothing waits for a decision."""
        while self._waiting:
            await next(iter(self._waiting.values())).wait()

    async def _ask(self, target: str) -> Denial | None:
        assert self._gate
        gate, decided = self._gate, self._decided
        action = connecting(target)
        self._waiting[target] = asyncio.Event()
        try:
            if await gate.allows_unasked(action):
                return None
            if any(fnmatchcase(target, each) for each in listed("background")):
                return IN_THE_BACKGROUND
            denial = await gate.permit(action)
            if denial or not await gate.allows_unasked(action):  # a rule may yet be taken back
                decided[target] = denial
            return denial
        finally:
            self._waiting.pop(target).set()

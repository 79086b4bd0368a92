"""Watches a turn's tool calls for loops and streaks of failures."""

import time

from host_agent.api.events import TurnEnded
from host_agent.features.guard.breaker import Breaker
from host_agent.features.guard.enforcement import Cause, Enforcer
from host_agent.features.guard.failures import FailureStreak
from host_agent.features.guard.loops import ToolLoopGuard
from host_agent.harnesses.protocol import Report, ToolCall, ToolResult
from host_agent.sessions.observers import Observed, Observer
from host_agent.store.transaction import Store

LOOP = Cause(
    "loop",
    "You are repeating the same tool calls without progress. Try another way, or end your turn "
    "and say what is in the way. If you are waiting for something, sleep before each check.",
)
ERRORS = Cause(
    "errors",
    "Your tool calls keep failing. Find the cause before you try again, or end your turn and say "
    "what is in the way.",
)


class Guard(Observer):
    def __init__(self, store: Store, observed: Observed) -> None:
        super().__init__(observed)
        self._loops = ToolLoopGuard(calls_in_bursts=observed.harness.capabilities.calls_in_bursts)
        self._failures = FailureStreak()
        self._breaker = Breaker()
        self._enforcer = Enforcer(store, observed)

    async def saw(self, report: Report) -> None:
        match report:
            case ToolCall():
                self._loops.called(report)
                self._failures.called()
            case ToolResult():
                await self._assess(report)

    async def after(self, ended: TurnEnded) -> TurnEnded:
        await self._enforcer.close()
        return ended

    async def _assess(self, result: ToolResult) -> None:
        verdict = self._loops.finished(result, time.monotonic())
        if verdict == "waiting" and not result.ok:  # such as a server that is not up yet
            return
        failing = self._failures.finished(ok=result.ok)
        if verdict == "looping" or failing:
            await self._enforcer.enforce(
                self._breaker.trouble(), LOOP if verdict == "looping" else ERRORS
            )
        elif verdict == "working":
            self._breaker.calm()

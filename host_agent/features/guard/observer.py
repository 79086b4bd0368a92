"""Watches a turn's tool calls for loops and error storms."""

import time

from host_agent.api.events import TurnEnded
from host_agent.features.guard.breaker import Breaker
from host_agent.features.guard.loops import ToolLoopGuard
from host_agent.features.guard.reins import Cause, Reins
from host_agent.features.guard.storms import StormGauge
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
        self._storms = StormGauge()
        self._breaker = Breaker()
        self._reins = Reins(store, observed)

    async def saw(self, report: Report) -> None:
        match report:
            case ToolCall():
                self._loops.called(report)
                self._storms.called()
            case ToolResult():
                await self._weigh(report)

    async def after(self, ended: TurnEnded) -> TurnEnded:
        await self._reins.drop()
        return ended

    async def _weigh(self, result: ToolResult) -> None:
        verdict = self._loops.finished(result, time.monotonic())
        if verdict == "waiting" and not result.ok:  # such as a server that is not up yet
            return
        storm = self._storms.finished(ok=result.ok)
        if verdict == "looping" or storm:
            await self._reins.pull(
                self._breaker.trouble(), LOOP if verdict == "looping" else ERRORS
            )
        elif verdict == "working":
            self._breaker.calm()

"""Where a session keeps its agent warm between turns."""

import asyncio
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import replace

from host_agent.api.events import Noticed
from host_agent.api.values import Problem
from host_agent.harnesses.lifetime import on_failure
from host_agent.harnesses.protocol import (
    Agent,
    AgentState,
    ConversationLostError,
    Harness,
    Input,
    Launch,
    Result,
    SharesConversation,
    Turn,
)


class WarmAgent:
    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._agent: Agent | None = None
        self._opened = AsyncExitStack()  # the agent, and its companions
        self._started_as: tuple[Harness, Launch] | None = None

    @property
    def state(self) -> AgentState:
        return self._agent.state if self._agent else "dead"

    async def prepare(self, harness: Harness, launch: Launch, turn: Turn) -> None:
        """Keep the warm agent if it fits, else start a new one."""
        async with on_failure(self.clear):
            fits = self.state != "dead" and self._started_as == (harness, launch)
            if fits and isinstance(self._agent, SharesConversation) and await self._agent.behind():
                fits = False
                if self.state == "working":
                    await turn.report(Noticed(problem=Problem(code="restarted_for_terminal")))
            if not fits:
                await self._open(harness, launch, turn)

    async def run(self, prompt: Input | None, turn: Turn) -> Result:
        assert self._agent, "it has been prepared, or it speaks unprompted"
        async with on_failure(self.clear):
            return await self._agent.run(prompt, turn)

    async def steer(self, text: str) -> bool:
        return self._agent is not None and await self._agent.steer(text)

    async def clear(self) -> None:
        self._agent = None
        await asyncio.shield(self._opened.pop_all().aclose())  # Stop must not cut this short

    async def _open(self, harness: Harness, launch: Launch, turn: Turn) -> None:
        await self.clear()
        for companion in launch.companions:
            await self._opened.enter_async_context(companion(launch, turn))
        self._agent = await self._start(harness, launch, turn)
        self._opened.push_async_callback(self._agent.close)
        self._started_as = harness, launch

    async def _start(self, harness: Harness, launch: Launch, turn: Turn) -> Agent:
        try:
            return await harness.start(launch, self._wake)
        except ConversationLostError:
            await turn.report(Noticed(problem=Problem(code="context_lost")))
            return await harness.start(replace(launch, conversation=None), self._wake)

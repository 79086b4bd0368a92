"""Where a session keeps its agent warm between turns, and takes one over from the last host."""

import asyncio
import hashlib
import logging
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import replace

from pydantic import JsonValue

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
from host_agent.harnesses.reattaching import LastingAgent, LastsBetweenTurns, Reattaches, Runner
from host_agent.sessions.recovery import Checkpoint, Survivor

log = logging.getLogger(__name__)


class CutOffError(Exception):
    """The agent is gone through no fault of its own, so its turn is interrupted and not failed."""


class WarmAgent:
    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._agent: Agent | None = None
        self._runner: Runner | None = None  # the agent's, if the next host could take it over
        self._opened = AsyncExitStack()  # the agent, and its companions
        self._started_as: tuple[Harness, Launch] | None = None
        self._digests: dict[str, str] = {}  # of that launch
        self._inherited = False  # so the harness's settings may have changed since it started

    @property
    def state(self) -> AgentState:
        return self._agent.state if self._agent else "dead"

    @property
    def confined(self) -> bool:
        return bool(self._started_as and self._started_as[1].sandbox)

    @property
    def works_on(self) -> bool:
        """Whether it has work between turns that could outlast the host."""
        return isinstance(self._agent, LastsBetweenTurns) and self.state in ("working", "speaking")

    async def prepare(self, harness: Harness, launch: Launch, turn: Turn) -> None:
        """Keep the warm agent if it fits, else start a new one."""
        async with on_failure(self.clear):
            fits = self.state != "dead" and self._started_as == (harness, launch)
            fits = fits and not (self._inherited and self.state == "idle")
            if fits and isinstance(self._agent, SharesConversation) and await self._agent.behind():
                fits = False
                if self.state == "working":
                    await turn.report(Noticed(problem=Problem(code="restarted_for_terminal")))
            if not fits:
                await self._open(harness, launch, turn, lambda: self._start(harness, launch, turn))
                self._inherited, self._digests = False, _digests(launch)

    async def reattach(
        self, harness: Harness, launch: Launch, turn: Turn, survivor: Survivor
    ) -> None:
        """Takes the last host's agent, unless that runs elsewhere than this launch says."""
        checkpoint, digests = survivor.checkpoint, _digests(launch)
        if not isinstance(harness, Reattaches) or digests["place"] != checkpoint.place:
            raise CutOffError

        async def reattached() -> Agent:
            try:
                return await harness.reattach(launch, self._wake, survivor.runner, checkpoint.agent)
            except Exception as error:
                log.warning("Turn %s cannot be reattached: %r", checkpoint.turn, error)
                raise CutOffError from error

        async with on_failure(self.clear):
            await self._open(harness, launch, turn, reattached)
        self._inherited, self._digests = True, digests | {"launch": checkpoint.launch}
        if digests != self._digests:
            self._started_as = None

    def mark(
        self,
        turn: str,
        began: float,
        harness: str,
        observers: dict[str, JsonValue],
        *,
        between_turns: bool,
    ) -> None:
        """From here until `unmark`, the agent waits for the next host if this one goes."""
        if self._runner and isinstance(self._agent, LastingAgent):
            checkpoint = Checkpoint.model_construct(  # checking the agent's part takes milliseconds
                turn=turn,
                began=began,
                harness=harness,
                agent=self._agent.checkpoint(),
                observers=observers,
                between_turns=between_turns,
                place=self._digests["place"],
                launch=self._digests["launch"],
            )
            self._runner.mark(vars(checkpoint))

    def unmark(self) -> None:
        """Once the turn's end is committed."""
        if self._runner:
            self._runner.mark(None)

    def let_go(self) -> None:
        """Likewise, for a harness that is not resident."""
        if self._runner:
            self._runner.leave()

    async def run(self, prompt: Input | None, turn: Turn) -> Result:
        assert self._agent, "it has been prepared, or it speaks unprompted"
        return await self._follow(self._agent.run(prompt, turn))

    async def rejoin(self, turn: Turn) -> Result:
        assert isinstance(self._agent, LastingAgent), "it has been reattached"
        return await self._follow(self._agent.rejoin(turn))

    def listen(self) -> None:
        assert isinstance(self._agent, LastsBetweenTurns), "or it would not have been kept"
        self._agent.listen()

    async def steer(self, text: str) -> bool:
        return self._agent is not None and await self._agent.steer(text)

    async def clear(self) -> None:
        self._agent = self._runner = None
        await asyncio.shield(self._opened.pop_all().aclose())  # Stop must not cut this short

    async def _follow(self, running: Awaitable[Result]) -> Result:
        runner = self._runner
        async with on_failure(self.clear):
            try:
                result = await running
            except Exception as error:
                if runner and runner.lost:
                    raise CutOffError from error
                raise
            if runner and runner.lost and result.problem:
                raise CutOffError
            return result

    async def _open(
        self, harness: Harness, launch: Launch, turn: Turn, start: Callable[[], Awaitable[Agent]]
    ) -> None:
        await self.clear()
        for companion in launch.companions:
            await self._opened.enter_async_context(companion(launch, turn))
        agent = self._agent = await start()
        self._opened.push_async_callback(agent.close)
        self._started_as = harness, launch
        # A borrowed model is reached through the host, so its calls fail while that is away.
        child = agent.child if isinstance(agent, LastingAgent) and not launch.provider else None
        self._runner = child if isinstance(child, Runner) else None

    async def _start(self, harness: Harness, launch: Launch, turn: Turn) -> Agent:
        try:
            return await harness.start(launch, self._wake)
        except ConversationLostError:
            await turn.report(Noticed(problem=Problem(code="context_lost")))
            return await harness.start(replace(launch, conversation=None), self._wake)


def _digests(launch: Launch) -> dict[str, str]:
    """Of the launch, in a form that two hosts can compare."""
    place = launch.folder, launch.confinement, launch.sandbox and launch.sandbox.agent, launch.tools
    rest = replace(launch, sandbox=None, companions=(), conversation=None)
    parts = {"place": place, "launch": rest}
    return {name: hashlib.sha256(ascii(part).encode()).hexdigest() for name, part in parts.items()}

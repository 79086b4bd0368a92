"""Does to a running turn what its breaker has decided, and tells the chat."""

import asyncio
import logging
from dataclasses import dataclass, field

from host_agent.api.events import Noticed
from host_agent.api.values import Mode, Problem
from host_agent.features.guard.breaker import Level
from host_agent.policy import lowest
from host_agent.sessions.observers import Observed
from host_agent.store import turns
from host_agent.store.transaction import Store, Transaction

log = logging.getLogger(__name__)

STEER_SECONDS = 30


@dataclass(frozen=True)
class Cause:
    """Why a breaker tripped. The chat reads `problem.<name>_<step>`, such as `loop_steered`."""

    name: str
    advice: str  # for the agent
    values: dict[str, str] = field(default_factory=dict)

    def problem(self, step: str) -> Problem:
        return Problem(code=f"{self.name}_{step}", values=self.values)


class Enforcer:
    def __init__(self, store: Store, observed: Observed) -> None:
        self._store = store
        self._observed = observed
        self._steers: list[asyncio.Task[None]] = []
        self._lowered_from: Mode | None = None  # the cap that the constraint replaced

    async def enforce(self, level: Level | None, cause: Cause) -> None:
        match level:
            case Level.STEERED:  # the caller is the harness's reader, which has to read the reply
                self._steers.append(asyncio.create_task(self._steer(cause)))
            case Level.CONSTRAINED:
                await self._store.run(self._constrain, cause)
            case Level.STOPPED:
                self._observed.stop(cause.problem("stopped"))

    async def close(self) -> None:
        """Cancels unsent warnings, and lifts the constraint in case the turn is resumed."""
        for steer in self._steers:
            steer.cancel()
        await asyncio.gather(*self._steers, return_exceptions=True)
        if self._lowered_from:
            await self._store.run(self._lift, self._lowered_from)

    async def _steer(self, cause: Cause) -> None:
        taken = False
        try:
            async with asyncio.timeout(STEER_SECONDS):
                taken = await self._observed.steer(f"[Orcalink, not the user] {cause.advice}")
        except Exception:  # the later steps do not depend on the harness
            log.exception("Turn %s could not be steered", self._observed.turn.id)
        finally:
            problem = cause.problem("steered" if taken else "unsteered")
            await self._store.run(turns.note, self._observed.turn, Noticed(problem=problem))

    def _constrain(self, tx: Transaction, cause: Cause) -> None:
        if turn := turns.find(tx, self._observed.turn.id):
            self._lowered_from = None if lowest(turn.cap, "ask") == turn.cap else turn.cap
            turns.lower_cap(tx, turn.id, "ask")
            turns.note(tx, turn, Noticed(problem=cause.problem("constrained")))

    def _lift(self, tx: Transaction, cap: Mode) -> None:
        """Gives the turn its cap back, but no more than a message that steered it allows."""
        turn, column = turns.get(tx, self._observed.turn.id), turns.records.c
        later = column.session == turn.session, column.position > turn.position
        steers = turns.records.find(tx, *later, column.steers)
        turns.records.amend(tx, turn.id, cap=lowest(cap, *(each.cap for each in steers)))

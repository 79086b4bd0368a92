"""Has sessions follow a project that has moved, and prunes worktrees that are done with."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from host_agent.errors import ProblemError
from host_agent.features.review.attributes import BRANCH, LANDED
from host_agent.features.review.occupancy import Occupancy
from host_agent.features.review.placement import Placement
from host_agent.features.review.worktrees import Worktrees
from host_agent.store import sessions, turns
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store, Transaction

log = logging.getLogger(__name__)

IDLE_SECONDS = 24 * 3600
ROUND_SECONDS = 3600


@dataclass(frozen=True)
class Upkeep:
    store: Store
    placement: Placement
    worktrees: Worktrees
    occupancy: Occupancy

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self._follow()
        rounds = asyncio.create_task(self._rounds())
        try:
            yield
        finally:
            rounds.cancel()
            await asyncio.wait([rounds])

    async def _rounds(self) -> None:
        reloaded = self.placement.offer.reloaded
        while True:
            try:
                await self._prune()
                with suppress(TimeoutError):
                    await asyncio.wait_for(reloaded.wait(), ROUND_SECONDS)
                reloaded.clear()
                await self._follow()
            except Exception:
                log.exception("Could not look after the worktrees")
                await asyncio.sleep(ROUND_SECONDS)

    async def _follow(self) -> None:
        for session in await self.store.run(sessions.every):
            with suppress(ProblemError):  # its next turn says what is wrong
                await self.placement.follow(session)

    async def _prune(self) -> None:
        for session in await self.store.run(_idle):
            if session.folder.is_dir() and self.worktrees.holds(session.folder):
                with suppress(ProblemError):
                    await self._prune_one(session)

    async def _prune_one(self, session: SessionRecord) -> None:
        project = await self.placement.project(session)
        worktree = await self.placement.current(session)
        async with self.occupancy.vacant(worktree):
            if session.id in {each.id for each in await self.store.run(_idle)}:
                await asyncio.shield(self.worktrees.prune(project, worktree, BRANCH.of(session)))


def _idle(tx: Transaction) -> list[SessionRecord]:
    """One for each branch that no session has a use for."""
    lately = sessions.used_since(tx, time.time() - IDLE_SECONDS)
    active = {each.id for each in (*lately, *sessions.BACKGROUND.holders(tx))}
    active.update(turn.session for turn in turns.unfinished(tx))
    placed = [(BRANCH.of(each), each) for each in BRANCH.holders(tx)]
    landed = {branch for branch, each in placed if LANDED.of(each)}
    # A team removes its workers' own, and a plan may only be paused.
    busy = {b for b, each in placed if each.id in active or (each.parent and b not in landed)}
    return list({(each.project, b): each for b, each in placed if b not in busy}.values())

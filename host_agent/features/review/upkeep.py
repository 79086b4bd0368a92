"""Has sessions follow a project that has moved, and prunes worktrees that are done with."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from sqlalchemy import select

from host_agent.errors import ProblemError
from host_agent.features.review.occupancy import Occupancy
from host_agent.features.review.placement import Placement
from host_agent.features.review.worktrees import Worktrees
from host_agent.store import sessions, tables, turns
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
        for session in await self.store.run(_sessions):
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
                await asyncio.shield(self.worktrees.prune(project, worktree, session.branch))


def _sessions(tx: Transaction) -> list[SessionRecord]:
    return list(
        map(SessionRecord.model_validate, tx.execute(select(tables.sessions.c.record)).scalars())
    )


def _idle(tx: Transaction) -> list[SessionRecord]:
    """One for each branch that no session has a use for."""
    column = tables.sessions.c
    lately = select(column.id).where(column.used > time.time() - IDLE_SECONDS)
    active = {*tx.execute(lately).scalars(), *(turn.session for turn in turns.unfinished(tx))}
    active.update(sessions.with_terminals(tx))
    placed = [each for each in _sessions(tx) if each.branch]
    landed = {each.branch for each in placed if each.landed}
    # A team removes its workers' own, and a plan may only be paused.
    busy = {e.branch for e in placed if e.id in active or (e.parent and e.branch not in landed)}
    return list({(e.project, e.branch): e for e in placed if e.branch not in busy}.values())

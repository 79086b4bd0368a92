"""Background work: follows moved projects, notices merges made elsewhere, prunes worktrees."""

import asyncio
import hashlib
import logging
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

from host_agent.api.worktree import MergedElsewhere
from host_agent.errors import ProblemError
from host_agent.features.review.attributes import BRANCH, FINISHED, TARGET
from host_agent.features.review.worktrees.contents import branches, user_edits
from host_agent.features.review.worktrees.lifecycle import Worktrees
from host_agent.features.review.worktrees.locks import CheckoutLocks
from host_agent.features.review.worktrees.placement import Placement
from host_agent.store import sessions, turns
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store, Transaction
from host_agent.system.tasks import until_set

log = logging.getLogger(__name__)

IDLE_SECONDS = 24 * 3600
PRUNE_SECONDS = 3600
ROUND_SECONDS = 60


@dataclass(frozen=True)
class Maintenance:
    store: Store
    placement: Placement
    worktrees: Worktrees
    locks: CheckoutLocks
    _refs: dict[str, bytes] = field(default_factory=dict)  # by project, as they were last seen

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
        reloaded, pruned_at = self.placement.offer.reloaded, -math.inf
        while True:
            try:
                await self._notice_merges()
                if time.monotonic() - pruned_at > PRUNE_SECONDS:
                    pruned_at = time.monotonic()
                    await self._prune()
                await until_set(reloaded, ROUND_SECONDS)
                if reloaded.is_set():
                    reloaded.clear()
                    await self._follow()
            except Exception:
                log.exception("Could not look after the worktrees")
                await asyncio.sleep(ROUND_SECONDS)

    async def _follow(self) -> None:
        for session in await self.store.run(sessions.every):
            with suppress(ProblemError):  # its next turn says what is wrong
                await self.placement.follow(session)

    async def _notice_merges(self) -> None:
        """Looks at a project's unmerged worktrees whenever any of its branches has moved."""
        unmerged = [each for each in await self.store.run(_unmerged) if each.folder.is_dir()]
        for name in {each.project for each in unmerged}:
            with suppress(ProblemError):
                project = await self.placement.checkout(name)
                refs = hashlib.sha256((await project.git("show-ref")).output).digest()
                if self._refs.get(name) != refs:
                    self._refs[name] = refs
                    for session in (each for each in unmerged if each.project == name):
                        with suppress(ProblemError):
                            await self._notice_merge(session)

    async def _notice_merge(self, session: SessionRecord) -> None:
        worktree, branch = await self.placement.current(session), BRANCH.of(session)
        work = await user_edits.filter_for(worktree, branch)
        head, target = await worktree.resolve("HEAD"), await branches.target_of(worktree, branch)
        has_commits = head not in (work.meta.start, work.edits)
        if not (has_commits and await branches.is_merged(worktree, head, target)):
            return
        async with self.locks.exclusive(worktree):
            if not (await self.worktrees.loss(worktree, branch)).file_count:
                await self.placement.mark_finished(session, target)
                merged = MergedElsewhere(into=target)
                await self.store.run(Transaction.append, session.id, "", merged)

    async def _prune(self) -> None:
        for session in await self.store.run(_idle):
            if session.folder.is_dir() and self.worktrees.holds(session.folder):
                with suppress(ProblemError):
                    await self._prune_one(session)

    async def _prune_one(self, session: SessionRecord) -> None:
        project = await self.placement.project(session)
        worktree = await self.placement.current(session)
        async with self.locks.exclusive(worktree):
            if session.id in {each.id for each in await self.store.run(_idle)}:
                await asyncio.shield(self.worktrees.prune(project, worktree, BRANCH.of(session)))


def _unmerged(tx: Transaction) -> list[SessionRecord]:
    return [each for each in TARGET.holders(tx) if not FINISHED.of(each)]


def _idle(tx: Transaction) -> list[SessionRecord]:
    """One session of each branch that no session has a use for."""
    lately = sessions.used_since(tx, time.time() - IDLE_SECONDS)
    active = {each.id for each in (*lately, *sessions.BACKGROUND.holders(tx))}
    active.update(turn.session for turn in turns.unfinished(tx))
    placed = [(BRANCH.of(each), each) for each in BRANCH.holders(tx)]
    finished = {branch for branch, each in placed if FINISHED.of(each)}
    # A team removes its workers' own, and a plan may only be paused.
    busy = {b for b, each in placed if each.id in active or (each.parent and b not in finished)}
    return list({(each.project, b): each for b, each in placed if b not in busy}.values())

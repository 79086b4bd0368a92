"""A team's git: its own branch, and a worktree on a branch off that for each worker."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from host_agent.api.worktree import Merged, Pushed
from host_agent.errors import ProblemError
from host_agent.features.review import patches
from host_agent.features.review.attributes import BRANCH
from host_agent.features.review.git import Checkout
from host_agent.features.review.worktrees.contents import copying, metadata, user_edits
from host_agent.features.review.worktrees.lifecycle import Worktrees
from host_agent.features.review.worktrees.locks import CheckoutLocks
from host_agent.features.review.worktrees.merging.merge import merge
from host_agent.features.review.worktrees.merging.pull_request import open_pull_request
from host_agent.features.review.worktrees.merging.submission import Submission
from host_agent.features.review.worktrees.placement import Placement, starting_point
from host_agent.features.teams import records
from host_agent.features.teams.model import Team, Worker
from host_agent.store import sessions
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store


class Workshop:
    def __init__(
        self, store: Store, placement: Placement, worktrees: Worktrees, locks: CheckoutLocks
    ) -> None:
        self._store = store
        self._placement = placement
        self._worktrees = worktrees
        self._locks = locks

    async def branch_off(self, team_id: str, session: SessionRecord) -> Path:
        """Makes a worker's worktree, with all that the team has merged so far."""
        team = await self._store.run(records.team, team_id)
        project = await self._placement.project(session)
        if not team.base:
            lead = await self._store.run(sessions.get, team.lead)
            if not await starting_point(source := await self._placement.current(lead)):
                raise ProblemError("worktree_needs_commit", project=lead.project)
            await self._worktrees.begin(project, team.branch, source, as_commit=True)
            base, notes = await head_of(project, team), metadata.read(project, team.branch)
            await self._store.run(records.change_team, team.id, base=base, target=notes.target)
        head = await head_of(project, team)
        return (await self._worktrees.open(project, BRANCH.of(session), head)).folder

    async def of_worker(self, worker: Worker) -> Checkout:
        return await self._placement.current(await self._store.run(sessions.get, worker.id))

    async def of_team(self, team: Team) -> Checkout:
        """Only the host works in it. It is made again when needed."""
        return await self._worktrees.open(await self._project(team), team.branch, None)

    async def diff(self, team: Team, worker: Worker) -> bytes:
        """What it has that the team's branch lacks, committed or not."""
        worktree = await self.of_worker(worker)
        head = await head_of(worktree, team)
        # In the middle of a merge, what it is merging may or may not be the team's.
        sides = filter(None, ("HEAD", await worktree.resolve("MERGE_HEAD")))
        base = (await worktree.git("merge-base", head, *sides)).text
        session = await self._store.run(sessions.get, worker.id)
        now, _ = await copying.survey(worktree, BRANCH.of(session))
        return (await worktree.git(*patches.COMPARE, "--patch-with-stat", base, now)).output

    async def take_stock(self, team: Team) -> None:
        """Records what the team's branch has changed, for the final card."""
        project = await self._project(team)
        changes = await patches.changes(project, team.base, await head_of(project, team))
        await self._store.run(records.change_team, team.id, changes=changes)

    async def remove_if_merged(self, team_id: str, session: SessionRecord) -> bool:
        """Only a worktree with no file of its own, whose commits the team's branch all has."""
        team = await self._store.run(records.team, team_id)
        project, worktree = await self._project(team), await self._placement.current(session)
        async with self._locks.exclusive(worktree):
            ahead = await worktree.git("rev-list", "-1", "HEAD", f"^{await head_of(project, team)}")
            loss = await self._worktrees.loss(worktree, BRANCH.of(session))
            if ahead.text or not loss.is_nothing:
                return False
            await self._worktrees.remove(
                project, worktree, BRANCH.of(session), keep_branch=loss.keeps_branch
            )
        return True

    async def clear(self, team: Team) -> None:
        """Removes the team's own worktree. Its branch stays, with the team's work alone."""
        project = await self._project(team)
        if self._worktrees.exists(project, team.branch):
            worktree = await self.of_team(team)
            async with self._locks.exclusive(worktree):
                # No agent works there, so what git ignores is only what the check has made.
                loss = await self._worktrees.loss(worktree, team.branch)
                if loss.file_count:
                    return
                await self._worktrees.remove(project, worktree, team.branch, keep_branch=True)
        tip = await user_edits.remove_from(project, team.branch)
        base = metadata.read(project, team.branch).start or team.base
        await self._store.run(records.change_team, team.id, base=base, tip=tip)
        for worker in await self._store.run(records.workers, team.id):
            session = await self._store.run(sessions.get, worker.id)
            if self._worktrees.exists(project, BRANCH.of(session)):
                async with self._locks.exclusive(kept := await self.of_worker(worker)):
                    await user_edits.uncommit(kept, BRANCH.of(session), team.branch)

    async def land(self, team: Team, into: str = "", confirms: str = "") -> Merged:
        """The one place where a team changes the owner's checkout."""
        async with self._landing(team, confirms) as landing:
            return await merge(landing, into)

    async def propose(self, team: Team, confirms: str = "") -> Pushed:
        lead = await self._store.run(sessions.get, team.lead)
        self._placement.offer.check_push(lead.project, team.branch)
        async with self._landing(team, confirms) as landing:
            return await open_pull_request(landing)

    @asynccontextmanager
    async def _landing(self, team: Team, confirms: str) -> AsyncIterator[Submission]:
        project, worktree = await self._project(team), await self.of_team(team)
        message = team.goal.strip().partition("\n")[0][:72] or team.branch
        try:
            yield Submission(
                self._locks, project, worktree, team.branch, message, confirms, hookless=True
            )
        finally:
            with suppress(ProblemError):
                await self.clear(team)

    async def _project(self, team: Team) -> Checkout:
        return await self._placement.project(await self._store.run(sessions.get, team.lead))


async def head_of(checkout: Checkout, team: Team) -> str:
    if head := await checkout.resolve(f"refs/heads/{team.branch}"):
        return head
    raise ProblemError("worktree_gone", branch=team.branch)

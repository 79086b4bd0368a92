"""A team's branch, and for each worker a worktree on a branch off that."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from host_agent.api.worktree import Merged, Pushed
from host_agent.errors import ProblemError
from host_agent.features.review.attributes import BRANCH
from host_agent.features.review.git import Checkout, patches
from host_agent.features.review.service import Review
from host_agent.features.review.worktrees.contents import branches, metadata, user_edits
from host_agent.features.review.worktrees.merging.merge import merge
from host_agent.features.review.worktrees.merging.pull_request import open_pull_request
from host_agent.features.review.worktrees.merging.submission import Submission
from host_agent.features.review.worktrees.placement import starting_point
from host_agent.features.teams import records, status, tables
from host_agent.features.teams.model import Team, Worker
from host_agent.store import sessions
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store

WATCH_SECONDS = 120


@dataclass(frozen=True)
class Branches:
    store: Store
    review: Review

    async def branch_off(self, team_id: str, session: SessionRecord) -> Path:
        """Makes a worker's worktree, with all that the team has merged so far."""
        team = await self.store.run(tables.teams.one, team_id)
        project = await self.review.placement.project(session)
        if not team.base:
            lead = await self.store.run(sessions.get, team.lead)
            if not await starting_point(source := await self.review.placement.current(lead)):
                raise ProblemError("worktree_needs_commit", project=lead.project)
            await self.review.worktrees.begin(project, team.branch, source, as_commit=True)
            base, notes = await head_of(project, team), metadata.read(project, team.branch)
            await self.store.run(tables.teams.amend, team.id, base=base, target=notes.target)
        head = await head_of(project, team)
        return (await self.review.worktrees.open(project, BRANCH.of(session), head)).folder

    async def of_worker(self, worker: Worker) -> Checkout:
        return await self.review.placement.current(await self.store.run(sessions.get, worker.id))

    async def of_team(self, team: Team) -> Checkout:
        """The team's own worktree, in which only the host works. It is made when needed."""
        return await self.review.worktrees.open(await self._project(team), team.branch, None)

    async def note_changes(self, team: Team) -> None:
        """Records what the team's branch has changed, for the final card."""
        project = await self._project(team)
        changes = await patches.changes(project, team.base, await head_of(project, team))
        await self.store.run(tables.teams.amend, team.id, changes=changes)

    async def remove_if_merged(self, team_id: str, session: SessionRecord) -> bool:
        """Removes a worker's worktree if the team's branch has all that is in it."""
        team = await self.store.run(tables.teams.one, team_id)
        project, worktree = await self._project(team), await self.review.placement.current(session)
        async with self.review.locks.exclusive(worktree):
            ahead = await worktree.git("rev-list", "-1", "HEAD", f"^{await head_of(project, team)}")
            loss = await self.review.worktrees.loss(worktree, BRANCH.of(session))
            if ahead.text or not loss.is_nothing:
                return False
            await self.review.worktrees.remove(
                project, worktree, BRANCH.of(session), keep_branch=loss.keeps_branch
            )
        return True

    async def clear(self, team: Team) -> None:
        """Removes the team's own worktree. Its branch stays, with the team's work alone."""
        project = await self._project(team)
        if self.review.worktrees.exists(project, team.branch):
            worktree = await self.of_team(team)
            async with self.review.locks.exclusive(worktree):
                # No agent works there, so what git ignores is only what the check has made.
                loss = await self.review.worktrees.loss(worktree, team.branch)
                if loss.file_count:
                    return
                await self.review.worktrees.remove(project, worktree, team.branch, keep_branch=True)
        tip = await user_edits.remove_from(project, team.branch)
        base = metadata.read(project, team.branch).start or team.base
        await self.store.run(tables.teams.amend, team.id, base=base, tip=tip)
        for worker in await self.store.run(records.workers, team.id):
            branch = BRANCH.of(await self.store.run(sessions.get, worker.id))
            if self.review.worktrees.exists(project, branch):
                async with self.review.locks.exclusive(kept := await self.of_worker(worker)):
                    await user_edits.uncommit(kept, branch, team.branch)

    async def merge(self, team: Team, into: str = "", confirms: str = "") -> Merged:
        """Merges the team's branch. Nothing else of a team changes the owner's checkout."""
        async with self._submission(team, confirms) as submission:
            merged = await merge(submission, into)
        if merged.into:
            await self.store.run(tables.teams.amend, team.id, merged_into=merged.into)
        return merged

    async def notice_merge(self, team: Team) -> None:
        """Tells the chat if an ended team's branch was merged by other means than its button."""
        if team.state != "ended" or team.merged_into or not team.changes.files:
            return
        with suppress(ProblemError):  # the project is gone, or the commit
            project = await self._project(team)
            head = await project.tip(team.branch) or team.tip
            target = await branches.current_name(project, team.target)
            if head and await branches.is_merged(project, head, target):
                await self.store.run(tables.teams.amend, team.id, merged_into=target)
                await self.store.run(status.announce, team.id)

    async def watch_for_merges(self) -> None:
        while True:
            await asyncio.sleep(WATCH_SECONDS)
            for team in await self.store.run(tables.teams.find):
                await self.notice_merge(team)

    async def propose(self, team: Team, confirms: str = "") -> Pushed:
        lead = await self.store.run(sessions.get, team.lead)
        self.review.placement.offer.check_push(lead.project, team.branch)
        async with self._submission(team, confirms) as submission:
            return await open_pull_request(submission)

    @asynccontextmanager
    async def _submission(self, team: Team, confirms: str) -> AsyncIterator[Submission]:
        project, worktree = await self._project(team), await self.of_team(team)
        message = team.goal.strip().partition("\n")[0][:72] or team.branch
        try:
            yield Submission(
                self.review.locks, project, worktree, team.branch, message, confirms, hookless=True
            )
        finally:
            with suppress(ProblemError):
                await self.clear(team)

    async def _project(self, team: Team) -> Checkout:
        return await self.review.placement.project(await self.store.run(sessions.get, team.lead))


async def head_of(checkout: Checkout, team: Team) -> str:
    if head := await checkout.tip(team.branch):
        return head
    raise ProblemError("worktree_gone", branch=team.branch)

"""Serves the orders that merge, push or discard a session's worktree."""

from dataclasses import dataclass

from host_agent.api import worktree as api
from host_agent.errors import ProblemError
from host_agent.features.review.attributes import BRANCH, TARGET
from host_agent.features.review.git import Checkout, patches
from host_agent.features.review.history import changesets
from host_agent.features.review.worktrees.contents import metadata
from host_agent.features.review.worktrees.merging.merge import merge
from host_agent.features.review.worktrees.merging.pull_request import open_pull_request
from host_agent.features.review.worktrees.merging.submission import Submission
from host_agent.features.review.worktrees.placement import Placement
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store

Submit = api.Merge | api.OpenPullRequest


@dataclass(frozen=True)
class WorktreeOrders:
    store: Store
    placement: Placement

    async def merge(self, order: api.Merge, session: SessionRecord) -> api.Merged:
        if question := await self._question(order, order.into):
            return api.Merged(unconfirmed=question)
        merged = await merge(await self._submission(order, session), order.into)
        if not merged.unconfirmed:
            await self.placement.mark_finished(session, merged.into)
        return merged

    async def pull_request(self, order: api.OpenPullRequest, session: SessionRecord) -> api.Pushed:
        self.placement.offer.check_push(session.project, BRANCH.of(session))
        if question := await self._question(order, ""):
            return api.Pushed(unconfirmed=question)
        return await open_pull_request(await self._submission(order, session))

    async def set_message(self, order: api.SetMessage, session: SessionRecord) -> api.MessageSet:
        """Sets it for the project's last refused branch, which may be a team's or a plan's."""
        project = await self.placement.project(session)
        if not (refused := [m for m in metadata.read_all(project) if m.message_refused_at]):
            raise ProblemError("no_refused_message")
        last = max(refused, key=lambda each: each.message_refused_at)
        with metadata.editing(project, last.branch) as meta:
            meta.message = order.message
        return api.MessageSet(branch=meta.branch)

    async def discard(self, order: api.Discard, session: SessionRecord) -> api.Discarded:
        project, worktree, branch = await self._locate(session)
        async with self.placement.locks.exclusive(worktree):
            loss = await self.placement.worktrees.discard(project, worktree, branch, order.confirms)
        if not loss:
            await self.placement.mark_finished(session, TARGET.of(session))
        return api.Discarded(unconfirmed=loss)

    async def _question(self, order: Submit, into: str) -> api.Confirmation | None:
        """Asks first if the button was on an older result, and later turns have changed files."""
        later = patches.named(await self.store.run(changesets.files_changed, order.later_turns))
        return api.Confirmation(into=into, later=later) if later else None

    async def _submission(self, order: Submit, session: SessionRecord) -> Submission:
        project, worktree, branch = await self._locate(session)
        message = order.message.strip() or branch
        by_host = bool(session.parent)  # a plan's
        submission = Submission(
            self.placement.locks, project, worktree, branch, message, order.confirms, by_host
        )
        if order.include:
            await submission.include(order.include)
        return submission

    async def _locate(self, session: SessionRecord) -> tuple[Checkout, Checkout, str]:
        """The project's own checkout, and the session's worktree and branch."""
        if not self.placement.has_worktree(session):
            raise ProblemError("no_worktree")
        project = await self.placement.project(session)
        return project, await self.placement.current(session), BRANCH.of(session)

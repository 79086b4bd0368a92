"""Carries out the orders that merge, push or discard a session's worktree."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from host_agent.api import worktree as api
from host_agent.api.invokes import Receipt
from host_agent.errors import ProblemError
from host_agent.invokes import InvokeTable
from host_agent.review import landing
from host_agent.review.git import Checkout
from host_agent.review.occupancy import Occupancy
from host_agent.review.placement import Placement
from host_agent.review.worktrees import Worktrees
from host_agent.store.sessions import SessionRecord


@dataclass(frozen=True)
class WorktreeOrders:
    placement: Placement
    worktrees: Worktrees
    occupancy: Occupancy

    def serve(self, table: InvokeTable, in_session: Callable[..., Awaitable[Receipt]]) -> None:
        table.errand(api.Merge, partial(in_session, self._merge))
        table.errand(api.OpenPullRequest, partial(in_session, self._pull_request))
        table.errand(api.Discard, partial(in_session, self._discard))

    async def _merge(self, order: api.Merge, session: SessionRecord) -> api.Merged:
        project, worktree = await self._checkouts(session)
        async with self.occupancy.vacant(worktree), self.occupancy.vacant(project):
            head = await landing.commit(worktree, order.message.strip() or session.branch)
            return await landing.merge(project, head, session.branch)

    async def _pull_request(self, order: api.OpenPullRequest, session: SessionRecord) -> api.Pushed:
        self.placement.offer.check_push(session.project, session.branch)
        _, worktree = await self._checkouts(session)
        async with self.occupancy.vacant(worktree):
            head = await landing.commit(worktree, order.message.strip() or session.branch)
        return await landing.propose(worktree, head, session.branch)

    async def _discard(self, order: api.Discard, session: SessionRecord) -> api.Discarded:
        project, worktree = await self._checkouts(session)
        async with self.occupancy.vacant(worktree):
            loss = await self.worktrees.discard(project, worktree, session.branch, order.confirms)
        return api.Discarded(unconfirmed=loss)

    async def _checkouts(self, session: SessionRecord) -> tuple[Checkout, Checkout]:
        """The project's own, and the session's worktree."""
        if not self.worktrees.holds(session.folder):
            raise ProblemError("no_worktree")
        return await self.placement.project(session), await self.placement.current(session)

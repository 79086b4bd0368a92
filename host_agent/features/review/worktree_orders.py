"""Carries out the orders that merge, push or discard a session's worktree."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial

from host_agent.api import worktree as api
from host_agent.api.invokes import Receipt
from host_agent.errors import ProblemError
from host_agent.features.review.attributes import BRANCH, TARGET
from host_agent.features.review.git import Checkout
from host_agent.features.review.landing import Landing
from host_agent.features.review.occupancy import Occupancy
from host_agent.features.review.placement import Placement
from host_agent.features.review.worktrees import Worktrees
from host_agent.link.invokes import InvokeTable
from host_agent.store.sessions import SessionRecord


@dataclass(frozen=True)
class WorktreeOrders:
    placement: Placement
    worktrees: Worktrees
    occupancy: Occupancy

    def serve(self, table: InvokeTable, in_session: Callable[..., Awaitable[Receipt]]) -> None:
        table.at_most_once(api.Merge, partial(in_session, self._merge))
        table.at_most_once(api.OpenPullRequest, partial(in_session, self._pull_request))
        table.at_most_once(api.Discard, partial(in_session, self._discard))

    async def _merge(self, order: api.Merge, session: SessionRecord) -> api.Merged:
        merged = await (await self._landing(order, session)).merge(order.into)
        if not merged.unconfirmed:
            await self.placement.note_landed(session, merged.into)
        return merged

    async def _pull_request(self, order: api.OpenPullRequest, session: SessionRecord) -> api.Pushed:
        self.placement.offer.check_push(session.project, BRANCH.of(session))
        return await (await self._landing(order, session)).propose()

    async def _discard(self, order: api.Discard, session: SessionRecord) -> api.Discarded:
        project, worktree = await self._checkouts(session)
        async with self.occupancy.vacant(worktree):
            loss = await self.worktrees.discard(
                project, worktree, BRANCH.of(session), order.confirms
            )
        if not loss:
            await self.placement.note_landed(session, TARGET.of(session))
        return api.Discarded(unconfirmed=loss)

    async def _landing(
        self, order: api.Merge | api.OpenPullRequest, session: SessionRecord
    ) -> Landing:
        project, worktree = await self._checkouts(session)
        message = order.message.strip() or BRANCH.of(session)
        by_host = bool(session.parent)  # a plan's
        return Landing(
            self.occupancy, project, worktree, BRANCH.of(session), message, order.confirms, by_host
        )

    async def _checkouts(self, session: SessionRecord) -> tuple[Checkout, Checkout]:
        """The project's own, and the session's worktree."""
        if not self.placement.has_worktree(session):
            raise ProblemError("no_worktree")
        return await self.placement.project(session), await self.placement.current(session)

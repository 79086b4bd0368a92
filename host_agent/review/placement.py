"""Decides which checkout a session's turn runs in."""

import hashlib

from sqlalchemy import select

from host_agent.api.events import Noticed
from host_agent.api.values import Problem
from host_agent.errors import ProblemError
from host_agent.processes import Spawner
from host_agent.review.git import Checkout, locate
from host_agent.review.occupancy import Occupancy
from host_agent.review.worktrees import Worktrees
from host_agent.store import sessions, tables, turns
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store, Transaction
from host_agent.store.turns import TurnRecord
from host_agent.workstation import Offer


class Placement:
    def __init__(
        self,
        store: Store,
        offer: Offer,
        spawner: Spawner,
        worktrees: Worktrees,
        occupancy: Occupancy,
    ) -> None:
        self._store = store
        self.offer = offer
        self._spawner = spawner
        self._worktrees = worktrees
        self._occupancy = occupancy
        self._last: dict[str, Checkout] = {}  # of each session that is awake

    async def project(self, session: SessionRecord) -> Checkout:
        """The project's own checkout."""
        return await self.checkout(session.project)

    async def checkout(self, project: str) -> Checkout:
        self.offer.check_project(project)
        if checkout := await locate(self._spawner, self.offer.settings.projects[project].path):
            return checkout
        raise ProblemError("needs_git", project=project)

    async def current(self, session: SessionRecord) -> Checkout:
        """Where the session has been working. A worktree that has vanished is made again."""
        project, branch = await self.project(session), session.branch
        if not self._worktrees.holds(session.folder):
            return project
        vanished = not self._worktrees.exists(project, branch)
        worktree = await self._worktrees.open(project, branch, None)
        if vanished:  # the person has to know before they act on it
            raise ProblemError("worktree_remade", branch=branch)
        return worktree

    async def enter(self, session: SessionRecord, turn: TurnRecord) -> Checkout | None:
        """None if the project has no git. Whatever happens, `leave` has to follow."""
        if (last := self._last.get(session.id)) and last.is_at(session.folder):
            checkout = last
        elif session.branch:
            checkout = await self._on_branch(session, turn)
        elif found := await locate(self._spawner, session.folder):
            checkout = found
        else:
            return None
        # An agent's history belongs to its folder, so a session can move only before it has any.
        movable = not (turn.shell or session.conversations)
        movable = movable and not await self._store.run(_has_begun, session.id)
        if not await self._occupancy.enter(checkout, turn.id, alone=movable):
            checkout = await self._aside(checkout, session, turn)
            await self._occupancy.enter(checkout, turn.id)
        self._last[session.id] = checkout
        return checkout

    def leave(self, turn: TurnRecord) -> None:
        self._occupancy.leave(turn.id)

    def release(self, session: str) -> None:
        self._last.pop(session, None)

    async def _on_branch(self, session: SessionRecord, turn: TurnRecord) -> Checkout:
        project, branch = await self.project(session), session.branch
        if not self._worktrees.holds(session.folder):
            if not (start := await starting_point(project)):
                raise ProblemError("worktree_needs_commit", project=session.project)
            return await self._move(session, project, branch, start)
        vanished = not self._worktrees.exists(project, branch)
        worktree = await self._worktrees.open(project, branch, None)
        if vanished:
            await self._tell(turn, Problem(code="worktree_remade", values={"branch": branch}))
        return worktree

    async def _aside(self, busy: Checkout, session: SessionRecord, turn: TurnRecord) -> Checkout:
        if not (start := await starting_point(busy)):
            await self._tell(turn, Problem(code="checkout_shared"))
            return busy
        branch = f"orcalink/{hashlib.sha256(session.id.encode()).hexdigest()[:6]}"
        worktree = await self._move(session, await self.project(session), branch, start)
        await self._tell(turn, Problem(code="own_worktree", values={"branch": branch}))
        return worktree

    async def _move(
        self, session: SessionRecord, project: Checkout, branch: str, start: str
    ) -> Checkout:
        worktree = await self._worktrees.open(project, branch, start)
        await self._store.run(sessions.change, session.id, folder=worktree.folder, branch=branch)
        return worktree

    async def _tell(self, turn: TurnRecord, problem: Problem) -> None:
        await self._store.run(turns.note, turn, Noticed(problem=problem))


async def starting_point(checkout: Checkout) -> str:
    """The commit that a worktree would begin at, if that has the project's folder."""
    committed = await checkout.resolve(f"HEAD:{checkout.prefix}")
    return committed and await checkout.resolve("HEAD")


def _has_begun(tx: Transaction, session: str) -> bool:
    column = tables.turns.c
    ran = column.state.in_(("done", "failed", "interrupted", "resumed"))
    prompted = ~column.record["shell"].as_boolean()
    query = select(column.id).where(ran, column.session == session, prompted).limit(1)
    return tx.execute(query).first() is not None

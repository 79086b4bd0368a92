"""A plan's worktree and session: made when it is first submitted, and put in order at its end."""

from host_agent.api.events import Noticed
from host_agent.api.values import Problem, Setup
from host_agent.errors import ProblemError
from host_agent.plans import checkpoints, records
from host_agent.plans.driver import WORKSHOP
from host_agent.plans.model import Plan
from host_agent.resting import at_rest
from host_agent.review import patches
from host_agent.review import records as recordings
from host_agent.review.placement import starting_point
from host_agent.review.service import Review
from host_agent.store import sessions, turns
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store, Transaction
from host_agent.store.turns import TurnRecord


class Site:
    def __init__(self, store: Store, review: Review) -> None:
        self._store = store
        self._placement = review.placement
        self._worktrees = review.worktrees
        self._occupancy = review.occupancy

    async def base_for(self, home: SessionRecord) -> str:
        if base := await starting_point(await self._placement.current(home)):
            return base
        raise ProblemError("worktree_needs_commit", project=home.project)

    async def open(self, plan_id: str, turn: TurnRecord) -> None:
        plan = await self._store.run(records.get, plan_id)
        if plan.base:
            return
        home = await self._store.run(sessions.get, plan.home)
        project = await self._placement.project(home)
        worktree = await self._worktrees.open(project, plan.branch, await self.base_for(home))
        offer = self._placement.offer
        # The highest mode, so that it is bounded by its home's alone, as that changes.
        changes = {"mode": offer.settings.max_mode, "branch": plan.branch}
        setup = Setup.model_validate(home.model_dump() | changes)
        place = {"folder": worktree.folder, "parent": home.id, "label": WORKSHOP, "plan": plan.id}
        session = offer.new_session(plan.workshop, setup).model_copy(update=place)
        await self._store.run(_settle, session, await worktree.resolve("HEAD"))
        checkout = await self._placement.current(home)
        if dirty := [path for _, path in await checkout.status()]:
            left_out = Problem(code="plan_uncommitted", detail=patches.listing(dirty))
            await self._store.run(turns.note, turn, Noticed(problem=left_out))

    async def clear(self, plan: Plan) -> None:
        """Leaves the worktree at the last checkpoint, or removes it if nothing has run in it."""
        await at_rest(self._store, plan.judge)
        await at_rest(self._store, plan.workshop)
        session = await self._store.run(sessions.get, plan.workshop)
        project = await self._placement.project(session)
        worktree = await self._worktrees.open(project, plan.branch, None)
        async with self._occupancy.vacant(worktree):
            await checkpoints.roll_back(worktree, plan)
            if not plan.steps:
                loss = await self._worktrees.discard(project, worktree, plan.branch, "")
                assert loss, "no loss has an empty fingerprint"
                await self._worktrees.discard(project, worktree, plan.branch, loss.fingerprint)


def record_diff(tx: Transaction, plan: Plan) -> None:
    """As one turn with the plan's id, so that review can show the whole of it."""
    session = sessions.get(tx, plan.workshop)
    whole = recordings.Recording(
        turn=plan.id,
        session=session.id,
        project=session.project,
        folder=session.folder,
        state="changed",
        before=plan.base,
        after=plan.checkpoint,
        changes=plan.changes,
    )
    recordings.add(tx, whole)


def _settle(tx: Transaction, session: SessionRecord, base: str) -> None:
    sessions.save(tx, session)
    records.save(tx, records.get(tx, session.plan).but(base=base, checkpoint=base))

"""A plan's worktree and session: made when it is first submitted, and put in order at its end."""

from host_agent.api.values import Setup
from host_agent.errors import ProblemError
from host_agent.features.plans import checkpoints, records
from host_agent.features.plans.attributes import PLAN
from host_agent.features.plans.driver import WORKSHOP
from host_agent.features.plans.model import Plan
from host_agent.features.review import records as recordings
from host_agent.features.review.attributes import TARGET
from host_agent.features.review.service import Review
from host_agent.features.review.worktrees.contents import committing, metadata, user_edits
from host_agent.features.review.worktrees.placement import starting_point
from host_agent.sessions.idle import until_idle
from host_agent.store import sessions
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store, Transaction
from host_agent.store.turns import TurnRecord


class Site:
    def __init__(self, store: Store, review: Review) -> None:
        self._store = store
        self._placement = review.placement
        self._worktrees = review.worktrees
        self._locks = review.locks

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
        await self.base_for(home)
        source = await self._placement.current(home)
        worktree = await self._worktrees.begin(project, plan.branch, source, as_commit=True)
        offer = self._placement.offer
        # The highest mode, so that it is bounded by its home's alone, as that changes.
        changes = {"mode": offer.settings.max_mode, "branch": plan.branch}
        setup = Setup.model_validate(home.model_dump() | changes)
        session = offer.new_session(plan.workshop, setup).at(worktree.folder)
        session = PLAN.on(session.under(home.id, WORKSHOP), plan.id)
        session = TARGET.on(session, metadata.read(project, plan.branch).target)
        await self._store.run(_settle, session, await worktree.resolve("HEAD"))

    async def clear(self, plan: Plan) -> None:
        """Leaves the worktree at the last checkpoint, or removes it if nothing was made in it."""
        await until_idle(self._store, plan.judge)
        await until_idle(self._store, plan.workshop)
        session = await self._store.run(sessions.get, plan.workshop)
        project = await self._placement.project(session)
        worktree = await self._worktrees.open(project, plan.branch, None)
        async with self._locks.exclusive(worktree):
            await checkpoints.roll_back(worktree, plan)
            await committing.reset(worktree, await user_edits.remove_from(worktree, plan.branch))
            if not plan.steps and (await self._worktrees.loss(worktree, plan.branch)).is_nothing:
                await self._worktrees.remove(project, worktree, plan.branch, keep_branch=False)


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
    records.save(
        tx,
        records.get(tx, PLAN.of(session)).but(
            base=base, checkpoint=base, target=TARGET.of(session)
        ),
    )

"""A plan's worktree and session: made when it is first submitted, and put in order at its end."""

from host_agent.api.values import Setup
from host_agent.errors import ProblemError
from host_agent.features.plans import checkpoints, machine, records
from host_agent.features.plans.driver import WORK
from host_agent.features.plans.model import Plan
from host_agent.features.plans.records import PLAN
from host_agent.features.review.attributes import TARGET
from host_agent.features.review.history import changesets
from host_agent.features.review.service import Review
from host_agent.features.review.worktrees.contents import committing, metadata, user_edits
from host_agent.features.review.worktrees.placement import starting_point
from host_agent.sessions.idle import until_idle
from host_agent.store import sessions
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Store, Transaction


class PlanWorktrees:
    def __init__(self, store: Store, review: Review) -> None:
        self._store = store
        self._placement = review.placement
        self._worktrees = review.worktrees
        self._locks = review.locks

    async def base_for(self, parent: SessionRecord) -> str:
        if base := await starting_point(await self._placement.current(parent)):
            return base
        raise ProblemError("worktree_needs_commit", project=parent.project)

    async def open(self, plan_id: str) -> None:
        plan = await self._store.run(records.get, plan_id)
        if plan.base:
            return
        parent = await self._store.run(sessions.get, plan.parent)
        project = await self._placement.project(parent)
        await self.base_for(parent)
        source = await self._placement.current(parent)
        worktree = await self._worktrees.begin(project, plan.branch, source, as_commit=True)
        offer = self._placement.offer
        # The highest mode, so that it is bounded by its parent's alone, as that changes.
        changes = {"mode": offer.settings.max_mode, "branch": plan.branch}
        setup = Setup.model_validate(parent.model_dump() | changes)
        session = offer.new_session(plan.work_session, setup).at(worktree.folder)
        session = PLAN.on(session.under(parent.id, WORK), plan.id)
        session = TARGET.on(session, metadata.read(project, plan.branch).target)
        await self._store.run(_record, session, await worktree.resolve("HEAD"))

    async def clear(self, plan: Plan) -> list[str]:
        """Rolls the worktree back, or removes an unused one. Returns the attempts' branches."""
        await until_idle(self._store, plan.judge)
        await until_idle(self._store, plan.work_session)
        session = await self._store.run(sessions.get, plan.work_session)
        project = await self._placement.project(session)
        worktree = await self._worktrees.open(project, plan.branch, None)
        async with self._locks.exclusive(worktree):
            await checkpoints.roll_back(worktree, plan)
            await committing.reset(worktree, await user_edits.remove_from(worktree, plan.branch))
            if not plan.steps and (await self._worktrees.loss(worktree, plan.branch)).is_nothing:
                await self._worktrees.remove(project, worktree, plan.branch, keep_branch=False)
        return await checkpoints.attempts(project, plan)


def record_diff(tx: Transaction, plan: Plan) -> None:
    """Records all its changes as one turn with the plan's id, for Diff to show."""
    session = sessions.get(tx, plan.work_session)
    whole = changesets.Changeset(
        turn=plan.id,
        session=session.id,
        project=session.project,
        folder=session.folder,
        state="applied",
        before=plan.base,
        after=plan.checkpoint,
        changes=plan.changes,
    )
    changesets.save(tx, whole)


def _record(tx: Transaction, session: SessionRecord, base: str) -> None:
    sessions.save(tx, session)
    plan = records.get(tx, PLAN.of(session))
    records.save(tx, machine.given_worktree(plan, base, TARGET.of(session)))

"""Puts plans together: their tools, their part in each turn, their orders and their endings."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from host_agent.api.values import Problem
from host_agent.errors import ProblemError
from host_agent.features.plans import machine, records
from host_agent.features.plans.driver import Driver
from host_agent.features.plans.host_phases import HostPhases, Lessons
from host_agent.features.plans.observer import Drafting, Executing
from host_agent.features.plans.orders import Orders
from host_agent.features.plans.records import PLAN
from host_agent.features.plans.tools import Tools
from host_agent.features.plans.worktrees import PlanWorktrees, record_diff
from host_agent.features.review.service import Review
from host_agent.sessions.observers import Observed, Observer
from host_agent.sessions.session import Sessions
from host_agent.store.transaction import Store, Transaction
from host_agent.system.processes import Spawner
from host_agent.workstation.rights import Rights

log = logging.getLogger(__name__)


class Plans:
    def __init__(
        self,
        store: Store,
        rights: Rights,
        active: Sessions,
        review: Review,
        spawner: Spawner,
        memory: Lessons,
    ) -> None:
        self._store = store
        self._memory = memory
        self._closing: asyncio.Queue[str] = asyncio.Queue()  # each plan comes once
        self._driver = driver = Driver(rights, active, self._closing.put_nowait)
        self._worktrees = worktrees = PlanWorktrees(store, review)
        self._phases = HostPhases(store, review.placement, spawner, memory)
        self.tools = Tools(store, rights.offer, driver, worktrees).all()
        self.serve = Orders(store, rights, driver, worktrees).serve
        store.follow(driver.follow)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Closes plans in the background. What a stop cuts short is taken up at the next start."""
        await self._store.run(self._driver.recover)
        closing = asyncio.create_task(self._close())
        try:
            yield
        finally:
            closing.cancel()
            await asyncio.wait([closing])

    def observe(self, observed: Observed) -> Observer:
        if not PLAN.of(observed.session) or observed.harness.capabilities.takes_commands:
            return Observer(observed)
        if observed.session.parent:
            return Executing(self._store, self._driver, self._phases, self._memory, observed)
        return Drafting(self._store, self._memory, observed)

    async def _close(self) -> None:
        while plan_id := await self._closing.get():
            plan, problem = await self._store.run(records.get, plan_id), None
            attempts: list[str] = []
            try:
                if plan.base:
                    attempts = await self._worktrees.clear(plan)
            except ProblemError as error:  # the last card is due even if git fails
                problem = error.problem
            except Exception as error:
                log.exception("Could not clear the worktree of plan %s", plan_id)
                problem = Problem(code="host_failed", detail=repr(error))
            await self._store.run(self._end, plan_id, attempts, problem)

    def _end(
        self, tx: Transaction, plan_id: str, attempts: list[str], problem: Problem | None
    ) -> None:
        plan = records.get(tx, plan_id)
        if plan.changes.files:
            record_diff(tx, plan)
        self._driver.enter(tx, machine.ended(plan, attempts, problem))

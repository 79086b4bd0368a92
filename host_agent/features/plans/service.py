"""Puts plans together: their tools, their part in each turn, their orders and their endings."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from host_agent.api.values import Problem
from host_agent.errors import ProblemError
from host_agent.features.plans import records
from host_agent.features.plans.attributes import PLAN
from host_agent.features.plans.chores import Chores, Lessons
from host_agent.features.plans.driver import Driver
from host_agent.features.plans.observer import Drafting, Executing
from host_agent.features.plans.orders import Orders
from host_agent.features.plans.site import Site, record_diff
from host_agent.features.plans.tools import Tools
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
        awake: Sessions,
        review: Review,
        spawner: Spawner,
        memory: Lessons,
    ) -> None:
        self._store = store
        self._memory = memory
        self._closing: asyncio.Queue[str] = asyncio.Queue()  # each plan comes once
        self._driver = driver = Driver(rights, awake, self._closing.put_nowait)
        self._site = site = Site(store, review)
        self._chores = Chores(store, review.placement, spawner, memory)
        self.tools = Tools(store, rights.offer, driver, site).all()
        self.serve = Orders(store, rights, driver, site).serve
        store.follow(driver.follow)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Within the sessions' own. An ending that is cut short is taken up at the next start."""
        await self._store.run(self._driver.recover)
        winding_up = asyncio.create_task(self._wind_up())
        try:
            yield
        finally:
            winding_up.cancel()
            await asyncio.wait([winding_up])

    def observe(self, observed: Observed) -> Observer:
        if not PLAN.of(observed.session) or observed.harness.capabilities.takes_commands:
            return Observer(observed)
        if observed.session.parent:
            return Executing(self._store, self._driver, self._chores, self._memory, observed)
        return Drafting(self._store, self._memory, observed)

    async def _wind_up(self) -> None:
        while plan_id := await self._closing.get():
            plan, problem = await self._store.run(records.get, plan_id), None
            try:
                if plan.base:
                    await self._site.clear(plan)
            except ProblemError as error:  # the last card is due even if git fails
                problem = error.problem
            except Exception as error:
                log.exception("Could not clear the worktree of plan %s", plan_id)
                problem = Problem(code="host_failed", detail=repr(error))
            await self._store.run(self._end, plan_id, problem)

    def _end(self, tx: Transaction, plan_id: str, problem: Problem | None) -> None:
        plan = records.get(tx, plan_id)
        if plan.changes.files:
            record_diff(tx, plan)
        self._driver.enter(tx, plan.but(phase="ended", problem=problem))

"""Joins plans to the host: their tools, their part in each turn, their orders and endings."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from host_agent.api.values import Problem
from host_agent.errors import ProblemError
from host_agent.features import Feature
from host_agent.features.plans import machine, records
from host_agent.features.plans.driver import Driver
from host_agent.features.plans.host_phases import HostPhases, Lessons
from host_agent.features.plans.observer import observe
from host_agent.features.plans.orders import Orders
from host_agent.features.plans.tools import Tools
from host_agent.features.plans.worktrees import PlanWorktrees, record_diff
from host_agent.features.review.service import Review
from host_agent.sessions.session import Sessions
from host_agent.store.transaction import Store, Transaction
from host_agent.system.processes import Spawner
from host_agent.system.tasks import started
from host_agent.workstation.rights import Rights

log = logging.getLogger(__name__)


def plans_feature(
    store: Store, rights: Rights, active: Sessions, review: Review, spawner: Spawner, notes: Lessons
) -> Feature:
    closing: asyncio.Queue[str] = asyncio.Queue()  # each plan comes once
    driver, worktrees = Driver(rights, active, closing.put_nowait), PlanWorktrees(store, review)
    phases = HostPhases(store, rights.offer, review.placement, spawner, notes)
    store.follow(driver.follow)

    async def close_each() -> None:
        while plan_id := await closing.get():
            await store.run(_end, driver, plan_id, *await _clear(store, worktrees, plan_id))

    @asynccontextmanager
    async def background() -> AsyncIterator[None]:
        """Closes plans. What a stop cuts short is taken up at the next start."""
        await store.run(driver.recover)
        async with started(close_each()):
            yield

    return Feature(
        observe=partial(observe, driver, phases),
        serve=Orders(store, rights, driver, worktrees).serve,
        tools=Tools(store, rights.offer, driver, worktrees).all(),
        background=background,
    )


async def _clear(
    store: Store, worktrees: PlanWorktrees, plan_id: str
) -> tuple[list[str], Problem | None]:
    """The attempts' branches, or what went wrong: the last card is due even if git fails."""
    plan = await store.run(records.get, plan_id)
    try:
        return await worktrees.clear(plan) if plan.base else [], None
    except ProblemError as error:
        return [], error.problem
    except Exception as error:
        log.exception("Could not clear the worktree of plan %s", plan_id)
        return [], Problem(code="host_failed", detail=repr(error))


def _end(
    tx: Transaction, driver: Driver, plan_id: str, attempts: list[str], problem: Problem | None
) -> None:
    plan = records.get(tx, plan_id)
    if plan.changes.files:
        record_diff(tx, plan)
    driver.enter(tx, machine.ended(plan, attempts, problem))

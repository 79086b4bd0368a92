"""Wakes when the next job is due. APScheduler keeps the timer, and the store keeps the jobs."""

import logging
from datetime import UTC, datetime, timedelta
from typing import Any

from gateway.calls import GatewayInfo
from gateway.features.schedules.jobs import JobsChanged
from gateway.features.schedules.runs import run_due
from gateway.keyed_tasks import KeyedTasks
from gateway.store.transaction import Store

# A timer notices neither a clock that is set nor a computer that sleeps.
RECHECK_SECONDS = 15


class Scheduler:
    def __init__(self, store: Store, gateway: GatewayInfo) -> None:
        self._store = store
        self._gateway = gateway
        self._tasks = KeyedTasks[JobsChanged](lambda _: self._run_due())
        self._timer: Any = None  # until there is a job

    async def run(self) -> None:
        try:
            with self._store.listening(JobsChanged, self._tasks.wake):
                await self._wake()
                await self._tasks.run()
        finally:
            if self._timer:
                self._timer.shutdown()

    async def _wake(self) -> None:
        self._tasks.wake(JobsChanged())

    async def _run_due(self) -> float | None:
        if (seconds := await self._store.run(run_due, self._gateway)) is None:
            return None
        if seconds:
            self._timer = self._timer or _started_timer()
            self._timer.add_job(
                self._wake,
                "date",
                run_date=datetime.now(UTC) + timedelta(seconds=seconds),
                id="next",
                replace_existing=True,
                misfire_grace_time=None,
            )
        return RECHECK_SECONDS


def _started_timer() -> Any:
    from apscheduler.schedulers.asyncio import AsyncIOScheduler  # type: ignore[import-untyped]

    logging.getLogger("apscheduler").setLevel(logging.ERROR)  # or it logs each wake-up three times
    scheduler = AsyncIOScheduler(timezone=UTC)
    scheduler.start()
    return scheduler

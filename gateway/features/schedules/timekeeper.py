"""Has APScheduler ring when the next job is due. What then runs is the store's to decide."""

import logging
from datetime import UTC, datetime, timedelta
from typing import Any

from gateway.calls import About
from gateway.features.schedules.jobs import JobsChanged
from gateway.features.schedules.runs import run_due
from gateway.keyed_tasks import KeyedTasks
from gateway.store.transaction import Store

# A timer notices neither a clock that is set nor a computer that sleeps.
RECHECK_SECONDS = 15


class Timekeeper:
    def __init__(self, store: Store, about: About) -> None:
        self._store = store
        self._about = about
        self._tasks = KeyedTasks[JobsChanged](lambda _: self._look())
        self._scheduler: Any = None  # until there is a job

    async def run(self) -> None:
        try:
            with self._store.listening(JobsChanged, self._tasks.wake):
                await self._ring()
                await self._tasks.run()
        finally:
            if self._scheduler:
                self._scheduler.shutdown()

    async def _ring(self) -> None:
        self._tasks.wake(JobsChanged())

    async def _look(self) -> float | None:
        if (seconds := await self._store.run(run_due, self._about)) is None:
            return None
        if seconds:
            self._scheduler = self._scheduler or _started_scheduler()
            self._scheduler.add_job(
                self._ring,
                "date",
                run_date=datetime.now(UTC) + timedelta(seconds=seconds),
                id="next",
                replace_existing=True,
                misfire_grace_time=None,
            )
        return RECHECK_SECONDS


def _started_scheduler() -> Any:
    from apscheduler.schedulers.asyncio import AsyncIOScheduler  # type: ignore[import-untyped]

    logging.getLogger("apscheduler").setLevel(logging.ERROR)  # or it logs each ring three times
    scheduler = AsyncIOScheduler(timezone=UTC)
    scheduler.start()
    return scheduler

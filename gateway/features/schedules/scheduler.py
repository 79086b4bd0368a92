"""Wakes when the next job is due. APScheduler keeps the timer, and the store keeps the jobs."""

import logging
from datetime import UTC, datetime, timedelta
from typing import Any

from gateway.features import Runtime
from gateway.features.schedules.jobs import JobsChanged
from gateway.features.schedules.runs import run_due
from gateway.keyed_tasks import KeyedTasks

# A timer notices neither a clock that is set nor a computer that sleeps.
RECHECK_SECONDS = 15


async def run_jobs(runtime: Runtime) -> None:
    timer: Any = None  # until there is a job

    async def wake() -> None:
        tasks.wake(JobsChanged())

    async def step(_signal: JobsChanged) -> float | None:
        nonlocal timer
        if (seconds := await runtime.store.run(run_due, runtime.gateway)) is None:
            return None
        if seconds:
            timer, at = timer or _started_timer(), datetime.now(UTC) + timedelta(seconds=seconds)
            timer.add_job(
                wake, "date", run_date=at, id="next", replace_existing=True, misfire_grace_time=None
            )
        return RECHECK_SECONDS

    tasks = KeyedTasks(step)
    try:
        with runtime.store.listening(JobsChanged, tasks.wake):
            await wake()
            await tasks.run()
    finally:
        if timer:
            timer.shutdown()


def _started_timer() -> Any:
    from apscheduler.schedulers.asyncio import AsyncIOScheduler  # type: ignore[import-untyped]

    logging.getLogger("apscheduler").setLevel(logging.ERROR)  # or it logs each wake-up three times
    scheduler = AsyncIOScheduler(timezone=UTC)
    scheduler.start()
    return scheduler

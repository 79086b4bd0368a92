"""A relay, a gateway and a host, as three processes, under a steady mixed load for 30 minutes.

Four people each give a job about every 8 s: short and long answers, approvals, denials and files
both ways, on a git project, one in three in a new session. A fifth leads a team, and a schedule
starts a new session every 10 s. A sixth has one long session with an instant agent, which is timed
every 2 s, when each process's resident memory and open descriptors are read too.

The first fifth of the run is warm-up. "Flat" compares the median of the last fifth with that of the
second: latency at most 1.25 times as long, and for each process at most 5 MB and 5 descriptors
more. A job that gets no answer, or a traceback in a log, fails the run.
`ORCALINK_SOAK_MINUTES` sets another length.
"""

import asyncio
import os
import random
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import psutil

from bench.chaos.agent import TICK
from bench.crowd.people import KINDS, Person, install_agents
from bench.figure import Figure
from bench.stage.chat import TimedChat
from bench.stage.running import deployment
from tests.support.deployment import Deployment

MINUTES = 30
WORKERS, JOB_SECONDS, TEAM_SECONDS, SCHEDULE_SECONDS, SAMPLE_SECONDS = 4, 8, 30, 10, 2
SLOWER, MORE_MB, MORE_DESCRIPTORS = 1.25, 5, 5
PARTS = ("relay", "gateway", "host")
REMEMBERED = 300  # messages

Readings = dict[str, list[float]]


async def work(person: Person, tally: Counter[str]) -> None:
    while True:
        await asyncio.sleep(random.uniform(0.5, 1.5) * JOB_SECONDS)
        if random.randrange(3) == 0:
            await person.command("/new")
            tally["new sessions"] += 1
        await person.job(random.choice(KINDS))
        tally["jobs"] += 1


async def lead(person: Person, tally: Counter[str]) -> None:
    await person.job("team", "/team ")
    while True:
        tally["team jobs"] += 1
        await asyncio.sleep(TEAM_SECONDS)
        await person.job("team")


async def watch(orcalink: Deployment, person: Person, seconds: float) -> Readings:
    processes = {part: psutil.Process(orcalink.processes[part].pid) for part in PARTS}
    readings, ends = defaultdict(list), time.monotonic() + seconds
    while time.monotonic() < ends:
        await asyncio.sleep(SAMPLE_SECONDS)
        readings["latency"].append(await person.echo())
        for part, process in processes.items():
            readings[f"{part} memory"].append(process.memory_info().rss / 1e6)
            readings[f"{part} descriptors"].append(process.num_fds())
        lighten(orcalink.platform)
    return readings


def lighten(chat: TimedChat) -> None:
    """The stand-in searches all that it remembers, and would itself be what slows down."""
    del chat.shown[:-REMEMBERED]
    chat.calls.clear()


def early_and_late(readings: Sequence[float]) -> tuple[float, float]:
    fifth = max(1, len(readings) // 5)
    return median(readings[fifth : 2 * fifth]), median(readings[-fifth:])


def judge(readings: Readings, load: str) -> list[Figure]:
    early, late = early_and_late(readings["latency"])
    beside = f"{late:.0f} ms against {early:.0f} ms; {load}"
    figures = [Figure("Soak: a turn, late against early", late / early, "times", SLOWER, beside)]
    for part in PARTS:
        for what, unit, most in (("memory", "MB", MORE_MB), ("descriptors", "", MORE_DESCRIPTORS)):
            early, late = early_and_late(readings[f"{part} {what}"])
            name = f"Soak: growth of {part} {what}"
            figures.append(Figure(name, late - early, unit, most, f"from {early:.0f}"))
    return figures


async def soak(orcalink: Deployment, minutes: float) -> list[Figure]:
    chat, tally = orcalink.platform, Counter[str]()
    users = [chat.user, *(str(2000 + number) for number in range(WORKERS + 2))]
    orcalink.gateway["people"]["ada"]["accounts"] = [f"telegram:{user}" for user in users]
    _, _, leader, *workers = people = [Person(chat, user) for user in users]
    scheduler, timed = people[:2]
    install_agents(orcalink)
    orcalink.host["max_processes"] = 12  # so that nobody waits for room, and idle agents make way
    await orcalink.apart()
    await scheduler.job("plain")
    await scheduler.command(f"/cron every {SCHEDULE_SECONDS}s job {TICK} {TICK}")
    await timed.command("/agent echo")
    async with asyncio.TaskGroup() as tasks:
        load = [tasks.create_task(work(person, tally)) for person in workers]
        load.append(tasks.create_task(lead(leader, tally)))
        readings = await watch(orcalink, timed, minutes * 60)
        for task in load:
            task.cancel()
    tally["scheduled runs"] = (orcalink.folder / "ledger").read_text().count(f" end {TICK}")
    done = ", ".join(f"{count} {what}" for what, count in sorted(tally.items()))
    return judge(readings, f"{minutes:g} minutes, {done}")


async def measure(folder: Path) -> list[Figure]:
    async with deployment(folder) as orcalink:
        orcalink.host["mode"] = "ask"  # its agent cannot be confined
        try:
            figures = await soak(orcalink, float(os.environ.get("ORCALINK_SOAK_MINUTES", MINUTES)))
        finally:
            for process in orcalink.processes.values():
                process.terminate()
            await asyncio.gather(*map(orcalink.exits, orcalink.processes))
        for part in PARTS:
            assert "Traceback" not in orcalink.log(part), orcalink.log(part)
        return figures

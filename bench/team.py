"""Measures what a team gains by working in parallel: `python -m bench.team`.

A real deployment runs the real Claude Code against the scripted model, which takes a fixed time
over every reply. Four tasks are done by a lead's four workers, and then by one agent in a single
turn. It takes four minutes. The exit status is 1 if the workers missed the target.
"""

import asyncio
import io
import os
import sys
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.host_agent.features.review.repository import Repository
from tests.support.deployment import Deployment
from tests.support.model import Call, Hold, Say, Shell, scripted_model
from tests.support.platforms.telegram import Telegram
from tests.support.waiting import until

TASKS = ("api", "docs", "search", "web")
COMMANDS = 20  # in a task, each a reply of the model
DELAY = 2  # seconds, before every reply, the lead's too
TARGET = 3  # times as fast
PATIENCE = 900  # seconds


class Delay(Hold):
    async def wait(self) -> None:
        await asyncio.sleep(DELAY)


def slow(*replies: object) -> list[object]:
    return [step for reply in replies for step in (Delay(), reply)]


def work(*tasks: str) -> tuple[list[object], Hold]:
    """The model's steps, and a mark that is reached with its last word."""
    commands = [Shell(f"echo {n} >> {task}.txt") for task in tasks for n in range(COMMANDS)]
    (end := Hold()).release()
    return [*slow(*commands, Say("Ready.")), end], end


@asynccontextmanager
async def deployed() -> AsyncIterator[Deployment]:
    """A fresh one, whose project must have all the work in the end."""
    with TemporaryDirectory() as folder:
        async with scripted_model() as model, Telegram() as chat:
            orcalink = Deployment(Path(folder), model, chat)
            Repository.create(orcalink.project, {"README.md": "A shop\n"})
            orcalink.host |= {"mode": "full", "max_mode": "full"}
            try:
                await orcalink.up()
                yield orcalink
                lines = [len(orcalink.read(f"{task}.txt").split()) for task in TASKS]
                assert lines == [COMMANDS] * len(TASKS), lines
            finally:
                with redirect_stdout(io.StringIO()):  # it prints its logs
                    await orcalink.close()


async def in_sequence(orcalink: Deployment) -> float:
    steps, end = work(*TASKS)
    start = time.monotonic()
    await orcalink.platform.say(orcalink.model.script(*steps))
    await until("the tasks", lambda: end.reached, PATIENCE)
    return time.monotonic() - start


async def as_a_team(orcalink: Deployment) -> tuple[float, float]:
    """Seconds until the last worker is done, and until the final card offers the merged work."""
    model, chat = orcalink.model, orcalink.platform
    tasks = {task: work(task) for task in TASKS}
    workers = [
        {"label": task, "role": "developer", "initial_task": model.script(*steps)}
        for task, (steps, _) in tasks.items()
    ]
    merges = [Call("merge_worker", {"worker_id": task}) for task in TASKS]
    model.script_for("<worker_report", *slow(*merges, Call("end_team"), Say("All merged.")))
    goal = model.script(*slow(Call("create_workers", {"workers": workers}), Say(" ")))
    start = time.monotonic()
    await chat.say(f"/team {goal}")
    await until("the tasks", lambda: all(end.reached for _, end in tasks.values()), PATIENCE)
    done = time.monotonic() - start
    final = await chat.sees("The team has finished", button="Merge into main", seconds=PATIENCE)
    merged = time.monotonic() - start
    await chat.tap(final, "Merge into main")
    await chat.sees("into main")
    return done, merged


async def main() -> int:
    async with deployed() as orcalink:
        done, merged = await as_a_team(orcalink)
    load = os.getloadavg()[0]
    async with deployed() as orcalink:
        alone = await in_sequence(orcalink)
    print(f"one agent, in sequence   {alone:6.1f} s  (load {os.getloadavg()[0]:.1f})")
    print(f"four workers             {done:6.1f} s  (load {load:.1f})  {alone / done:.2f} times")
    print(f"with the lead's merges   {merged:6.1f} s  {alone / merged:.2f} times")
    return int(alone / done < TARGET)


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))

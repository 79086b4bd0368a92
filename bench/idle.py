"""`orcalink up` with Telegram: its start, and what it holds and spends after a Claude Code turn."""

import asyncio
import subprocess
import sys
import time
from pathlib import Path
from statistics import median

import psutil

from bench.figure import Figure
from bench.stage.chat import PATIENCE
from bench.stage.running import deployment, running
from tests.support.deployment import Deployment
from tests.support.model import Say
from tests.support.waiting import until

STARTS, SETTLE_SECONDS, IDLE_SECONDS = 5, 2, 30
# What no Python program of this kind could do without.
LIBRARIES = "import aiohttp.web, cryptography.x509, pydantic.main, sqlalchemy, telegram"


async def seconds_to_ready(orcalink: Deployment) -> float:
    """From now until it both receives from Telegram and is linked to its workstation."""
    began, signs = time.monotonic(), ("telegram: receiving", "laptop is online")
    await until("readiness", lambda: all(sign in orcalink.log("up") for sign in signs), PATIENCE)
    return time.monotonic() - began


def own_processes(orcalink: Deployment, up: psutil.Process) -> list[psutil.Process]:
    claude = Path(orcalink.host["harnesses"]["claude"]["command"]).resolve()
    return [up, *(each for each in up.children(recursive=True) if Path(each.exe()) != claude)]


async def at_rest(orcalink: Deployment, up: psutil.Process, say: str) -> list[psutil.Process]:
    await orcalink.platform.say(orcalink.model.script(Say(say)))
    await orcalink.platform.answer(say)
    await asyncio.sleep(SETTLE_SECONDS)
    return own_processes(orcalink, up)


def megabytes(*processes: psutil.Process) -> float:
    return sum(each.memory_info().rss for each in processes) / 1e6


async def percent_of_a_core(processes: list[psutil.Process]) -> float:
    before = sum(sum(each.cpu_times()[:2]) for each in processes)
    await asyncio.sleep(IDLE_SECONDS)
    return (sum(sum(each.cpu_times()[:2]) for each in processes) - before) / IDLE_SECONDS * 100


def libraries_alone() -> tuple[float, float]:
    """Seconds and megabytes."""
    began, command = time.monotonic(), [sys.executable, "-uc", f"{LIBRARIES}; print(); input()"]
    with psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as python:
        python.stdout.readline()
        figures = time.monotonic() - began, megabytes(python)
        python.communicate(b"\n")
    return figures


async def measure(folder: Path) -> list[Figure]:
    async with deployment(folder) as orcalink:
        async with running(orcalink, paced=True) as up:
            first = await seconds_to_ready(orcalink)
            first_memory = megabytes((await at_rest(orcalink, up, "First."))[0])
        starts = []
        for _ in range(STARTS):
            async with running(orcalink, paced=True):
                starts.append(await seconds_to_ready(orcalink))
        async with running(orcalink, paced=True) as up:
            ours = await at_rest(orcalink, up, "Again.")
            cpu, memory = await percent_of_a_core(ours), megabytes(up)
            private = up.memory_full_info().uss / 1e6
            others = sum(each.memory_full_info().pss for each in ours[1:]) / 1e6
            runner = megabytes(*(each for each in ours if "orcalink-runner" in each.cmdline()))
    bare, bare_memory = libraries_alone()
    held = f"libraries alone {bare_memory:.0f} MB; on new stores {first_memory:.0f} MB"
    held += f"; not shared with other programs {private:.0f} MB"
    ready = f"libraries alone {bare:.2f} s; on new stores {first:.2f} s"
    return [
        Figure("The main process, idle after a turn", memory, "MB", 130, held),
        Figure("An agent's runner", runner, "MB", 15),
        Figure("All smaller processes, shared pages divided", others, "MB"),
        Figure("CPU, idle after a turn", cpu, "%", 1, f"of one core, over {IDLE_SECONDS} s"),
        Figure("Start to ready", median(starts), "s", 1.5, ready),
    ]

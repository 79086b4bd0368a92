"""Fifty chats write at once, each to a session of its own on one project, with an instant agent."""

import asyncio
import sys
import time
from pathlib import Path
from statistics import median

import psutil

from bench.figure import Figure
from bench.stage.chat import TimedChat
from bench.stage.running import cpu_seconds, deployment, running

CHATS, ROUNDS, TARGET = 50, 5, 1.4
PAUSE = 1.5  # seconds between rounds
ECHO = Path(__file__).with_name("stage") / "echo.py"


async def burst(
    chat: TimedChat, process: psutil.Process, groups: list[str], word: str
) -> tuple[float, float]:
    """Seconds until the last answer, and of our CPU."""
    await asyncio.sleep(PAUSE)
    began, spent = time.monotonic(), cpu_seconds(process)
    for group in groups:
        await chat.say(f"say {word}", group=group)
    last = max([await chat.answer(f"said {word}.", group) for group in groups])
    return last - began, cpu_seconds(process) - spent


async def measure(folder: Path) -> list[Figure]:
    groups = [str(-1000 - number) for number in range(CHATS)]
    async with deployment(folder) as orcalink:
        echo = {"kind": "acp", "command": sys.executable, "args": ["-IS", str(ECHO)]}
        orcalink.host |= {"harness": "echo", "harnesses": {"echo": echo}, "max_processes": CHATS}
        chat = orcalink.platform
        async with running(orcalink, paced=False) as process:
            await burst(chat, process, groups[:1], "hello")
            alone, _ = await burst(chat, process, groups[:1], "alone")
            first, first_cpu = await burst(chat, process, groups, "first")
            rounds = [await burst(chat, process, groups, f"again{n}") for n in range(ROUNDS)]
    seconds, cpu = map(median, zip(*rounds, strict=True))
    warm = f"one chat alone {alone:.3f} s; {cpu:.2f} s of CPU"
    cold = f"starts {CHATS - 1} agents and makes their worktrees; {first_cpu:.2f} s of CPU"
    return [
        Figure(f"{CHATS} chats at once, all answered", seconds, "s", TARGET, warm),
        Figure(f"{CHATS} new chats at once, all answered", first, "s", 4, cold),
    ]

"""A new session's first turn beside its second, and the same two of Claude Code alone."""

import asyncio
import time
from pathlib import Path
from statistics import median

from bench.figure import Figure
from bench.stage.running import deployment, running
from bench.turn import claude_alone, direct_turn, timed_turn
from tests.support.deployment import Deployment

SESSIONS = 8  # after one that has the host load its libraries
PAUSE = 1.0  # seconds before each session, in which the last one's agent comes to rest


async def through_chat(orcalink: Deployment, number: int) -> tuple[float, float]:
    """A group that has not written before starts a session."""
    await asyncio.sleep(PAUSE)
    group = str(-1000 - number)
    return await timed_turn(orcalink, "First.", group), await timed_turn(orcalink, "Warm.", group)


async def alone(orcalink: Deployment) -> tuple[float, float]:
    await asyncio.sleep(PAUSE)
    began = time.monotonic()
    async with claude_alone(orcalink) as claude:
        await direct_turn(orcalink, claude, "First.", pause=0)
        return time.monotonic() - began, await direct_turn(orcalink, claude, "Warm.")


async def measure(folder: Path) -> list[Figure]:
    async with deployment(folder) as orcalink, running(orcalink, paced=False):
        rounds = [
            (*await through_chat(orcalink, number), *await alone(orcalink))
            for number in range(1 + SESSIONS)
        ]
    first, warm, its_first, its_warm = (
        median(each) * 1e3 for each in zip(*rounds[1:], strict=True)
    )
    ours = f"{first:.0f} ms against {warm:.0f} ms"
    its = f"Claude Code alone: {its_first:.0f} ms against {its_warm:.0f} ms"
    return [
        Figure("A first turn, against a warm one", first / warm, "times", 2, f"{ours}; {its}"),
        Figure("A first turn, against Claude Code's own", first / its_first, "times"),
    ]

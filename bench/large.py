"""A warm turn that changes nothing, in a project of 100,000 files beside one of 50.

Both run at once and take turns. The turn only talks, as the model answers at once; a turn that
runs a command has git look at every file, and is timed apart.
"""

import asyncio
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median

from bench.figure import Figure
from bench.stage.running import deployment, running
from bench.turn import timed_turn
from tests.support.model import Shell

SIZES = (5, 10), (2000, 50)  # folders, and files in each
WARMING, TURNS, COMMANDS = 5, 40, 8
PAUSE = 3.0  # seconds for the first turn's tidying


async def measure(folder: Path) -> list[Figure]:
    async with AsyncExitStack() as stack:
        both = []
        for folders, files in SIZES:
            (own := folder / str(folders)).mkdir()
            both.append(await stack.enter_async_context(deployment(own, folders, files)))
            await stack.enter_async_context(running(both[-1], paced=False))
            await timed_turn(both[-1], "Hello.")
        await asyncio.sleep(PAUSE)
        talks = [
            [await timed_turn(each, f"Answer {number}.") for each in both]
            for number in range(WARMING + TURNS)
        ]
        commands = [
            [await timed_turn(each, f"Ran {number}.", None, Shell("sh -c :")) for each in both]
            for number in range(COMMANDS)
        ]
    return [
        compared("A turn in 100,000 files, against 50", talks[WARMING:], 1.5),
        compared("The same with one command", commands, None),
    ]


def compared(name: str, rounds: list[list[float]], target: float | None) -> Figure:
    small, large = (median(each) * 1e3 for each in zip(*rounds, strict=True))
    return Figure(name, large / small, "times", target, f"{large:.0f} ms against {small:.0f} ms")

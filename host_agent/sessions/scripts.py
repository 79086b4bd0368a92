"""Runs a shell command that no agent is running, such as a project's set-up or a plan's check."""

import asyncio
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from host_agent.harnesses.protocol import Launch
from host_agent.system.clipping import Clipped
from host_agent.system.processes import Spawner

SECONDS = 30 * 60
KEPT = 500_000  # characters of the output's beginning, and again of its end


@dataclass(frozen=True)
class Finished:
    code: int | None  # None if it was ended for taking longer than `SECONDS`
    output: str


def bash(spawner: Spawner) -> str:
    """The policy reads a command as Bash, and a plainer shell may split it in other places."""
    return spawner.find("bash") or "/bin/sh"


async def run_script(spawner: Spawner, command: str, launch: Launch) -> Finished:
    """In the launch's folder and confinement. Whatever it leaves running is ended."""
    shell = ("cmd", "/c") if os.name == "nt" else (bash(spawner), "-c")
    return await run_program(spawner, [*shell, command], launch.folder, launch.confinement)


async def run_program(
    spawner: Spawner, command: Sequence[str], folder: Path, within: Sequence[str] = ()
) -> Finished:
    child = await spawner.spawn(command, folder, talks=False, within=within)
    output = Clipped(KEPT)
    try:
        async with asyncio.timeout(SECONDS):
            while chunk := await child.stdout.read(KEPT):
                output.add(chunk)
            code = await child.wait()
    except TimeoutError:
        code = None
    finally:
        await child.end()
    return Finished(code, output.text)

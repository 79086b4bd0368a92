"""Runs a shell command that no agent is running, such as a project's set-up or a plan's check."""

import asyncio
import os
import re
from dataclasses import dataclass

from host_agent.harnesses.protocol import Launch
from host_agent.processes import Spawner

SECONDS = 30 * 60
KEPT = 500_000  # bytes of the output's beginning, and again of its end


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
    child = await spawner.spawn(
        [*shell, command], launch.folder, talks=False, within=launch.confinement
    )
    output = b""
    try:
        async with asyncio.timeout(SECONDS):
            while chunk := await child.stdout.read(KEPT):
                output = _bounded(output + chunk)
            code = await child.wait()
    except TimeoutError:
        code = None
    finally:
        await child.end()
    return Finished(code, output.decode(errors="replace"))


def _bounded(output: bytes) -> bytes:
    if len(output) <= 2 * KEPT:
        return output
    # Half a secret would escape redaction, so the words at the cut go too.
    head = output[: KEPT - 200] + re.sub(rb"\S+\Z", b"", output[KEPT - 200 : KEPT])
    return head + b"\n" + re.sub(rb"\A\S{1,200}", b"", output[-KEPT:])

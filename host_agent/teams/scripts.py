"""Runs a project's set-up and check commands, which come from the owner's settings."""

import asyncio
import os

from host_agent.harnesses.protocol import Launch
from host_agent.processes import Spawner

SECONDS = 30 * 60
OUTPUT_KEPT = 6000  # bytes, of its end


async def failure_of(spawner: Spawner, command: str, launch: Launch) -> str | None:
    """How it failed, in the launch's folder and confinement. None if it did not."""
    if not command.strip():
        return None
    shell = ("cmd", "/c") if os.name == "nt" else ("/bin/sh", "-c")
    child = await spawner.spawn(
        [*shell, command], launch.folder, talks=False, within=launch.confinement
    )
    output = b""
    try:
        async with asyncio.timeout(SECONDS):
            while chunk := await child.stdout.read(OUTPUT_KEPT):
                output = (output + chunk)[-OUTPUT_KEPT:]
            if (code := await child.wait()) == 0:
                return None
        ending = f"exit code {code}"
    except TimeoutError:
        ending = f"ended after {SECONDS // 60} minutes"
    finally:
        await child.end()
    return f"$ {command}\n{output.decode(errors='replace').strip()}\n({ending})"

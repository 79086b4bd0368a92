"""JSON lines to and from a harness's process."""

import json
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from host_agent.system.processes import Child


async def read_lines(child: Child) -> AsyncIterator[dict[str, Any]]:
    """Until the process ends. Only a line feed ends a line, and what is no object is skipped."""
    while line := await child.stdout.readline():
        try:
            message = json.loads(line)
        except (ValueError, RecursionError):
            continue
        if isinstance(message, dict):
            yield message


async def write_line(child: Child, message: object) -> None:
    with suppress(ConnectionError):  # the reader sees the process end, and knows why
        child.stdin.write(json.dumps(message).encode() + b"\n")
        await child.stdin.drain()

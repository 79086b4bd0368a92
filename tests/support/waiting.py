"""Waiting for a condition, and finding a port to wait on."""

import asyncio
import contextlib
import itertools
import os
import socket
import time

# Below the range that the system hands out, and apart for each xdist worker.
_FIRST = 15_000 + int(os.environ.get("PYTEST_XDIST_WORKER", "gw16")[2:]) % 17 * 1000
_PORTS = itertools.cycle(range(_FIRST, _FIRST + 1000))


async def until(what, look, seconds=60):
    """Return the first true value of `look()`."""
    deadline = time.monotonic() + seconds
    while not (found := look()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        await asyncio.sleep(0.01)
    return found


def free_port():
    """One that nothing else takes before its server starts, or while that is restarted."""
    while True:
        port = next(_PORTS)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port

"""Where agents reach the `orca` server: at the relay's port, which stays while hosts change."""

import asyncio
import os
import socket
from contextlib import suppress
from pathlib import Path

from host_agent.sessions.recovery import SHARED
from host_agent.system.processes import Spawner
from host_agent.system.runner import PATIENCE_SECONDS
from host_agent.system.runners import short_path
from host_agent.tools import relay

LOOPBACK = "127.0.0.1"
PORT_FILE = "tools-port"  # the relay holds a lock on it for as long as it lives
RELAY_SOURCE = Path(relay.__file__).read_bytes()  # now, as an upgrade may replace it


class Address:
    """On a system without runners there is no relay, and the server has a port itself."""

    def __init__(self, spawner: Spawner) -> None:
        self._spawner = spawner.lasting(SHARED)
        self._folder = spawner.sockets
        self._starting = asyncio.Lock()

    def listen(self) -> socket.socket:
        """The server's socket."""
        if self._folder is None:
            self._listening = socket.create_server((LOOPBACK, 0))
        else:
            (path := self._folder / relay.HOST_SOCKET).unlink(missing_ok=True)
            with short_path(path) as address:
                self._listening = socket.create_server(address, family=socket.AF_UNIX)
            path.chmod(0o600)
        return self._listening

    async def url(self) -> str:
        async with self._starting:
            folder = self._folder
            port = await self._relay_port(folder) if folder else self._listening.getsockname()[1]
        return f"http://{LOOPBACK}:{port}/mcp"

    async def _relay_port(self, folder: Path) -> int:
        """Starts a relay if none is running, on the last one's port if that is free."""
        import fcntl  # which Windows lacks

        with os.fdopen(
            os.open(folder / PORT_FILE, os.O_RDWR | os.O_CREAT, 0o600), "r+b", 0
        ) as file:
            last = int(written) if (written := file.read().strip()).isdigit() else 0
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return last
            with _listen(last) as listening:
                port: int = listening.getsockname()[1]
                os.pwrite(file.fileno(), b"%5d" % port, 0)
                arguments = "orcalink-tools", str(listening.fileno()), str(PATIENCE_SECONDS)
                files = listening.fileno(), file.fileno()
                await self._spawner.spawn_python(RELAY_SOURCE, arguments, folder, files)
            return port


def _listen(preferred: int) -> socket.socket:
    with suppress(OSError):
        return socket.create_server((LOOPBACK, preferred))
    return socket.create_server((LOOPBACK, 0))

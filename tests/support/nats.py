"""The real nats-server, on loopback."""

import asyncio
import subprocess
from contextlib import asynccontextmanager

from tests.support.programs import program
from tests.support.waiting import free_port, until

PASSWORD = "invented-nats-password"


class Nats:
    def __init__(self, folder):
        self.port, self.websocket_port = free_port(), free_port()
        self.url = f"nats://relay:{PASSWORD}@127.0.0.1:{self.port}"
        self._log, self._settings = folder / "nats.log", folder / "nats.conf"
        self._settings.write_text(
            f'listen: "127.0.0.1:{self.port}"\n'
            f'authorization {{ user: relay, password: "{PASSWORD}" }}\n'
            f'websocket {{ listen: "127.0.0.1:{self.websocket_port}", no_tls: true }}\n'
        )

    async def start(self):
        with self._log.open("w") as log:
            command = [program("nats-server", "nats-server"), "-c", self._settings]
            self.process = subprocess.Popen(command, stderr=log, env={})
        await until("nats-server", lambda: "Server is ready" in self._log.read_text())

    async def kill(self):
        self.process.kill()
        await asyncio.to_thread(self.process.wait)


@asynccontextmanager
async def nats_server(folder):
    server = Nats(folder)
    await server.start()
    try:
        yield server
    finally:
        await server.kill()

import asyncio
from contextlib import closing

import pytest

from tests.host_agent.rig import Rig
from tests.support.programs import program


@pytest.fixture
def rig(tmp_path):
    program("bwrap", "bubblewrap")
    return Rig(tmp_path, mode="confined")


class Service:
    """An HTTP server on the workstation, which keeps the head of each request."""

    def __init__(self):
        self.heard = []

    async def serve(self, reader, writer):
        with closing(writer):
            self.heard.append((await reader.readuntil(b"\r\n\r\n")).decode())
            if self.heard[-1].startswith("CONNECT"):
                writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
                self.heard.append((await reader.readuntil(b"\r\n\r\n")).decode())
            writer.write(b"HTTP/1.1 200 OK\r\nContent-Length: 7\r\n\r\nserved\n")


@pytest.fixture
async def service():
    service = Service()
    async with await asyncio.start_server(service.serve, "127.0.0.1", 0) as server:
        service.port = server.sockets[0].getsockname()[1]
        service.url = f"http://127.0.0.1:{service.port}"
        yield service

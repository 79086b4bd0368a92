"""A loopback TCP proxy in front of the relay, whose connections can be cut."""

import asyncio
import random
from contextlib import suppress
from dataclasses import dataclass


@dataclass(eq=False)
class Flow:
    """One direction of a connection."""

    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    swallowing: bool = False

    async def carry(self) -> None:
        with suppress(OSError):
            while data := await self.reader.read(2**16):
                if not self.swallowing:
                    self.writer.write(data)
                    await self.writer.drain()
        self.writer.close()


class Proxy:
    def __init__(self, target: int) -> None:
        self._target = target
        self._flows: list[Flow] = []

    async def __aenter__(self) -> "Proxy":
        self._server = await asyncio.start_server(self._connect, "127.0.0.1", 0)
        self.url = f"http://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        self._server.close()

    async def cut(self, chance: random.Random) -> bool:
        """One direction goes dead first, so that orders arrive whose replies do not."""
        if not self._flows:
            return False
        flow = chance.choice(self._flows)
        flow.swallowing = True
        await asyncio.sleep(chance.uniform(0.1, 1))
        flow.writer.transport.abort()
        return True

    async def _connect(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            from_relay, to_relay = await asyncio.open_connection("127.0.0.1", self._target)
        except OSError:
            writer.close()
            return
        flows = Flow(reader, to_relay), Flow(from_relay, writer)
        self._flows += flows
        await asyncio.gather(*(flow.carry() for flow in flows))
        self._flows = [flow for flow in self._flows if flow not in flows]

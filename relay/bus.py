"""Connects a cluster of relays through NATS."""

import asyncio
import logging
from contextlib import suppress

from nats.aio.client import Client
from nats.aio.msg import Msg
from nats.errors import Error as NatsError

from relay.cluster import BEACONS, STREAMS, TICK_SECONDS, Cluster

log = logging.getLogger(__name__)

MOST_UNSENT = 64 * 1024 * 1024  # bytes


class Bus:
    def __init__(self, cluster: Cluster, servers: list[str]) -> None:
        self._cluster = cluster
        self._servers = servers
        self._nats = Client()
        self._unsent: asyncio.Queue[tuple[str, bytes]] = asyncio.Queue()
        self._unsent_bytes = 0
        self._trouble = ""

    @property
    def connected(self) -> bool:
        return self._nats.is_connected

    async def run(self) -> None:
        """Runs until cancelled. Without NATS, a replica goes on serving its own devices."""
        await self._connect()
        try:
            self._cluster.publish = self._publish
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(self._write())
                tasks.create_task(self._reconnect())
                while True:
                    self._cluster.tick()
                    await asyncio.sleep(TICK_SECONDS)
        finally:
            with suppress(NatsError, OSError):
                await self._nats.close()

    async def _connect(self) -> None:
        cluster, nats = self._cluster, self._nats

        async def on_beacon(message: Msg) -> None:
            self._trouble = ""
            cluster.on_beacon(message.data)

        async def on_stream(message: Msg) -> None:
            cluster.on_stream(message.subject, message.data)

        await nats.connect(
            self._servers,
            error_cb=self._failed,
            max_reconnect_attempts=-1,
            reconnect_time_wait=1,
            ping_interval=5,
        )
        await nats.subscribe(f"{STREAMS}.{cluster.id}.>", cb=on_stream)
        await nats.subscribe(BEACONS, cb=on_beacon)

    async def _reconnect(self) -> None:
        """A client reconnects by itself, but closes for good when the server turns it out."""
        while True:
            await asyncio.sleep(TICK_SECONDS)
            if self._nats.is_closed:
                await self._failed(self._nats.last_error or NatsError())
                self._nats = Client()
                await self._connect()

    def _publish(self, subject: str, data: bytes) -> bool:
        fits = len(data) <= self._nats.max_payload and self._unsent_bytes < MOST_UNSENT
        if accepted := fits and self.connected:
            self._unsent_bytes += len(data)
            self._unsent.put_nowait((subject, data))
        return accepted

    async def _write(self) -> None:
        while True:
            subject, data = await self._unsent.get()
            self._unsent_bytes -= len(data)
            with suppress(NatsError):  # its receiver will see the gap
                await self._nats.publish(subject, data)

    async def _failed(self, error: Exception) -> None:
        if (trouble := str(error) or type(error).__name__) != self._trouble:
            log.warning("NATS: %s. Until it is back, other replicas are out of reach.", trouble)
        self._trouble = trouble

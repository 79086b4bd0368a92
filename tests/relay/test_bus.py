"""The bus and the real NATS client, against a server that says only what a test needs."""

import asyncio
from contextlib import closing, suppress

import pytest

from relay import bus
from relay.bus import Bus
from relay.cluster import BEACONS, Cluster
from tests.relay.rig import stop
from tests.support.waiting import until


@pytest.mark.parametrize("comes_back", [True, False])
async def test_a_replica_that_nats_turns_out_keeps_trying(monkeypatch, caplog, comes_back):
    monkeypatch.setattr(bus, "TICK_SECONDS", 0.02)
    subscribers = []

    async def serve(reader, writer):
        with closing(writer), suppress(ConnectionError):
            writer.write(b'INFO {"max_payload":1048576}\r\n')
            async for line in reader:
                if line.startswith(b"PING"):
                    writer.write(b"PONG\r\n")
                elif line.startswith(f"SUB {BEACONS}".encode()):
                    subscribers.append(writer)

    async with await asyncio.start_server(serve, "127.0.0.1") as server:
        ours = Bus(Cluster(), [f"nats://127.0.0.1:{server.sockets[0].getsockname()[1]}"])
        running = asyncio.create_task(ours.run())
        try:
            await until("a subscription", lambda: subscribers)
            if not comes_back:
                server.close()
            subscribers.pop().write(b"-ERR 'Authorization Violation'\r\n")
            await until("the reason", lambda: "authorization failed" in caplog.text, 10)
            if comes_back:
                await until("a new subscription", lambda: subscribers and ours.connected)
            else:
                await until("another try", lambda: "Connect call failed" in caplog.text)
        finally:
            await stop(running)
    assert running.cancelled()

"""The CPU that `orcalink relay` spends on a frame, beside nats-server's over its WebSocket.

One client sends 1 KiB frames to another, with 64 in flight. The two servers take turns.
"""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from pathlib import Path
from statistics import median

import aiohttp
import psutil
from aiohttp import ClientWebSocketResponse as Socket

from bench.figure import Figure
from relay.envelope import PATH, Admissions, Frame, Kind
from relay.private import hash_secret
from tests.relay.rig import expect, hello
from tests.support.deployment import RELAY_TOKEN, Deployment
from tests.support.model import Model
from tests.support.nats import PASSWORD, nats_server
from tests.support.waiting import free_port, until

FRAMES, IN_FLIGHT, ROUNDS = 50_000, 64, 5
PAYLOAD = bytes(1024)
GATEWAY, MEMBER = "aa" * 16, "bb" * 16


async def cost(pid: int, send: Callable[[], Awaitable[None]], reader: Socket, size: int) -> float:
    """In microseconds. `size` is that of a frame as it arrives: nats-server joins them."""
    server, sent, arrived = psutil.Process(pid), 0, 0
    before = sum(server.cpu_times()[:2])
    while arrived < FRAMES * size:
        while sent < min(FRAMES, arrived // size + IN_FLIGHT):
            await send()
            sent += 1
        arrived += len(await reader.receive_bytes())
    return (sum(server.cpu_times()[:2]) - before) / FRAMES * 1e6


async def through_relay(http: aiohttp.ClientSession, listen: str, pid: int) -> float:
    async with http.ws_connect(f"http://{listen}{PATH}") as sender:
        await sender.send_bytes(hello("gateway", GATEWAY, RELAY_TOKEN))
        roster = Admissions(members={MEMBER: hash_secret("member")}, tickets=frozenset())
        await sender.send_bytes(
            Frame(Kind.ROSTER, payload=roster.model_dump_json().encode()).encode()
        )
        await expect(sender, Kind.ROSTER)
        async with http.ws_connect(f"http://{listen}{PATH}") as reader:
            await reader.send_bytes(hello("member", MEMBER, "member"))
            await expect(reader, Kind.PRESENCE)
            frame = Frame(Kind.DATA, 1, dst=MEMBER, payload=PAYLOAD).encode()
            return await cost(pid, partial(sender.send_bytes, frame), reader, len(frame))


async def through_nats(http: aiohttp.ClientSession, port: int, pid: int) -> float:
    url = f"http://127.0.0.1:{port}"
    login = f'CONNECT {{"verbose":false,"user":"relay","pass":"{PASSWORD}"}}\r\n'.encode()
    async with http.ws_connect(url) as sender, http.ws_connect(url) as reader:
        for socket, more in ((sender, b""), (reader, b"SUB to 1\r\n")):
            await socket.send_bytes(login + more + b"PING\r\n")
            while b"PONG" not in await socket.receive_bytes():
                pass
        frame = b"PUB to 1024\r\n" + PAYLOAD + b"\r\n"
        return await cost(pid, partial(sender.send_bytes, frame), reader, len(frame) + len("1 "))


async def measure(folder: Path) -> list[Figure]:
    orcalink, listen = Deployment(folder, Model()), f"127.0.0.1:{free_port()}"
    orcalink.configure("relay", {"relay": {"listen": listen, "gateways": {"team": RELAY_TOKEN}}})
    relay, ours, theirs = orcalink.start("relay"), [], []
    try:
        await until("the relay", lambda: "listening" in orcalink.log("relay"))
        async with nats_server(folder) as nats, aiohttp.ClientSession() as http:
            for _ in range(ROUNDS):
                ours.append(await through_relay(http, listen, relay.pid))
                theirs.append(await through_nats(http, nats.websocket_port, nats.process.pid))
    finally:
        relay.terminate()
        await asyncio.to_thread(relay.wait)
    beside = f"{median(ours):.1f} µs against {median(theirs):.1f} µs"
    ratio = median(ours) / median(theirs)
    return [Figure("Relay CPU per 1 KiB frame, against nats-server", ratio, "times", 1.5, beside)]

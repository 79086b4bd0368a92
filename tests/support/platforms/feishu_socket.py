"""Feishu's end of the long connection: frames, the deadline to acknowledge, and redelivery."""

import asyncio
import itertools
import json
import time
from contextlib import suppress
from dataclasses import dataclass

from aiohttp import WSMsgType, web

from channels.feishu.frames import FRAME

DEADLINE = 3
PART_BYTES = 4096


@dataclass
class Delivery:
    payload: bytes
    repeats: bool  # an event does, and a card's callback does not
    sent_at: float = 0
    code: int | None = None  # of an answer that came in time


class LongConnection:
    def __init__(self, refusals):
        self.refusals = refusals
        self.ping_seconds = 120
        self.retry_seconds = 15
        self.is_down = lambda: False
        self.deliveries = {}
        self.sockets = []
        self._deaf = {}  # by socket: whether a proxy still answers the WebSocket's own pings
        self._numbers = itertools.count(1)

    async def start(self):
        self._watch = asyncio.create_task(self._keep_watch())

    async def stop(self):
        self._watch.cancel()
        await asyncio.gather(self._watch, return_exceptions=True)

    def deafen(self, proxied):
        self._deaf |= dict.fromkeys(self.sockets, proxied)

    def pending(self):
        return [n for n, each in self.deliveries.items() if each.repeats and each.code != 200]

    async def deliver(self, payload, repeats=True):
        number = str(next(self._numbers))
        self.deliveries[number] = Delivery(payload, repeats)
        await self._send(number)
        return self.deliveries[number]

    async def serve(self, request):
        socket = web.WebSocketResponse(autoping=False, timeout=0.1)
        await socket.prepare(request)
        self.sockets.append(socket)
        try:
            for number in self.pending():
                await self._send(number)
            async for message in socket:
                if message.type is WSMsgType.PING and self._deaf.get(socket, True):
                    await socket.pong(message.data)
                elif message.type is WSMsgType.BINARY and socket not in self._deaf:
                    await self._hear(socket, FRAME.FromString(message.data))
        finally:
            self.sockets.remove(socket)
        return socket

    async def _hear(self, socket, frame):
        headers = {header.key: header.value for header in frame.headers}
        if frame.service != 7:
            self.refusals.append(f"a frame for service {frame.service}")
        elif (frame.method, headers["type"]) == (0, "ping"):
            await socket.send_bytes(self._frame(0, b"", type="pong"))
        else:
            delivery = self.deliveries[headers["message_id"]]
            if time.monotonic() - delivery.sent_at <= DEADLINE:
                delivery.code = json.loads(frame.payload)["code"]

    async def _send(self, number):
        delivery = self.deliveries[number]
        delivery.sent_at, payload = time.monotonic(), delivery.payload
        parts = [payload[n : n + PART_BYTES] for n in range(0, len(payload), PART_BYTES)]
        headers = {"type": "event", "message_id": number, "sum": len(parts), "trace_id": "t"}
        for socket in [each for each in self.sockets if each not in self._deaf][-1:]:
            with suppress(ConnectionError):
                for seq, part in reversed(list(enumerate(parts))):  # their order is not promised
                    await socket.send_bytes(self._frame(1, part, seq=seq, **headers))

    def _frame(self, method, payload, **headers):
        frame = FRAME(SeqID=1, LogID=1, service=7, method=method, payload=payload)
        for key, value in headers.items():
            frame.headers.add(key=key, value=str(value))
        return frame.SerializeToString()

    async def _keep_watch(self):
        while True:
            await asyncio.sleep(0.02)
            for socket in self.sockets[:] if self.is_down() else ():
                await socket.close()
            for number in self.pending():
                if time.monotonic() - self.deliveries[number].sent_at > self.retry_seconds:
                    await self._send(number)

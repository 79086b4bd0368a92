"""Slack's side of Socket Mode: tickets, envelopes, their deadline and their retries."""

import asyncio
import itertools
import json
import time
from contextlib import suppress
from dataclasses import dataclass

from aiohttp import WSMsgType, web

from tests.support.waiting import until

DEADLINE = 3
RETRIES = 3


@dataclass
class Delivery:
    kind: str
    payload: dict
    attempts: int = 0
    sent_at: float = 0
    socket: object = None
    envelope_id: str = ""
    answer: dict | None = None  # the acknowledgement's payload, once it has come in time


class Sockets:
    def __init__(self, is_down):
        self.deliveries = []
        self.open = []  # those that are spoken on, the newest last
        self.connections = 0  # ever made
        self._is_down = is_down
        self._numbers = itertools.count(1)
        self._tickets = set()
        self._deaf = []

    def ticket(self):
        self._tickets.add(ticket := f"ticket-{next(self._numbers)}")
        return ticket

    def push(self, kind, payload):
        self.deliveries.append(delivery := Delivery(kind, payload))
        return delivery

    def unacknowledged(self):
        return [d for d in self.deliveries if d.kind == "events_api" and d.answer is None]

    async def deafen(self):
        await until("a connection", lambda: self.open)
        self._deaf.append(self.open.pop())

    async def ask_to_reconnect(self, reason):
        await self.open[-1].send_json({"type": "disconnect", "reason": reason})

    async def serve(self, request):
        if self._is_down() or request.query["ticket"] not in self._tickets:
            raise web.HTTPBadGateway
        self._tickets.remove(request.query["ticket"])
        socket = web.WebSocketResponse(autoping=False)
        await socket.prepare(request)
        await socket.send_json({"type": "hello", "num_connections": len(self.open) + 1})
        self.open.append(socket)
        self.connections += 1
        speaking = asyncio.create_task(self._speak(socket))
        try:
            async for frame in socket:
                if socket in self._deaf:
                    await asyncio.Future()
                elif frame.type is WSMsgType.PING:
                    await socket.pong(frame.data)
                elif frame.type is WSMsgType.TEXT:
                    self._acknowledged(json.loads(frame.data))
        finally:
            speaking.cancel()
            self.open = [each for each in self.open if each is not socket]
        return socket

    def _acknowledged(self, answer):
        for delivery in self.deliveries:
            in_time = time.monotonic() - delivery.sent_at <= DEADLINE
            if delivery.envelope_id == answer["envelope_id"] and in_time:
                delivery.answer = answer.get("payload", {})

    def _due(self, delivery):
        if not delivery.attempts:
            return True
        late = delivery.socket not in self.open or time.monotonic() - delivery.sent_at > DEADLINE
        return late and delivery.attempts <= RETRIES and delivery in self.unacknowledged()

    async def _speak(self, socket):
        with suppress(ConnectionError):
            while not self._is_down():
                for delivery in filter(
                    self._due, self.deliveries if socket in self.open[-1:] else ()
                ):
                    await socket.send_json(self._envelope(delivery, socket))
                await asyncio.sleep(0.005)
            await socket.close()

    def _envelope(self, delivery, socket):
        delivery.envelope_id = f"envelope-{next(self._numbers)}"
        delivery.socket, delivery.sent_at = socket, time.monotonic()
        delivery.attempts += 1
        return {
            "type": delivery.kind,
            "envelope_id": delivery.envelope_id,
            "payload": delivery.payload,
            "retry_attempt": delivery.attempts - 1,
        }

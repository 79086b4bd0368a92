"""The strict Telegram stand-in, made unreliable, with a record of what the bot sent."""

import asyncio
import hashlib
import random
import time
from collections import deque
from dataclasses import replace

from aiohttp import web

from bench.chaos.evidence import Message
from channels.protocol import Rate
from channels.telegram.channel import TelegramChannel
from tests.support.platforms.base import Shown
from tests.support.platforms.telegram import Telegram

WRITES = ("sendmessage", "senddocument", "editmessagetext", "deletemessage")
TIME_SCALE = 0.25  # of the rate limits' windows, or they would leave little work for kills to hit
RECORDED_WITHIN = 5  # seconds after a send, even on a busy machine


def quicken_channel() -> None:
    """Tell the product, in its own process, of the shorter windows."""
    can = TelegramChannel.capabilities
    rates = {
        name: tuple(Rate(rate.count, rate.seconds * TIME_SCALE) for rate in getattr(can, name))
        for name in ("chat_rates", "group_rates", "bot_rates")
    }
    TelegramChannel.capabilities = replace(can, **rates)


class Chat(Telegram):
    def __init__(self) -> None:
        super().__init__(time_scale=TIME_SCALE)
        self.arrivals: asyncio.Queue[tuple[Shown, Message]] = asyncio.Queue()
        self.traffic = asyncio.Event()  # set by each update and each write
        self.spoken = asyncio.Event()  # set by each person's message
        self.replies_to_lose = 0
        self._sent: dict[str, Message] = {}
        self._last: dict[str, Message | None] = {}  # by chat: its last write, if that was a send
        self._recent: deque[dict] = deque(maxlen=20)

    def transcript(self) -> list[Message]:
        buttons = {shown.id: tuple(shown.buttons) for shown in self.shown}
        for id_, message in self._sent.items():
            message.buttons_now = buttons.get(id_, ())
        return list(self._sent.values())

    def push(self, **update: object) -> None:
        super().push(**update)
        self._recent.append(self._latest)
        if "message" in update:
            self.spoken.set()
        self.traffic.set()

    def repeat(self, chance: random.Random) -> bool:
        """Deliver again an update that the bot has confirmed."""
        if confirmed := [update for update in self._recent if update not in self._updates]:
            self._updates.insert(0, chance.choice(confirmed))
        return bool(confirmed)

    def gateway_died(self) -> None:
        for message in filter(None, self._last.values()):
            message.in_doubt |= time.time() - message.at < RECORDED_WITHIN

    async def _serve(self, request: web.Request) -> web.Response:
        response = await super()._serve(request)
        if response.status != 200 or request.match_info["method"].lower() not in WRITES:
            return response
        # Nothing here waits, so the newest message is still this call's.
        chat, newest = (await request.post())["chat_id"], self.shown[-1]
        message = self._last[chat] = None if newest.id in self._sent else self._keep(newest)
        self.traffic.set()
        if not self.replies_to_lose:
            return response
        self.replies_to_lose -= 1
        if message:
            message.in_doubt = True
        request.transport.abort()
        return response

    def _keep(self, shown: Shown) -> Message:
        message = Message(shown.address.chat, time.time(), shown.text, buttons=shown.buttons)
        for file in shown.files:
            message.text, message.digest = file.name, hashlib.sha256(file.data).hexdigest()
        shown.files.clear()
        self._sent[shown.id] = message
        self.arrivals.put_nowait((shown, message))
        return message

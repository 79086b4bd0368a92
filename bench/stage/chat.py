"""Telegram's stand-in with a stopwatch: no rate limits, and nothing that waits by polling."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

from aiohttp import web

from channels.protocol import Address
from tests.support.platforms.base import Shown
from tests.support.platforms.telegram import Telegram

T = TypeVar("T")
PATIENCE = 120  # seconds


class TimedChat(Telegram):
    """Times are `time.monotonic()`, which all processes share, as a request arrives."""

    def __init__(self) -> None:
        super().__init__()
        self.shown_at: dict[str, float] = {}  # by the id of the bot's message
        self.received_at: dict[str, float] = {}  # by the id of a person's
        self._pushed, self._served = asyncio.Event(), asyncio.Event()

    async def until(self, look: Callable[[], T]) -> T:
        async with asyncio.timeout(PATIENCE):
            while not (found := look()):
                self._served.clear()
                await self._served.wait()
        return found

    async def answer(self, text: str, chat: str | None = None) -> float:
        """When a message that notifies came to show this text."""

        def answers() -> list[Shown]:
            return [each for each in self.showing(text, chat=chat) if not each.silent]

        return self.shown_at[(await self.until(answers))[0].id]

    def push(self, **update: object) -> None:
        super().push(**update)
        self._pushed.set()

    async def _serve(self, request: web.Request) -> web.Response:
        try:
            return await super()._serve(request)
        finally:
            self._served.set()

    async def _on_getupdates(self, asked: dict) -> list[dict]:
        offset = int(asked.get("offset", 0))
        self._updates = [update for update in self._updates if update["update_id"] >= offset]
        if not self._updates:
            self._pushed.clear()
            waiting = asyncio.create_task(self._pushed.wait())
            try:
                await asyncio.wait([waiting], timeout=int(asked.get("timeout", 0)))
            finally:
                waiting.cancel()
        return self._updates[:100]

    async def _on_setmessagereaction(self, asked: dict) -> bool:
        self.received_at[asked["message_id"]] = time.monotonic()
        return await super()._on_setmessagereaction(asked)

    async def _on_sendmessage(self, asked: dict) -> dict:
        arrived = time.monotonic()
        message = await super()._on_sendmessage(asked)
        self.shown_at[str(message["message_id"])] = arrived
        return message

    def _spend(self, asked: dict) -> Address:
        return self._address(asked)

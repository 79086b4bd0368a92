"""Progress as a streamed reply, which moves to a new one before WeCom lets it expire."""

import time
import uuid
from dataclasses import dataclass

from channels.bounded import keep
from channels.wecom.chats import Chats

MOST_OPEN = 500
MOVED = "⬇️"  # what a stream is left showing when the next one takes over


@dataclass(frozen=True)
class Streamed:
    since: float
    request: str
    name: str


@dataclass(frozen=True)
class Pushed:
    """Progress that was pushed, for want of a message to reply to. It cannot be edited."""

    since: float


class Progress:
    def __init__(self, chats: Chats, lifetime: float) -> None:
        self._chats = chats
        self._lifetime = lifetime
        self._open: dict[str, Streamed | Pushed] = {}  # by card

    async def show(self, chat: str, card: str, text: str) -> None:
        shown = self._open.get(card)
        if shown and time.monotonic() - shown.since < self._lifetime:
            if isinstance(shown, Pushed) or await self._change(shown, text, finish=False):
                return
            self._open.pop(card, None)
        await self.finish(card, MOVED)
        keep(self._open, card, await self._start(chat, text), MOST_OPEN)

    async def finish(self, card: str, text: str) -> None:
        """Ends the stream. If there is none, nothing is sent: the result says the same."""
        if isinstance(shown := self._open.get(card), Streamed):
            await self._change(shown, text, finish=True)
        self._open.pop(card, None)

    async def _start(self, chat: str, text: str) -> Streamed | Pushed:
        if latest := await self._chats.latest(chat):
            stream = Streamed(time.monotonic(), latest.request, uuid.uuid4().hex)
            if await self._change(stream, text, finish=False):
                return stream
        await self._chats.push_text(chat, text)
        return Pushed(time.monotonic())

    async def _change(self, stream: Streamed, text: str, *, finish: bool) -> bool:
        return await self._chats.stream(stream.request, stream.name, text, finish=finish)

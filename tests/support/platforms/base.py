"""What every platform's stand-in offers a test: a person's side of the chat, and faults to inject.

A subclass of `Platform` in any module of this folder joins the channel contract suite.
"""

import asyncio
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

from aiohttp import web

from channels.protocol import Address
from tests.support.waiting import until


@dataclass(frozen=True)
class File:
    name: str
    data: bytes
    media_type: str = "application/octet-stream"
    voice: bool = False


@dataclass(frozen=True)
class Said:
    """A person's message."""

    id: str
    address: Address


@dataclass
class Shown:
    """A message of the bot's, as a person sees it now."""

    id: str
    address: Address
    text: str = ""  # without markup
    buttons: dict[str, str] = field(default_factory=dict)  # what a tap sends, by label
    files: list[File] = field(default_factory=list)
    links: list[str] = field(default_factory=list)  # addresses hidden behind text
    live: list[str] = field(default_factory=list)  # parts that ping someone or run a command
    silent: bool = False
    earlier: list[str] = field(default_factory=list)  # its texts before each edit


class Platform(ABC):
    """Use as `async with Telegram() as platform`. Ids are strings, as in the protocol."""

    kind: str  # of its channel, as in the settings
    user: str  # who speaks unless another is named
    other_user: str
    group: str  # a group that has the bot and both users
    thread: str  # a thread or topic in that group
    # Contract cases to leave out. Any of: acknowledgement, redelivery, groups, threads, history,
    # quotes, quoted files, message edits, recalls, receipts, voice, transcripts, idempotent sends,
    # throttling, deafness, outages, rejections, servers; and buttons, edits, deletes, dialogs,
    # follows_threads and live progress, which the channel's capabilities must then disown as well.
    lacks = frozenset()
    call_seconds = 10  # the longest that the channel from `channel` may wait for a call

    def __init__(self, time_scale=1.0):
        self.time_scale = time_scale  # multiplies the length of every rate limit's window
        self.url = ""
        self.shown: list[Shown] = []  # in order, less those deleted
        self.refusals: list[str] = []  # the bot's own mistakes; injected faults are not among them
        self.receipts: list[Address] = []  # where the bot reacted or typed
        self.down = False  # an outage, for as long as it is set
        self.rejects = lambda text: False  # which texts the platform turns down
        self.ignores = lambda request: False  # which requests it takes and never answers

    async def start(self):
        @web.middleware
        async def ignoring(request, handler):
            if self.ignores(request):
                await asyncio.Event().wait()
            return await handler(request)

        (app := self.application()).middlewares.insert(0, ignoring)
        self._runner = web.AppRunner(
            app, access_log=None, shutdown_timeout=0.1, handler_cancellation=True
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def stop(self):
        await self._runner.cleanup()

    async def __aenter__(self):
        return await self.start()

    async def __aexit__(self, *_):
        await self.stop()

    def showing(self, text="", *, button=None, chat=None):
        """The bot's messages that now have this text and button."""
        return [
            shown
            for shown in self.shown
            if text in shown.text
            and (button is None or button in shown.buttons)
            and chat in (None, shown.address.chat)
        ]

    async def sees(self, text="", *, button=None, chat=None, seconds=60):
        """Wait for such a message, and return the latest."""
        try:
            found = await until(
                repr(text or button), lambda: self.showing(text, button=button, chat=chat), seconds
            )
        except AssertionError as failure:
            failure.add_note(f"shown: {[s.text[:300] for s in self.shown]}")
            failure.add_note(f"refused: {self.refusals}")
            raise
        return found[-1]

    async def tap(self, shown, label, *, user=None):
        await self.press(shown, shown.buttons[label], user=user)

    def application(self) -> web.Application:
        """The platform's servers."""
        return web.Application()

    def read(self, page):
        """A page's text, its links and what is live in it, as the channel renders it and the
        platform reads that. Raises the platform's refusal."""
        raise NotImplementedError

    @abstractmethod
    def settings(self) -> dict:
        """The channel's table in the settings."""

    @abstractmethod
    def channel(self, folder: Path):
        """The real channel, pointed here, with short timeouts."""

    @abstractmethod
    async def say(
        self, text="", *, user=None, group=None, thread="", files=(), reply_to=None, mention=True
    ) -> Said:
        """Write to the bot: directly, or in a group, where it is mentioned unless told not to."""

    async def say_raw(self, payload) -> Said:
        """Write directly, in the platform's own form. `kinds.py` has the payloads."""
        raise NotImplementedError

    async def press(self, shown, data, *, user=None):
        """Send a button's data, which may be stale or forged."""
        raise NotImplementedError

    async def speak(self, words):
        """Send a voice note, whose bytes are its words, with a transcript if there can be one."""
        return await self.say(files=[File("note", words.encode(), "audio/ogg", voice=True)])

    async def tap_and_type(self, shown, label, text):
        """Tap a button that asks for text, and give it."""
        raise NotImplementedError

    async def recall(self, said):
        raise NotImplementedError

    async def edit(self, said, text):
        raise NotImplementedError

    async def redeliver(self):
        """Deliver the latest event once more."""
        raise NotImplementedError

    def unacknowledged(self) -> int:
        """How many events the platform would still deliver again."""
        raise NotImplementedError

    def throttle(self, seconds):
        """Answer the next send or edit with a demand to wait."""
        raise NotImplementedError

    async def deafen(self):
        """Leave the bot's present connection open, but never speak on it again."""
        raise NotImplementedError


def features(names):
    return frozenset(name.strip() for name in names.split(","))


def platforms():
    for module in sorted(Path(__file__).parent.glob("*.py")):
        import_module(f"{__package__}.{module.stem}")
    return sorted(Platform.__subclasses__(), key=lambda platform: platform.kind)

"""The App Home, kept up to date for those who have lately opened it."""

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass

from cards.card import Card
from channels.protocol import ChannelError, Inlet, ThrottledError
from channels.slack import render
from channels.slack.api import Api

log = logging.getLogger(__name__)

WATCH_SECONDS = 300  # Slack does not say when someone looks away
MOST_WATCHERS = 100


@dataclass
class _Watcher:
    until: float
    shown: Card | None = None


class Home:
    def __init__(self, api: Api, inlet: Inlet, every: float) -> None:
        self._api = api
        self._inlet = inlet
        self._every = every
        self._watchers: dict[str, _Watcher] = {}
        self._wake = asyncio.Event()

    def watch(self, user: str) -> None:
        """The latest to look is served first."""
        now = time.monotonic()
        others = [(u, w) for u, w in self._watchers.items() if u != user]
        self._watchers = dict([(user, _Watcher(now + WATCH_SECONDS)), *others][:MOST_WATCHERS])
        self._wake.set()

    async def run(self) -> None:
        while True:
            self._wake.clear()
            now = time.monotonic()
            self._watchers = {u: w for u, w in self._watchers.items() if w.until > now}
            for user, watcher in self._watchers.items():
                await self._refresh(user, watcher)
            with suppress(TimeoutError):
                async with asyncio.timeout(self._every):
                    await self._wake.wait()

    async def _refresh(self, user: str, watcher: _Watcher) -> None:
        if (card := await self._inlet.overview(user)) == watcher.shown:
            return
        try:
            async with self._api.call() as slack:
                await slack.views_publish(user_id=user, view=render.home(card))
            watcher.shown = card
        except ThrottledError as throttled:
            await asyncio.sleep(throttled.seconds)
        except ChannelError as failure:
            log.warning("An App Home is out of date until it is opened again. %s", failure)
            watcher.until = 0

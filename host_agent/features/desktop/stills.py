"""The fallback's picture: a JPEG whenever the screen has changed."""

import asyncio
import base64
import time
from typing import TYPE_CHECKING

from host_agent.features.desktop.screen import Screen

if TYPE_CHECKING:
    from host_agent.features.desktop.capture import Picture

WAIT_SECONDS = 1
FPS = 10


class Stills:
    def __init__(self, screen: Screen) -> None:
        self._screen = screen
        self._picture: Picture | None = None
        self._number = self._width = 0
        self._looked = 0.0

    async def next(self, after: int, width: int) -> tuple[int, str]:
        """A frame's number and its base64, which is empty if frame `after` is still true."""
        deadline = time.monotonic() + WAIT_SECONDS
        shown = self._picture if (after, width) == (self._number, self._width) else None
        while True:
            await asyncio.sleep(self._looked + 1 / FPS - time.monotonic())
            self._looked = time.monotonic()
            if picture := await self._screen.changed_from(shown):
                self._picture, self._width = picture, width
                number = self._number = self._number + 1
                jpeg = await self._screen.thread.run(picture.jpeg, width)
                return number, base64.b64encode(jpeg).decode()
            if time.monotonic() > deadline:
                return after, ""

"""The screen as the event loop sees it. The extra's libraries are first imported in here."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING

from host_agent.features.desktop.display_thread import DisplayThread
from host_agent.features.desktop.input_devices import check_display

if TYPE_CHECKING:
    from host_agent.features.desktop.capture import Area, Capture, Picture


class Screen:
    def __init__(self, thread: DisplayThread, capture: "Capture", display: str | None) -> None:
        self.thread = thread  # encoding shares it, so that no picture waits to be encoded
        self.display = display
        self.monitor: int | None = 0  # None is all of them
        self.activity = asyncio.Event()  # set when the picture is likely to change
        self._capture = capture

    @property
    def monitors(self) -> list["Area"]:
        return self._capture.monitors

    @property
    def area(self) -> "Area":
        return self._capture.area(self.monitor)

    async def changed_from(self, last: "Picture | None") -> "Picture | None":
        def look() -> "Picture | None":
            picture = self._capture.take(self.monitor)
            return None if picture == last else picture

        return await self.thread.run(look)

    async def png(self) -> bytes:
        return await self.thread.run(lambda: self._capture.take(self.monitor).png())


@asynccontextmanager
async def open_screen(environment: Mapping[str, str]) -> AsyncIterator[Screen]:
    display = await asyncio.to_thread(check_display, environment)
    thread = DisplayThread()
    async with thread.holding(partial(_capture, display)) as capture:
        yield Screen(thread, capture, display)


def _capture(display: str | None) -> "Capture":
    from host_agent.features.desktop.capture import Capture

    return Capture(display)

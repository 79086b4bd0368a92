"""The screen as the event loop sees it. The extra's libraries are first imported in here."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial
from typing import TYPE_CHECKING

from host_agent.features.desktop.controls import check_display
from host_agent.features.desktop.lane import Lane

if TYPE_CHECKING:
    from host_agent.features.desktop.camera import Area, Camera, Picture


class Screen:
    def __init__(self, lane: Lane, camera: "Camera", display: str | None) -> None:
        self.lane = lane  # encoding shares it, so that no picture waits to be encoded
        self.display = display
        self.monitor: int | None = 0  # None is all of them
        self.stirred = asyncio.Event()  # set when the picture is likely to change
        self._camera = camera

    @property
    def monitors(self) -> list["Area"]:
        return self._camera.monitors

    @property
    def area(self) -> "Area":
        return self._camera.area(self.monitor)

    async def changed_from(self, last: "Picture | None") -> "Picture | None":
        def look() -> "Picture | None":
            picture = self._camera.take(self.monitor)
            return None if picture == last else picture

        return await self.lane.run(look)

    async def png(self) -> bytes:
        return await self.lane.run(lambda: self._camera.take(self.monitor).png())


@asynccontextmanager
async def open_screen(environment: Mapping[str, str]) -> AsyncIterator[Screen]:
    display = await asyncio.to_thread(check_display, environment)
    lane = Lane()
    async with lane.holding(partial(_camera, display)) as camera:
        yield Screen(lane, camera, display)


def _camera(display: str | None) -> "Camera":
    from host_agent.features.desktop.camera import Camera

    return Camera(display)

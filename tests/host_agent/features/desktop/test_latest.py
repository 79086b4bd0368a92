"""A viewer gets the screen as it is now: no backlog, and no earlier layout."""

import asyncio
import base64
import io

import av
import pytest
from PIL import Image

from host_agent.features.desktop.capture import Picture
from host_agent.features.desktop.display_thread import DisplayThread
from host_agent.features.desktop.quality import Ladder
from host_agent.features.desktop.screen import Screen
from host_agent.features.desktop.stills import Stills
from host_agent.features.desktop.track import ScreenTrack
from tests.host_agent.features.desktop.desk import click, image_of
from tests.support.programs import program
from tests.support.waiting import until


class Wall:
    """Captures one shade of grey."""

    shade = 0

    def take(self, _monitor):
        return Picture(64, 64, bytearray([self.shade]) * (64 * 64 * 4))

    def close(self):
        pass


async def test_what_a_slow_viewer_missed_is_never_sent():
    thread, decoder = DisplayThread(), av.CodecContext.create("h264", "r")
    async with thread.holding(Wall) as wall:
        screen = Screen(thread, wall, None)
        stills, track = Stills(screen), ScreenTrack(screen, "libx264", Ladder(0), lambda: None)
        number = 0
        for missed, now in ((0, 40), (120, 200)):
            wall.shade = missed
            screen.activity.set()
            await screen.png()  # time enough for anything that watches by itself to look
            wall.shade = now
            number, jpeg = await stills.next(number, 64)
            [frame] = decoder.decode(av.Packet(bytes(await track.recv())))
            for image in (Image.open(io.BytesIO(base64.b64decode(jpeg))), frame.to_image()):
                assert abs(image.getpixel((9, 9))[0] - now) < 10


@pytest.mark.slow
async def test_clicks_follow_a_monitor_that_changes_during_a_viewing(desk, screen, monkeypatch):
    monkeypatch.setattr("host_agent.features.desktop.capture.RELIST_SECONDS", 0.1)
    frame = await desk.frame(viewing := await desk.open())
    assert image_of(frame).size == (800, 600)
    command = program("xrandr", "x11-xserver-utils"), "--setmonitor", "a", "400/100x300/75+400+0"
    xrandr = await asyncio.create_subprocess_exec(*command, "screen", env=screen.environment)
    assert await xrandr.wait() == 0
    async with asyncio.timeout(60):
        while not (frame.jpeg and image_of(frame).size == (400, 300)):
            frame = await desk.frame(viewing, after=frame.number)
    await desk.send(viewing, *click((0.6, 0.5)))
    await until("the click", lambda: screen.hits)

"""A slow viewer gets the screen as it is now, and no backlog."""

import base64
import io

import av
from PIL import Image

from host_agent.desktop.camera import Picture
from host_agent.desktop.lane import Lane
from host_agent.desktop.quality import Ladder
from host_agent.desktop.screen import Screen
from host_agent.desktop.stills import Stills
from host_agent.desktop.track import ScreenTrack


class Wall:
    """A camera on one shade of grey."""

    shade = 0

    def take(self, _monitor):
        return Picture(64, 64, bytearray([self.shade]) * (64 * 64 * 4))

    def close(self):
        pass


async def test_what_a_slow_viewer_missed_is_never_sent():
    lane, decoder = Lane(), av.CodecContext.create("h264", "r")
    async with lane.holding(Wall) as wall:
        screen = Screen(lane, wall, None)
        stills, track = Stills(screen), ScreenTrack(screen, "libx264", Ladder(0), lambda: None)
        number = 0
        for missed, now in ((0, 40), (120, 200)):
            wall.shade = missed
            screen.stirred.set()
            await screen.png()  # time enough for anything that watches by itself to look
            wall.shade = now
            number, jpeg = await stills.next(number, 64)
            [frame] = decoder.decode(av.Packet(bytes(await track.recv())))
            for image in (Image.open(io.BytesIO(base64.b64decode(jpeg))), frame.to_image()):
                assert abs(image.getpixel((9, 9))[0] - now) < 10

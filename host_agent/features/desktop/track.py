"""The screen as a video track. A picture is taken only when one can be sent, so none queues."""

import asyncio
import time
from collections.abc import Callable

from aiortc import MediaStreamTrack
from aiortc.mediastreams import MediaStreamError

from host_agent.errors import ProblemError
from host_agent.features.desktop.capture import Picture
from host_agent.features.desktop.encoder import Codec, Encoder, Packet
from host_agent.features.desktop.quality import Ladder, Quality
from host_agent.features.desktop.screen import Screen
from host_agent.system.tasks import until_set

LIVELY_SECONDS = 1  # after motion or input, the screen is watched at the full rate
RESTING_FPS = 8
MOTION_SECONDS = 0.22  # between two changes; a blinking cursor is slower
HEARTBEAT_SECONDS = 1  # a frame on a still screen, by which the browser notices a loss
KEYFRAME_SECONDS = 1  # a browser asks again and again while a keyframe is on its way
# A still picture is encoded again until that adds little, or text would stay soft.
SHARP_BYTES = 500
SHARPENING_SECONDS = 5
SLIGHT_BYTES = 4000  # a change that took fewer is not worth sharpening
CREDIT_SECONDS = 0.15  # of unused bitrate that a later frame may spend


class ScreenTrack(MediaStreamTrack):
    kind = "video"

    def __init__(
        self, screen: Screen, codec: Codec, ladder: Ladder, fail: Callable[[], None]
    ) -> None:
        super().__init__()
        self._screen = screen
        self._codec = codec
        self._ladder = ladder
        self._fail = fail
        self._encoder: tuple[tuple[Quality, int, int], Encoder] | None = None
        self._picture: Picture | None = None
        self._last_size = 0
        self._softened = 0.0
        self._paid = 0.0  # when all that was sent is within the bitrate, which VP8 overshoots
        self._keyframe_wanted = False
        self._began = time.monotonic()
        self._looked = self._active_at = self._changed = self._sent = self._keyed = 0.0

    def want_keyframe(self) -> None:
        self._keyframe_wanted = True

    async def recv(self) -> Packet:
        try:
            while True:
                await self._pause()
                if packet := await self._look():
                    return packet
        except ProblemError as error:
            self._fail()
            raise MediaStreamError from error

    async def _pause(self) -> None:
        if self._looked - self._active_at > LIVELY_SECONDS and self._sharp():
            await until_set(self._screen.activity, 1 / RESTING_FPS)
        due = max(self._looked + 1 / self._ladder.quality.fps, self._paid)
        await asyncio.sleep(due - time.monotonic())
        self._looked = max(due, time.monotonic() - 0.005)  # so that late wake-ups do not add up
        if self._screen.activity.is_set():
            self._screen.activity.clear()
            self._active_at = self._looked

    def _sharp(self) -> bool:
        since = self._looked - self._softened
        return self._last_size < SHARP_BYTES or since > SHARPENING_SECONDS

    async def _look(self) -> "Packet | None":
        now = self._looked
        keyframe = self._keyframe_wanted and now - self._keyed > KEYFRAME_SECONDS
        if fresh := await self._screen.changed_from(self._picture):
            if now - self._changed < MOTION_SECONDS:
                self._active_at = now
            self._picture, self._changed = fresh, now
        elif self._sharp() and not keyframe and now - self._sent < HEARTBEAT_SECONDS:
            return None
        packet = await self._screen.thread.run(self._encode, now - self._began, keyframe)
        if packet:
            self._sent, self._last_size = now, packet.size
            cost = 8 * packet.size / self._ladder.quality.bitrate
            self._paid = max(self._paid, now - CREDIT_SECONDS) + cost
            if packet.is_keyframe or (fresh and packet.size > SLIGHT_BYTES):
                self._softened = now
            if packet.is_keyframe:
                self._keyframe_wanted, self._keyed = False, now
        return packet

    def _encode(self, seconds: float, keyframe: bool) -> "Packet | None":
        assert self._picture
        shape = self._ladder.quality, self._picture.width, self._picture.height
        if self._encoder is None or self._encoder[0] != shape:
            self._encoder = shape, Encoder(self._codec, *shape)
        return self._encoder[1].encode(self._picture, seconds, keyframe)

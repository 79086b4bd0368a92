"""Pictures into H.264 or VP8. aiortc's own encoders leave small text unreadable."""

from fractions import Fraction
from typing import Literal, TypeAlias

import av
import numpy
from av.video.frame import PictureType
from av.video.reformatter import VideoReformatter

from host_agent.features.desktop.capture import Picture
from host_agent.features.desktop.quality import Quality

Codec = Literal["libx264", "libvpx"]
Packet: TypeAlias = "av.Packet[av.VideoStream]"

CLOCK = Fraction(1, 90_000)
BURST_SECONDS = 0.3  # of the bitrate: the most that one frame may take
NEVER = 100_000  # frames between keyframes; the browser asks when it needs one
OPTIONS: dict[Codec, dict[str, str]] = {
    "libx264": {
        "preset": "ultrafast",
        "tune": "zerolatency",
        "crf": "24",
        "forced-idr": "1",
        "x264-params": "colormatrix=smpte170m",
    },
    "libvpx": {
        "deadline": "realtime",
        "cpu-used": "-6",  # any faster, and it no longer follows scrolling
        "lag-in-frames": "0",
        "static-thresh": "1",
        "screen-content-mode": "1",
        "qmin": "8",
        "qmax": "63",
    },
}


class Encoder:
    """A video encoder for one size and quality. Its calls block."""

    def __init__(self, codec: Codec, quality: Quality, width: int, height: int) -> None:
        context = av.CodecContext.create(codec, "w")
        assert isinstance(context, av.VideoCodecContext)
        context.width, context.height = quality.fit(width, height)
        context.pix_fmt = "yuv420p"
        # The rate is shared out by the count of frames, however long the screen was still.
        context.framerate = Fraction(quality.fps)
        context.time_base = 1 / context.framerate
        context.gop_size = NEVER
        context.thread_count = 1
        context.bit_rate = quality.bitrate if codec == "libvpx" else 0
        context.options = OPTIONS[codec] | {
            "maxrate": str(quality.bitrate),
            "bufsize": str(int(quality.bitrate * BURST_SECONDS)),
        }
        self._context = context
        self._reformatter = VideoReformatter()
        self._converted: tuple[Picture, av.VideoFrame] | None = None
        self._count = 0

    def encode(self, picture: Picture, seconds: float, keyframe: bool) -> "Packet | None":
        if self._converted is None or self._converted[0] is not picture:
            self._converted = picture, self._convert(picture)
        frame = self._converted[1]
        frame.pts = self._count = self._count + 1
        frame.pict_type = PictureType.I if keyframe else PictureType.NONE
        for packet in self._context.encode(frame):  # with no lag, there is one at most
            packet.pts, packet.time_base = int(seconds / CLOCK), CLOCK
            return packet
        return None

    def _convert(self, picture: Picture) -> av.VideoFrame:
        pixels = numpy.frombuffer(picture.bgra, numpy.uint8).reshape(picture.height, -1, 4)
        frame = av.VideoFrame.from_numpy_buffer(pixels, "bgra")
        width, height = self._context.width, self._context.height
        return self._reformatter.reformat(frame, width, height, "yuv420p", threads=1)

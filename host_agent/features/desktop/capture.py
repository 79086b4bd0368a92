"""Reading the screen with mss. Everything here blocks."""

import io
import time
from dataclasses import dataclass

import mss
from PIL import Image

RELIST_SECONDS = 3  # mss lists the monitors only once, and they come, go and change size
JPEG_QUALITY = 70


@dataclass(frozen=True)
class Area:
    left: int
    top: int
    width: int
    height: int

    def point(self, x: float, y: float) -> tuple[int, int]:
        return (
            self.left + min(int(x * self.width), self.width - 1),
            self.top + min(int(y * self.height), self.height - 1),
        )


@dataclass(frozen=True)
class Picture:
    width: int
    height: int
    bgra: bytearray

    def png(self) -> bytes:
        self._image().save(written := io.BytesIO(), "PNG", compress_level=3)
        return written.getvalue()

    def jpeg(self, widest: int) -> bytes:
        image = self._image()
        image.thumbnail((widest, self.height), Image.Resampling.BILINEAR)
        image.save(written := io.BytesIO(), "JPEG", quality=JPEG_QUALITY)
        return written.getvalue()

    def _image(self) -> Image.Image:
        return Image.frombytes("RGB", (self.width, self.height), self.bgra, "raw", "BGRX")


class Capture:
    def __init__(self, display: str | None) -> None:
        self._display = display
        self._open()

    def area(self, monitor: int | None) -> Area:
        """A monitor's area, or all of them for None. An unplugged one gives way to the last."""
        monitors = self.monitors
        return self._whole if monitor is None else monitors[min(monitor, len(monitors) - 1)]

    def take(self, monitor: int | None) -> Picture:
        if time.monotonic() - self._listed_at < RELIST_SECONDS:
            try:
                return self._grab(monitor)
            except mss.ScreenShotError:
                pass  # the monitor may have shrunk
        self.close()
        self._open()
        return self._grab(monitor)

    def close(self) -> None:
        self._source.close()

    def _open(self) -> None:
        self._source = mss.MSS(display=self._display) if self._display else mss.MSS()
        self._listed_at = time.monotonic()
        self._whole, *each = (
            Area(found["left"], found["top"], found["width"], found["height"])
            for found in self._source.monitors
        )
        self.monitors = each or [self._whole]

    def _grab(self, monitor: int | None) -> Picture:
        shot = self._source.grab(vars(self.area(monitor)))
        return Picture(shot.width, shot.height, shot.raw)

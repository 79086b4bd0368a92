"""One device's place at the relay: the frames that wait for it, and how fast it may send."""

import asyncio
from collections import Counter
from dataclasses import dataclass

from relay.envelope import HEARTBEAT, Frame, Hello, Kind
from relay.errors import ErrorCode

# Roughly what a queued frame takes beyond its payload, so that empty frames count too.
_FRAME_OVERHEAD = 256
_BURST_SECONDS = 1.0
_GATEWAY_SHARE = 10


@dataclass(frozen=True)
class Limits:
    heartbeat: float = HEARTBEAT
    hello_seconds: float = 10
    guest_seconds: float = 60
    stall_seconds: float = 60
    connections: int = 10_000
    guests_per_ticket: int = 4
    buffer_bytes: int = 4 * 1024 * 1024
    bytes_per_second: float = 64 * 1024 * 1024
    frames_per_second: float = 5_000
    opens_per_second: float = 10


class Seat:
    def __init__(self, address: str, hello: Hello, limits: Limits) -> None:
        self.address = address
        self.hello = hello
        self.dismissal: asyncio.Future[ErrorCode] = asyncio.get_running_loop().create_future()
        self._limits = limits
        self._outbox: asyncio.Queue[Frame] = asyncio.Queue()
        self._buffered: Counter[str] = Counter()
        self._paid_until = 0.0

    def offer(self, frame: Frame) -> bool:
        """Queue a frame, unless its source has filled its own share of the buffer."""
        if self._buffered[_account(frame)] >= self._limits.buffer_bytes:
            return False
        self._buffered[_account(frame)] += len(frame.payload) + _FRAME_OVERHEAD
        self._outbox.put_nowait(frame)
        return True

    async def next_frame(self) -> Frame:
        frame = await self._outbox.get()
        self._buffered[_account(frame)] -= len(frame.payload) + _FRAME_OVERHEAD
        if not self._buffered[_account(frame)]:
            del self._buffered[_account(frame)]
        return frame

    def charge(self, frame: Frame | None, now: float) -> float:
        """How long to stop reading after this frame (None for a ping), to keep to the rates."""
        seconds = 1 / self._limits.frames_per_second
        if frame:
            seconds = max(seconds, len(frame.payload) / self._limits.bytes_per_second)
            if frame.kind in (Kind.OPEN, Kind.PAIR):
                # Each costs the other device a TLS handshake.
                seconds = max(seconds, 1 / self._limits.opens_per_second)
        if self.hello.role == "gateway":
            seconds /= _GATEWAY_SHARE
        self._paid_until = max(self._paid_until, now - _BURST_SECONDS) + seconds
        return max(0, self._paid_until - now)

    def dismiss(self, why: ErrorCode) -> None:
        if not self.dismissal.done():
            self.dismissal.set_result(why)


def _account(frame: Frame) -> str:
    # Errors share one account, or each made-up address would get a buffer of its own.
    return "errors" if frame.kind is Kind.ERROR else frame.src

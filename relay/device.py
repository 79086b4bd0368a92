"""A device that is connected to the relay: the frames queued for it, and its rate limits."""

import asyncio
from collections import deque
from dataclasses import dataclass

from relay.envelope import HEARTBEAT, Frame, Hello, Kind
from relay.errors import ErrorCode

# Roughly what a queued frame takes beyond its payload, so that empty frames count too.
_FRAME_OVERHEAD = 256
_BATCH_BYTES = 64 * 1024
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


class LocalDevice:
    """A device that is connected to this replica."""

    def __init__(self, address: str, hello: Hello, limits: Limits, since: float = 0) -> None:
        self.address = address
        self.since = since
        self.hello = hello
        self.disconnected: asyncio.Future[ErrorCode] = asyncio.get_running_loop().create_future()
        self._limits = limits
        self._outbox: deque[tuple[Frame, str, int]] = deque()  # each with its account and cost
        self._filled = asyncio.Event()
        self._buffered: dict[str, int] = {}
        self._paid_until = 0.0

    def enqueue(self, frame: Frame) -> bool:
        """Queue a frame, unless its source has filled its own share of the buffer."""
        # Errors share one account, or each made-up address would get a buffer of its own.
        account = "errors" if frame.kind is Kind.ERROR else frame.src
        buffered, cost = self._buffered.get(account, 0), len(frame.payload) + _FRAME_OVERHEAD
        if buffered >= self._limits.buffer_bytes:
            return False
        self._buffered[account] = buffered + cost
        self._outbox.append((frame, account, cost))
        self._filled.set()
        return True

    async def next_frames(self) -> list[Frame]:
        """The next batch. Small frames go together, since a wake-up costs more than a frame."""
        while not self._outbox:
            self._filled.clear()
            await self._filled.wait()
        frames, room = [], _BATCH_BYTES
        while self._outbox and room > 0:
            frame, account, cost = self._outbox.popleft()
            if left := self._buffered.pop(account) - cost:
                self._buffered[account] = left
            frames.append(frame)
            room -= cost
        return frames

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

    def disconnect(self, why: ErrorCode) -> None:
        if not self.disconnected.done():
            self.disconnected.set_result(why)

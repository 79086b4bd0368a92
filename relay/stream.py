"""Messages over a byte stream: two lanes, cut into pieces, under a window. No I/O."""

import struct
from collections import deque
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from relay.errors import ErrorCode, LinkError

MAX_BODY = 16 * 1024 * 1024
PIECE = 64 * 1024

_PIECE_HEADER = struct.Struct("!BI")
_MESSAGE_HEADER = struct.Struct("!BQB")
_MAX_HEADER = _MESSAGE_HEADER.size + 255
_BULK, _LAST, _ACK = 1, 2, 4


class Lane(IntEnum):
    CONTROL = 0
    BULK = 1

    @property
    def window(self) -> int:
        """Bulk stops early, so that control finds room and little ahead of it."""
        return 4 * PIECE if self is Lane.BULK else 16 * PIECE


class Verb(IntEnum):
    INVOKE = 1
    PUSH = 2
    RESULT = 3
    FAILURE = 4


class Message(NamedTuple):
    lane: Lane
    verb: Verb
    id: int
    name: str
    body: bytes


class Stream:
    def __init__(self, max_body: int = MAX_BODY) -> None:
        self._max_message = max_body + _MAX_HEADER
        self._waiting: dict[Lane, deque[memoryview]] = {lane: deque() for lane in Lane}
        self._arriving = {lane: bytearray() for lane in Lane}
        self._unparsed = bytearray()
        self._in_flight = 0
        self._unacknowledged = 0

    def send(self, message: Message) -> None:
        name = message.name.encode()
        header = _MESSAGE_HEADER.pack(message.verb, message.id, len(name))
        self._waiting[message.lane].append(memoryview(header + name + message.body))

    def output(self) -> Iterator[bytes]:
        """The pieces that may go out now, the most urgent first."""
        if self._unacknowledged >= PIECE:
            count, self._unacknowledged = self._unacknowledged, 0
            yield _PIECE_HEADER.pack(_ACK, count)
        for lane, waiting in self._waiting.items():
            while waiting and self._in_flight < lane.window:
                message = waiting.popleft()
                piece, rest = message[:PIECE], message[PIECE:]
                if rest:
                    waiting.appendleft(rest)
                self._in_flight += len(piece)
                yield _PIECE_HEADER.pack(lane | (0 if rest else _LAST), len(piece)) + piece

    def receive(self, data: bytes) -> Iterator[Message]:
        self._unparsed += data
        while len(self._unparsed) >= _PIECE_HEADER.size:
            flags, count = _PIECE_HEADER.unpack_from(self._unparsed)
            if flags == _ACK and count <= self._in_flight:
                self._in_flight -= count
                del self._unparsed[: _PIECE_HEADER.size]
                continue
            if flags > _BULK | _LAST or count > PIECE:
                raise _malformed()
            end = _PIECE_HEADER.size + count
            if len(self._unparsed) < end:
                return
            lane = Lane(flags & _BULK)
            self._collect(lane, self._unparsed[_PIECE_HEADER.size : end])
            del self._unparsed[:end]
            if flags & _LAST:
                yield self._complete(lane)

    def _collect(self, lane: Lane, piece: bytearray) -> None:
        self._unacknowledged += len(piece)
        self._arriving[lane] += piece
        if len(self._arriving[lane]) > self._max_message:
            raise LinkError(ErrorCode.TOO_LARGE, "The other device sent too large a message.")

    def _complete(self, lane: Lane) -> Message:
        data, self._arriving[lane] = memoryview(self._arriving[lane]), bytearray()
        try:
            verb, number, length = _MESSAGE_HEADER.unpack_from(data)
            rest = data[_MESSAGE_HEADER.size :]
            name = str(rest[:length], "utf-8")
            return Message(lane, Verb(verb), number, name, bytes(rest[length:]))
        except (struct.error, ValueError) as error:
            raise _malformed() from error


def _malformed() -> LinkError:
    return LinkError(ErrorCode.BAD_REQUEST, "The other device sent a malformed message.")

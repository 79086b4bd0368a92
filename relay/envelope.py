"""What the relay can read: a frame's header, and the two payloads addressed to it."""

import struct
from enum import IntEnum
from typing import Annotated, Literal, NamedTuple, TypeVar

from pydantic import BaseModel, Field, ValidationError

from relay.errors import ErrorCode, LinkError
from relay.identity import ID_BYTES

VERSION = 1
PATH = "/devicelink"
HEARTBEAT = 20.0
MAX_FRAME = 1024 * 1024
RELAY = "00" * ID_BYTES
ONLINE, OFFLINE = b"\x01", b"\x00"

_HEADER = struct.Struct(f"!BBQ{ID_BYTES}s{ID_BYTES}s")

DeviceId = Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
Model = TypeVar("Model", bound=BaseModel)


class Kind(IntEnum):
    HELLO = 1
    WELCOME = 2
    PRESENCE = 3
    ROSTER = 4
    ERROR = 5
    OPEN = 6
    PAIR = 7
    ACCEPT = 8
    DATA = 9
    CLOSE = 10


class Frame(NamedTuple):
    kind: Kind
    id: int = 0
    src: str = RELAY
    dst: str = RELAY
    payload: bytes = b""

    def encode(self) -> bytes:
        src, dst = bytes.fromhex(self.src), bytes.fromhex(self.dst)
        return _HEADER.pack(VERSION, self.kind, self.id, src, dst) + self.payload

    @classmethod
    def decode(cls, data: bytes) -> "Frame":
        if data and data[0] != VERSION:
            raise _mismatch(data[0])
        try:
            _, kind, number, src, dst = _HEADER.unpack_from(data)
            return cls(Kind(kind), number, src.hex(), dst.hex(), data[_HEADER.size :])
        except (struct.error, ValueError) as error:
            raise LinkError(ErrorCode.BAD_REQUEST, "A frame was malformed.") from error

    @property
    def code(self) -> ErrorCode:
        """The reason that an ERROR or CLOSE frame gives."""
        return ErrorCode(self.payload.decode(errors="replace"))


class Hello(BaseModel, frozen=True):
    """A connection's first payload. A guest is a device that has come to pair."""

    role: Literal["gateway", "member", "guest"]
    device: DeviceId
    credential: str = Field(repr=False)
    instance: str = Field(default="", max_length=64)


class Admissions(BaseModel, frozen=True):
    """Whom a gateway lets into its scope, as hashes of credentials and tickets."""

    members: dict[DeviceId, str]
    tickets: frozenset[str]


def parse(model: type[Model], payload: bytes) -> Model:
    try:
        return model.model_validate_json(payload)
    except ValidationError:
        # Pydantic's error quotes its input, which may hold a secret.
        raise LinkError(ErrorCode.BAD_REQUEST, f"Malformed {model.__name__} message.") from None


def _mismatch(theirs: int) -> LinkError:
    # Worded for a device: the relay sends only the code, in a frame of its own version.
    older = "on this machine" if theirs > VERSION else "where the relay or gateway runs"
    return LinkError(
        ErrorCode.VERSION_MISMATCH,
        f"The relay speaks DeviceLink {theirs} and this machine speaks {VERSION}. "
        f"Upgrade Orcalink {older}.",
    )

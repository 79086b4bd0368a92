"""The updates by which the relay's replicas share a scope's devices and roster."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from pydantic import BaseModel

from relay.envelope import Admissions, DeviceId, Frame, Hello, Kind
from relay.errors import ErrorCode


class Joined(BaseModel, frozen=True):
    kind: Literal["joined"] = "joined"
    address: DeviceId
    hello: Hello  # without its credential
    since: float  # of a device's two connections, the later holds


class Left(BaseModel, frozen=True):
    kind: Literal["left"] = "left"
    address: DeviceId


class Admitted(BaseModel, frozen=True):
    kind: Literal["admitted"] = "admitted"
    admissions: Admissions
    since: float  # of two rosters, likewise


Update = Joined | Left | Admitted


class Replicas(Protocol):
    def broadcast(self, scope: str, update: Update) -> None: ...

    def forward(self, replica: str, scope: str, frame: Frame) -> bool:
        """Sends a frame to another replica, and returns False if there is no room for it."""


@dataclass(frozen=True)
class RemoteDevice:
    """A device that is connected to another replica, which alone tells it of presence."""

    replica: str
    address: str
    hello: Hello
    since: float
    forward: Callable[[Frame], bool]

    def enqueue(self, frame: Frame) -> bool:
        return frame.kind is Kind.PRESENCE or self.forward(frame)

    def disconnect(self, why: ErrorCode) -> None:
        pass

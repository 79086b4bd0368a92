"""What a replica of the relay tells the others about a scope, and their seats as it sees them."""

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
    since: float  # of two seats for one device, the later holds


class Left(BaseModel, frozen=True):
    kind: Literal["left"] = "left"
    address: DeviceId


class Admitted(BaseModel, frozen=True):
    kind: Literal["admitted"] = "admitted"
    admissions: Admissions
    since: float  # of two rosters, likewise


News = Joined | Left | Admitted


class Replicas(Protocol):
    def tell(self, scope: str, news: News) -> None: ...

    def carry(self, replica: str, scope: str, frame: Frame) -> bool:
        """False if there is no room for it."""


@dataclass(frozen=True)
class FarSeat:
    """A device that is connected to another replica, which alone tells it of presence."""

    replica: str
    address: str
    hello: Hello
    since: float
    carry: Callable[[Frame], bool]

    def offer(self, frame: Frame) -> bool:
        return frame.kind is Kind.PRESENCE or self.carry(frame)

    def dismiss(self, why: ErrorCode) -> None:
        pass

"""What the host knows of each login's limits, and of the turns that wait."""

from dataclasses import dataclass

from host_agent.api.events import Wait
from host_agent.api.limits import LimitWindow
from host_agent.store import turns
from host_agent.store.tables import metadata
from storage.records import Records


@dataclass(frozen=True)
class Hold:
    """A limit that was reached. It stays past its time, until the provider has answered again."""

    id: str  # a login, or one of its models
    harness: str
    wait: Wait


@dataclass(frozen=True)
class Waiting:
    """An unfinished turn that has had to wait."""

    turn: str
    session: str
    harness: str  # that it last waited for
    model: str
    tries: int = 0  # that have failed since the provider last answered it
    waited: float = 0  # seconds of an outage so far; a sleeping machine adds none
    wait: Wait | None = None  # as the gateway was last told


@dataclass(frozen=True)
class Reading:
    id: str  # the harness
    windows: tuple[LimitWindow, ...]
    at: float


@dataclass(frozen=True)
class Recap:
    """One of a session's latest turns, in brief."""

    turn: str
    session: str
    harness: str
    text: str


_OF_TURN = {"turn": turns.records}
holds = Records(Hold, metadata, "holds")
waits = Records(Waiting, metadata, "waits", key="turn", part_of=_OF_TURN)
readings = Records(Reading, metadata, "readings")
recaps = Records(Recap, metadata, "recaps", "session", key="turn", part_of=_OF_TURN)

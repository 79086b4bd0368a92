"""What the gateway says of its own work, to whoever monitors it. Nothing depends on a listener."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from gateway.model import Turn
from gateway.store.rows import DesiredCard
from host_agent.api.events import Entry, TurnEnded

Why = Literal["refused", "throttled", "unreachable", "crashed"]


@dataclass(frozen=True)
class Received:
    """A known person's message, the first time that it came."""

    channel: str


@dataclass(frozen=True)
class Reported:
    """What a workstation journalled about a turn."""

    turn: Turn
    entries: Sequence[Entry]


@dataclass(frozen=True)
class Ended:
    turn: Turn
    how: TurnEnded
    at: float


@dataclass(frozen=True)
class Advanced:
    """Delivery took a card one step further. Its state says whether it is shown, or held."""

    desired_card: DesiredCard


@dataclass(frozen=True)
class CallFailed:
    """One call to a platform, about a card."""

    channel: str
    why: Why

"""A provider's usage limits, and the turns that wait for them."""

from typing import Literal

from host_agent.api.events import FeatureEvent
from host_agent.api.invokes import Order, Receipt
from host_agent.api.values import Wire


class LimitWindow(Wire):
    """One of a login's limits, such as that for five hours or for a week."""

    minutes: int = 0  # its length; 0 if unknown
    label: str = ""  # only where that does not tell it from the others, such as "Opus"
    used: float  # from 0 to 1
    resets_at: float | None = None  # in seconds since the epoch


class AgentLimits(Wire):
    """What is known of the limits of one agent's login."""

    agent: str
    windows: tuple[LimitWindow, ...] = ()
    read_at: float = 0  # when the agent last reported them
    reached: bool = False  # its turns are held
    lifts_at: float | None = None


class LimitNearlyUsed(FeatureEvent):
    """Once for each window, in the session that noticed."""

    kind: Literal["limit_nearly_used"] = "limit_nearly_used"
    agent: str
    window: LimitWindow


class TryNow(Order[Receipt]):
    """Ends the wait of the session's turns, and of all others that wait for the same limit."""

    name = "limit.try"
    guests = "prompting"

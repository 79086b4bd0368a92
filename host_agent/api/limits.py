"""A provider's usage limits, and the turns that wait for them."""

from host_agent.api.values import Wire


class LimitWindow(Wire):
    """One of a login's limits, such as that for five hours or for a week."""

    minutes: int = 0  # its length; 0 if unknown
    label: str = ""  # only where that does not tell it from the others, such as "Opus"
    used: float  # from 0 to 1
    resets_at: float | None = None  # in seconds since the epoch

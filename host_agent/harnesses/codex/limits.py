"""What Codex says of its login's limits, in the host's terms."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta

from host_agent.api.limits import LimitWindow
from host_agent.harnesses.codex.messages import RateLimits
from host_agent.harnesses.provider_status import LimitReached

MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
# Codex passes on a refusal's time only in words, to the minute and on the workstation's clock.
LIFTS = re.compile(
    r"try again at (?:(?P<month>\w{3}) (?P<day>\d+)\w\w, (?P<year>\d{4}) )?"
    r"(?P<hour>\d+):(?P<minute>\d\d) (?P<half>[ap])m"
)
SHARED = "codex"  # the limit that all models count towards


def windows_of(limits: RateLimits) -> tuple[LimitWindow, ...]:
    return tuple(
        LimitWindow(
            minutes=window.window_duration_mins,
            label="" if limits.limit_id == SHARED else limits.limit_name or limits.limit_id,
            used=min(window.used_percent / 100, 1),
            resets_at=window.resets_at or None,
        )
        for window in (limits.primary, limits.secondary)
        if window
    )


def limit_reached(message: str, windows: Iterable[LimitWindow], now: datetime) -> LimitReached:
    """`now` is local time, without a zone."""
    message = message.lower()
    used_up = max((each.resets_at or 0 for each in windows if each.used == 1), default=0)
    lifts_at = _time_in(message, now) or (used_up if used_up > now.timestamp() else None)
    return LimitReached(lifts_at, only_this_model="switch to another model" in message)


def _time_in(message: str, now: datetime) -> float | None:
    if not (said := LIFTS.search(message)):
        return None
    with suppress(ValueError):
        hour = int(said["hour"]) % 12 + 12 * (said["half"] == "p")
        then = now.replace(hour=hour, minute=int(said["minute"]), second=59, microsecond=0)
        if said["month"]:
            month = MONTHS.index(said["month"]) + 1
            then = then.replace(year=int(said["year"]), month=month, day=int(said["day"]))
        elif then - now > timedelta(hours=23, minutes=58):  # said just before midnight
            then -= timedelta(days=1)
        return then.timestamp()
    return None

"""What a provider's response headers say of a login's limits, for a harness that passes them on."""

import math
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

from host_agent.api.limits import LimitWindow

ANTHROPIC = "anthropic-ratelimit-unified-"
ANTHROPIC_WINDOWS = {"5h": 5 * 60, "7d": 7 * 24 * 60}
OPENAI_WINDOWS = ("x-codex-primary-", "x-codex-secondary-")


def windows_in(headers: Mapping[str, str]) -> tuple[LimitWindow, ...]:
    windows = []
    for name, minutes in ANTHROPIC_WINDOWS.items():
        if (used := _number(headers, f"{ANTHROPIC}{name}-utilization")) is not None:
            resets_at = _number(headers, f"{ANTHROPIC}{name}-reset")
            windows.append(LimitWindow(minutes=minutes, used=min(used, 1), resets_at=resets_at))
    for name in OPENAI_WINDOWS:
        if (percent := _number(headers, f"{name}used-percent")) is not None:
            minutes = int(_number(headers, f"{name}window-minutes") or 0)
            used, resets_at = min(percent / 100, 1), _number(headers, f"{name}reset-at")
            windows.append(LimitWindow(minutes=minutes, used=used, resets_at=resets_at))
    return tuple(windows)


def lifts_at(headers: Mapping[str, str]) -> float | None:
    """When a request that was refused with these headers is worth making again."""
    reset = _number(headers, f"{ANTHROPIC}reset")
    if reset and headers.get(f"{ANTHROPIC}status") == "rejected":
        return reset
    if seconds := _number(headers, "retry-after"):
        return time.time() + seconds
    with suppress(ValueError):
        return parsedate_to_datetime(headers.get("retry-after", "")).timestamp()
    used_up = (each.resets_at for each in windows_in(headers) if each.used == 1)
    return max(filter(None, used_up), default=None)


def _number(headers: Mapping[str, str], name: str) -> float | None:
    with suppress(KeyError, ValueError):
        number = float(headers[name])
        return number if math.isfinite(number) and number >= 0 else None
    return None

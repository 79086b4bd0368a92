"""What Claude Code says about the model's provider: limits, retries, compaction, rerouting."""

from collections.abc import Iterator

from host_agent.api.limits import LimitWindow
from host_agent.harnesses.claude.frames import Frame, RateLimit
from host_agent.harnesses.provider_status import (
    Compacting,
    LimitReached,
    LimitsUsed,
    ProviderStatus,
    Rerouted,
    Retrying,
)

MINUTES = {"five_hour": 5 * 60, "seven_day": 7 * 24 * 60}
MODELS = ("opus", "sonnet", "haiku", "fable")


class ProviderReader:
    def __init__(self) -> None:
        self._limit = RateLimit()  # it is only said again when it changes

    def read(self, frame: Frame) -> Iterator[ProviderStatus]:
        if frame.type == "rate_limit_event":
            self._limit = frame.rate_limit_info
            if windows := _windows(self._limit):
                yield LimitsUsed(windows)
        elif frame.subtype == "api_retry":
            detail = f"{frame.error_status or ''} {frame.error}".strip().replace("_", " ")
            yield Retrying(detail, frame.attempt, frame.retry_delay_ms / 1000)
        elif frame.subtype == "status" and (frame.status == "compacting" or frame.compact_result):
            yield Compacting(done=bool(frame.compact_result))
        elif frame.type == "system" and frame.fallback_model:
            yield Rerouted(frame.fallback_model)

    def reached(self) -> LimitReached | None:
        """For a turn that fails for a limit. While extra usage is paid for, `rejected` does not."""
        if (limit := self._limit).status != "rejected":
            return None
        return LimitReached(limit.resets_at, only_this_model=limit.rate_limit_type.endswith(MODELS))


def _windows(limit: RateLimit) -> tuple[LimitWindow, ...]:
    readings = {name: (it.utilization, it.resets_at) for name, it in limit.unified_windows.items()}
    used = 1.0 if limit.status == "rejected" else limit.utilization
    if limit.rate_limit_type and used is not None:
        readings[limit.rate_limit_type] = used, limit.resets_at
    windows = []
    for name, (used, resets_at) in readings.items():
        span = next((each for each in MINUTES if name.startswith(each)), "")
        label = name.removeprefix(span).replace("_", " ").strip().capitalize()
        used = min(used or 0, 1)
        windows.append(
            LimitWindow(minutes=MINUTES.get(span, 0), label=label, used=used, resets_at=resets_at)
        )
    return tuple(windows)

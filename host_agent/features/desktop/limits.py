"""When a viewing has gone on for long enough. Pure."""

from dataclasses import dataclass

from host_agent.api.desktop import GONE_SECONDS, SILENT_SECONDS, Ending


@dataclass
class Limits:
    idle_seconds: float
    total_seconds: float
    began: float
    heard: float  # anything at all from the viewer
    used: float  # a sign of a person
    lease_seconds: float = 0  # 0 if it needs no renewing
    renewed: float = 0  # by the gateway

    def reached(self, now: float) -> Ending | None:
        if now - self.began >= self.total_seconds:
            return "time_limit"
        if now - self.heard >= GONE_SECONDS:
            return "silent"
        return "idle" if now - self.used >= self.idle_seconds else None

    def silent(self, now: float) -> bool:
        return now - self.heard >= SILENT_SECONDS

    def lease_over(self, now: float) -> bool:
        return 0 < self.lease_seconds <= now - self.renewed

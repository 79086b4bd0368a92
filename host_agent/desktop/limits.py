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

    def reached(self, now: float) -> Ending | None:
        if now - self.began >= self.total_seconds:
            return "time_limit"
        if now - self.heard >= GONE_SECONDS:
            return "left"
        return "idle" if now - self.used >= self.idle_seconds else None

    def silent(self, now: float) -> bool:
        return now - self.heard >= SILENT_SECONDS

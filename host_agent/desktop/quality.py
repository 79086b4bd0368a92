"""How much picture the link can carry, judged from the browser's reports. Pure."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Quality:
    bitrate: int  # a ceiling, in bits a second
    fps: int
    longest_side: int

    def fit(self, width: int, height: int) -> tuple[int, int]:
        """Never enlarged, and even, as the codecs need."""
        scale = min(1, self.longest_side / max(width, height))
        return max(2, round(width * scale) // 2 * 2), max(2, round(height * scale) // 2 * 2)


# Motion is given up before size, since a screen is mostly read.
LADDER = (
    Quality(150_000, 5, 960),
    Quality(350_000, 10, 1280),
    Quality(750_000, 15, 1920),
    Quality(1_500_000, 30, 1920),
    Quality(4_000_000, 30, 1920),
)
FIRST = 2  # packets are not paced, so a first keyframe that floods the link would never arrive
MOST_LOSS = 0.08
MOST_QUEUEING_SECONDS = 0.25
BUSY = 0.5  # of the ceiling; below it, a clean report says nothing of the next rung
SETTLING_SECONDS = 2  # after a step down, reports still describe the rung above
FIRST_PATIENCE_SECONDS = 1.5
LONGEST_PATIENCE_SECONDS = 120
PROVEN_SECONDS = 15  # trouble sooner than this after a step up is blamed on that step


@dataclass(frozen=True)
class Report:
    loss: float  # the fraction of packets
    round_trip: float | None
    bitrate: float  # that was sent since the last report


class Ladder:
    def __init__(self, now: float) -> None:
        self._rung = FIRST
        self._climbed = self._fell = float("-inf")
        self._calm_since = now
        self._patience: float = FIRST_PATIENCE_SECONDS
        self._shortest_trip = float("inf")

    @property
    def quality(self) -> Quality:
        return LADDER[self._rung]

    def hear(self, report: Report, now: float) -> None:
        queueing = 0.0
        if report.round_trip is not None:
            self._shortest_trip = min(self._shortest_trip, report.round_trip)
            queueing = report.round_trip - self._shortest_trip
        if report.loss > MOST_LOSS or queueing > MOST_QUEUEING_SECONDS:
            self._calm_since = now
            if now - self._fell > SETTLING_SECONDS:
                self._fall(now)
        elif (
            self._rung < len(LADDER) - 1
            and now - self._calm_since >= self._patience
            # A picture that was shrunk may be still, and needs its size back to be read.
            and (self._rung < FIRST or report.bitrate > BUSY * self.quality.bitrate)
        ):
            self._rung += 1
            self._climbed = self._calm_since = now

    def _fall(self, now: float) -> None:
        if now - self._climbed > PROVEN_SECONDS:
            self._patience = FIRST_PATIENCE_SECONDS
        elif self._climbed > self._fell:
            self._patience = min(self._patience * 8, LONGEST_PATIENCE_SECONDS)
        self._rung = max(0, self._rung - 1)
        self._fell = now

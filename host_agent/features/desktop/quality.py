"""How much picture the link can carry, judged from the browser's reports. Pure."""

from collections import deque
from dataclasses import dataclass


@dataclass(frozen=True)
class Quality:
    bitrate: int  # a ceiling, in bits a second
    fps: int
    longest_side: int
    # The bitrate that must get through before this is tried: a still screen proves nothing.
    proof: int = 0

    def fit(self, width: int, height: int) -> tuple[int, int]:
        """The size to encode at: never enlarged, and even, as the codecs need."""
        scale = min(1, self.longest_side / max(width, height))
        return max(2, round(width * scale) // 2 * 2), max(2, round(height * scale) // 2 * 2)


# Motion is given up before size, since a screen is mostly read.
LADDER = (
    Quality(150_000, 5, 960),
    Quality(280_000, 10, 1280),
    Quality(450_000, 12, 1920),
    Quality(750_000, 15, 1920),
    Quality(1_300_000, 30, 1920, proof=200_000),
    Quality(2_200_000, 30, 1920, proof=1_100_000),
    Quality(4_000_000, 30, 1920, proof=1_800_000),
)
FIRST = 3  # packets are not paced, so a first keyframe that floods the link would never arrive
MOST_LOSS = 0.08
MOST_QUEUEING_SECONDS = 0.15
REMEMBERED_TRIPS = 30  # so that a route that has become longer stops looking like a queue
SETTLING_SECONDS = 2.5  # after a step down, reports still describe the rung above
FIRST_PATIENCE_SECONDS = 1.5
LONGEST_PATIENCE_SECONDS = 120
PROVEN_SECONDS = 15  # trouble sooner than this after a step up is blamed on that step


@dataclass(frozen=True)
class Report:
    loss: float  # the fraction of packets since the last report
    round_trip: float | None
    bitrate: float  # that was sent since the last report


class Ladder:
    def __init__(self, now: float) -> None:
        self._rung = FIRST
        self._climbed = self._fell = float("-inf")
        self._calm_since = now
        self._patience: float = FIRST_PATIENCE_SECONDS
        self._trips: deque[float] = deque(maxlen=REMEMBERED_TRIPS)

    @property
    def quality(self) -> Quality:
        return LADDER[self._rung]

    def adapt(self, report: Report, now: float) -> None:
        if self._queue_grows(report.round_trip) or report.loss > MOST_LOSS:
            self._calm_since = now
            if now - self._fell > SETTLING_SECONDS:
                self._fall(now, flooded=report.loss > MOST_LOSS)
        elif (
            self._rung < len(LADDER) - 1
            and now - self._calm_since >= self._patience
            and report.bitrate >= LADDER[self._rung + 1].proof
        ):
            self._rung += 1
            self._climbed = self._calm_since = now

    def _queue_grows(self, trip: float | None) -> bool:
        """Whether the round trip is long and rising: as an average, it stays long for a while."""
        if trip is None:
            return False
        last = self._trips[-1] if self._trips else trip
        self._trips.append(trip)
        return trip > last and trip - min(self._trips) > MOST_QUEUEING_SECONDS

    def _fall(self, now: float, *, flooded: bool) -> None:
        if now - self._climbed > PROVEN_SECONDS:
            self._patience = FIRST_PATIENCE_SECONDS
        elif self._climbed > self._fell:
            self._patience = min(self._patience * 8, LONGEST_PATIENCE_SECONDS)
        # Lost packets are sent again on top of the picture, so a flood needs a longer step.
        self._rung = max(0, min(self._rung - 1, FIRST) if flooded else self._rung - 1)
        self._fell = now

"""When a job is due. Pure. A moment is in seconds since the epoch."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Literal

from cronsim import CronSim

LONGEST_WAIT = 366 * 86400  # seconds


@dataclass(frozen=True)
class Once:
    at: int
    kind: Literal["once"] = "once"


@dataclass(frozen=True)
class Every:
    """An interval, counted in elapsed time so that daylight saving does not stretch it."""

    seconds: int
    since: int
    kind: Literal["every"] = "every"


@dataclass(frozen=True)
class Crontab:
    line: str
    kind: Literal["crontab"] = "crontab"


Timing = Once | Every | Crontab


def occurrences(timing: Timing, zone: tzinfo, after: float) -> Iterator[int]:
    """The moments at which it is due, in order."""
    match timing:
        case Once(at=at) if at > after:
            yield at
        case Every(seconds=seconds, since=since):
            passed = max(0, int(after - since) // seconds)
            yield from itertools.count(since + (passed + 1) * seconds, seconds)
        case Crontab(line=line):
            for local in CronSim(line, datetime.fromtimestamp(after, zone)):
                # From within a repeated hour, cronsim also names times of its first pass.
                if (moment := int(local.timestamp())) > after:
                    yield (after := moment)


def following(timing: Timing, zone: tzinfo, after: float) -> int | None:
    return next(occurrences(timing, zone, after), None)


def latest(timing: Timing, zone: tzinfo, after: float, until: float) -> int | None:
    within = itertools.takewhile(lambda moment: moment <= until, occurrences(timing, zone, after))
    return max(within, default=None)


def runs_a_minute(timing: Timing) -> float:
    """The highest rate at which it can be due."""
    if isinstance(timing, Every):
        return 60 / timing.seconds
    return 1 if isinstance(timing, Crontab) else 0

"""What a job is."""

from dataclasses import dataclass
from typing import Literal

from gateway.model import Place
from gateway.schedules.timing import Timing

NOTHING_TO_REPORT = "NOTHING_TO_REPORT"  # the answer by which an agent stays silent


@dataclass(frozen=True)
class Task:
    """What each run does."""

    text: str
    kind: Literal["prompt", "sh", "slash"] = "prompt"
    continues: bool = False  # the session that it was set in, rather than a fresh one
    silent: bool = False  # when it has nothing to say


@dataclass(frozen=True)
class Miss:
    due_at: float
    why: Literal["away", "busy"]
    told_at: float  # when the chat last heard of a miss


@dataclass(frozen=True)
class Job:
    id: str  # the code that people type
    person: str
    place: Place
    host: str
    session: str  # that it continues, or else its own, which fresh ones are copies of
    timing: Timing
    task: Task
    created_at: float
    state: Literal["proposed", "active", "paused"] = "proposed"
    why: Literal["", "restored", "refused", "moved"] = ""  # it was paused, if nobody asked for that
    due_at: float = 0  # while active, its first occurrence that has not been dealt with
    reckoned_at: float = 0  # when that was worked out
    missed: Miss | None = None  # the last time that it did

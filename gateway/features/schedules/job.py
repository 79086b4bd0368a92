"""What a job is."""

from dataclasses import dataclass
from typing import Literal

from gateway.features.schedules.timing import Timing
from gateway.model import Place

NOTHING_TO_REPORT = "NOTHING_TO_REPORT"  # the answer by which an agent stays silent

Cause = Literal["away", "busy", "unsent"]  # of a miss
Why = Literal["", "restored", "refused", "moved", "unheard"]


@dataclass(frozen=True)
class Task:
    """What each run does."""

    text: str
    kind: Literal["prompt", "sh", "slash"] = "prompt"
    continues: bool = False  # the session that it was set in, rather than a fresh one
    silent: bool = False  # when it has nothing to say
    capped: bool = False  # at `ask`, as was the turn that proposed it


@dataclass(frozen=True)
class Miss:
    due_at: float
    why: Cause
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
    why: Why = ""  # it was paused, if nobody asked for that
    due_at: float = 0  # while active, its first occurrence that has not been dealt with
    reckoned_at: float = 0  # when that was worked out
    missed: Miss | None = None  # the last time that it did
    accounts: tuple[str, ...] = ()  # its creator's on that channel, when it was set

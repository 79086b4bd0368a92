"""A scheduled job: when it runs, what it does, and its state."""

from dataclasses import dataclass
from typing import Literal

from gateway.features.schedules.timing import Timing
from gateway.model import Place

NOTHING_TO_REPORT = "NOTHING_TO_REPORT"  # the answer by which an agent stays silent

MissReason = Literal["away", "busy", "unsent"]
PauseReason = Literal["", "restored", "refused", "moved", "unheard"]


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
    """A run that was due and was not made."""

    due_at: float
    why: MissReason
    told_at: float  # when the chat last heard of a miss


@dataclass(frozen=True)
class Job:
    id: str  # the code that people type
    person: str
    place: Place
    host: str
    session: str  # the one that it continues, or else the template for each run's own
    timing: Timing
    task: Task
    created_at: float
    state: Literal["proposed", "active", "paused"] = "proposed"
    why: PauseReason = ""  # empty if a person paused it
    due_at: float = 0  # while active, its first occurrence that has not been dealt with
    computed_at: float = 0  # when that was worked out
    missed: Miss | None = None  # the latest
    accounts: tuple[str, ...] = ()  # its creator's on that channel, when it was set

"""What a team is made of."""

import time
import unicodedata
import uuid
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from host_agent.api.team import Presence, Rejection, TeamState
from host_agent.api.values import NOTHING, Actor, Changes, Mode, Usage

# Senders and addresses besides the workers' labels.
LEAD, HUMAN, HOST, EVERYONE = "lead", "human", "host", "broadcast"
LONGEST_MESSAGE = 32_000  # characters

Act = Literal["request", "query", "propose", "inform", "agree", "refuse", "done"]
EXPECT_A_REPLY: tuple[Act, ...] = ("request", "query", "propose")


def new_id() -> str:
    return uuid.uuid4().hex[:12]


def folded(name: str) -> str:
    """A label or an id, however it was typed."""
    return unicodedata.normalize("NFKC", name).strip(" @:,").casefold()


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Task(Record):
    title: str
    assignee: str = ""
    status: Literal["todo", "doing", "blocked", "done"] = "todo"
    note: str = ""


class Span(Record):
    """Two commits or trees, whose difference is somebody's work."""

    before: str
    after: str
    withheld: tuple[str, ...] = ()  # credential files that were taken out of both


class Team(Record):
    id: str = Field(default_factory=new_id)
    lead: str  # a session
    goal: str
    actor: Actor  # who started it; every turn that it queues is theirs
    cap: Mode
    worker_mode: Mode = "full"  # the lead's own mode bounds it too
    state: TeamState = "active"
    base: str = ""  # the commit at which its branch began; none before the first worker
    target: str = ""  # the branch that Merge goes into
    gave: Span | None = None  # all its work, once it has ended
    tip: str = ""  # where it ended
    changes: Changes = NOTHING
    focus: str = ""  # the worker that is being viewed
    dispatched_in: str = ""  # the lead's last turn that gave a worker something to do
    wakes: int = 0  # of the lead, since a person last wrote to it
    unread: str = ""  # reports that wait for the lead's next turn
    unread_cap: Mode = "full"
    retry_at: float | None = None  # when a wake-up that failed is repeated
    retries: int = 0  # since the lead last finished a turn
    board: str = ""
    tasks: dict[str, Task] = {}
    memory: str = ""  # the lead's
    lead_usage: Usage | None = None

    @property
    def branch(self) -> str:
        return f"orcalink/team-{self.id[:6]}"


class Away(Record):
    """What the lead's workstation knows of a worker that runs on a peer."""

    peer: str
    host: str  # the peer's name
    project: str  # there
    cap: Mode  # of what follows from its words: another owner's machine is other people's text
    presence: Presence = "online"
    branch: str = ""  # there
    state: str | None = None  # of the worktree, when both sides last had the same
    heard: int = 0  # the last news that has had its effect
    stranded: bool = False  # the peer may have work that has not come back
    dismissed: bool = False  # the peer knows that it is archived


class Visit(Record):
    """What a workstation knows of a peer's worker that runs on it."""

    peer: str
    worker: str  # its id there
    actor: Actor  # as the peer claims
    told: int = 0  # the number of its last news
    vetted: bool = False  # someone has agreed to the files that the peer last sent
    evicted: bool = False  # this workstation's owner lets it take no more turns


class Worker(Record):
    id: str  # also of its session
    team: str
    label: str
    role: str
    state: Literal["idle", "done", "error", "archived"] = "idle"  # while it has no turn
    prepared: bool = False  # the project's set-up command has run in its worktree
    turn: str = ""  # under way
    reported: bool = False  # in that turn
    requests: int = 0  # that wait for a person
    output: str = ""
    steps: tuple[str, ...] = ()
    added: int = 0
    removed: int = 0
    usage: Usage | None = None
    merged: bool = False
    rejected: Rejection = ""  # why its last merge failed
    failed: bool = False  # its last turn did
    task: str = ""  # the start of the first that it was given
    landed: tuple[Span, ...] = ()  # what each of its merges did to the team's branch
    gave: Span | None = None  # those as one, once it is archived
    left: Span | None = None  # what the branch lacked then
    changes: Changes | None = None  # in all of those
    kept: bool = True
    hops: int = 0  # between workers, since the lead or a person last wrote to it
    memory: str = ""
    away: Away | None = None
    visit: Visit | None = None


class Message(Record):
    id: str = Field(default_factory=new_id)
    sender: str
    to: str
    act: Act
    body: str
    subject: str = ""
    conversation: str = ""
    in_reply_to: str = ""
    hops: int = 0
    needs_human: bool = False
    created_at: float = Field(default_factory=time.time)


@dataclass(frozen=True)
class Member:
    """Who acts on a team. The host works this out; no tool's argument has a say in it."""

    team: Team
    name: str  # `LEAD`, `HUMAN` or a worker's label
    cap: Mode  # of every turn that follows from what they do
    turn: str = ""  # in which an agent acts

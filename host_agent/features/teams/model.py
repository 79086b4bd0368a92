"""What a team is made of."""

import time
import unicodedata
import uuid
from dataclasses import dataclass, field, replace
from typing import Literal, Self

from pydantic import BaseModel, Field

from host_agent.api.events import TurnEnded
from host_agent.api.remote_workers import Update
from host_agent.api.team import Presence, Rejection, TeamState
from host_agent.api.values import NOTHING, Actor, Changes, Mode, Usage, plus
from host_agent.policy import lowest

# Senders and addresses besides the workers' labels.
RESERVED = LEAD, HUMAN, HOST, EVERYONE = "lead", "human", "host", "broadcast"
LONGEST_MESSAGE = 32_000  # characters
LONGEST_UNREAD = 200_000
STEPS_KEPT = 8

Act = Literal["request", "query", "propose", "inform", "agree", "refuse", "done"]
EXPECT_A_REPLY: tuple[Act, ...] = ("request", "query", "propose")


def new_id() -> str:
    return uuid.uuid4().hex[:12]


def folded(name: str) -> str:
    """A label or an id, however it was typed."""
    return unicodedata.normalize("NFKC", name).strip(" @:,").casefold()


class Task(BaseModel, frozen=True):
    title: str
    assignee: str = ""
    status: Literal["todo", "doing", "blocked", "done"] = "todo"
    note: str = ""


@dataclass(frozen=True)
class Span:
    """Two commits or trees, whose difference is somebody's work."""

    before: str
    after: str
    withheld: tuple[str, ...] = ()  # credential files that were taken out of both
    folder: str = ""  # with a final slash, if they are a submodule's


@dataclass(frozen=True, kw_only=True)
class Team:
    id: str = field(default_factory=new_id)
    lead: str  # a session
    goal: str
    actor: Actor  # who started it; every turn that it queues is theirs
    cap: Mode
    worker_mode: Mode = "full"  # the lead's own mode bounds it too
    state: TeamState = "active"
    ended_at: float = 0
    base: str = ""  # the commit at which its branch began; none before the first worker
    tip: str = ""  # the one at which it ended
    target: str = ""  # the branch that Merge goes into
    merged_into: str = ""  # the branch that has all its work, however that came about
    diff: Span | None = None  # all its work, once it has ended
    changes: Changes = NOTHING
    focus: str = ""  # the worker that is being viewed
    dispatched_in: str = ""  # the lead's last turn that gave a worker something to do
    wakes: int = 0  # of the lead, since a person last wrote to it
    unread: str = ""  # reports that wait for the lead's next turn
    unread_cap: Mode = "full"
    retry_at: float = 0  # when a wake-up that failed is repeated
    retries: int = 0  # since the lead last finished a turn
    board: str = ""
    tasks: dict[str, Task] = field(default_factory=dict)
    memory: str = ""  # the lead's
    lead_usage: Usage | None = None

    @property
    def branch(self) -> str:
        return f"orcalink/team-{self.id[:6]}"

    def closing(self) -> Self:
        return replace(self, state="closing", unread="", retry_at=0)

    def ended(self) -> Self:
        return replace(self, state="ended", ended_at=time.time())

    def holding(self, reports: str, cap: Mode) -> Self:
        """With these reports kept for the lead's next turn."""
        unread = f"{self.unread}\n\n{reports}".strip()[-LONGEST_UNREAD:]
        return replace(self, unread=unread, unread_cap=lowest(self.unread_cap, cap))

    def having_read(self, reports: str) -> Self:
        left = self.unread.removeprefix(reports).strip()
        return replace(self, unread=left, unread_cap=self.unread_cap if left else "full")

    def retrying_in(self, seconds: float) -> Self:
        return replace(self, retry_at=time.time() + seconds, retries=self.retries + 1)


@dataclass(frozen=True, kw_only=True)
class WorkerBase:
    """What the host that runs a worker's turns needs to know of it."""

    id: str  # also of its session
    label: str
    role: str
    memory: str = ""
    prepared: bool = False  # the project's set-up command has run in its worktree
    reported: bool = False  # in its latest turn


@dataclass(frozen=True, kw_only=True)
class Worker(WorkerBase):
    team: str
    state: Literal["idle", "done", "error", "archived"] = "idle"  # while it has no turn
    task: str = ""  # the start of the first that it was given
    turn: str = ""  # under way
    requests: int = 0  # that wait for a person
    output: str = ""
    steps: tuple[str, ...] = ()
    failed: bool = False  # its last turn did
    hops: int = 0  # between workers, since the lead or a person last wrote to it
    added: int = 0
    removed: int = 0
    usage: Usage | None = None
    merged: bool = False  # with no change since
    rejected: Rejection = ""  # why its last merge failed
    merges: tuple[Span, ...] = ()  # what each did to the team's branch
    # These are known once it is archived.
    base: str = ""  # the last commit that it shared with the branch, which may since be rewritten
    merged_diff: Span | None = None
    unmerged_diff: Span | None = None
    changes: Changes | None = None  # in both of those
    kept: bool = True  # its worktree

    @property
    def merged_spans(self) -> tuple[Span, ...]:
        return (self.merged_diff,) if self.merged_diff else self.merges

    def starting(self, turn: str) -> Self:
        return replace(self, turn=turn, reported=False, requests=0, output="", steps=())

    def having_written(self, text: str) -> Self:
        return replace(self, output=(self.output + text)[-LONGEST_MESSAGE:])

    def having_called(self, step: str) -> Self:
        output = self.output and self.output.rstrip() + "\n\n"
        return replace(self, steps=(*self.steps, step)[-STEPS_KEPT:], output=output)

    def having_ended(self, ended: TurnEnded, answer: str) -> Self:
        files = ended.changes.files if ended.changes else ()
        done = ended.outcome == "done"
        failed = not done and (ended.outcome != "stopped" or ended.problem is not None)
        state: Literal["idle", "done", "error"] = "done" if done else "error" if failed else "idle"
        return replace(
            self,
            turn="",
            state="archived" if self.state == "archived" else state,
            failed=failed,
            output=answer or self.output,
            added=self.added + sum(file.added or 0 for file in files),
            removed=self.removed + sum(file.removed or 0 for file in files),
            usage=plus(self.usage, ended.usage),
            merged=self.merged and done and not files,
        )

    def merged_as(self, span: Span) -> Self:
        return replace(self, merged=True, rejected="", merges=(*self.merges, span))


@dataclass(frozen=True, kw_only=True)
class RemoteWorker:
    """A worker that runs on a peer: what the lead's host keeps besides its `Worker`."""

    id: str
    peer: str
    host: str  # the peer's name
    project: str  # there
    cap: Mode  # of what follows from its words: another owner's machine is other people's text
    presence: Presence = "online"
    branch: str = ""  # there
    state: str | None = None  # of the worktree, when both sides last had the same
    heard: int = 0  # the last update that has had its effect
    stranded: bool = False  # the peer may have work that has not come back
    dismissed: bool = False  # the peer knows that it is archived


@dataclass(frozen=True, kw_only=True)
class GuestWorker(WorkerBase):
    """A peer's worker that runs on this host."""

    peer: str
    worker: str  # its id there
    actor: Actor  # as the peer claims
    told: int = 0  # the number of its last update
    vetted: bool = False  # someone has agreed to the files that the peer last sent
    evicted: bool = False  # this host's owner lets it take no more turns
    archived_at: float = 0


@dataclass(frozen=True, kw_only=True)
class GuestUpdate:
    """An update that a guest worker's lead's host has yet to confirm."""

    position: int
    guest: str
    number: int
    kind: str
    content: Update


class Message(BaseModel, frozen=True):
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


class LoggedMessage(Message, frozen=True):
    position: int
    team: str


@dataclass(frozen=True)
class Member:
    """Who acts on a team. The host works this out; no tool's argument has a say in it."""

    team: Team
    name: str  # `LEAD`, `HUMAN` or a worker's label
    cap: Mode  # of every turn that follows from what they do
    turn: str = ""  # in which an agent acts

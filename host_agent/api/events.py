"""What a host writes in its journal: the same events for every harness."""

from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from host_agent.api.values import (
    Action,
    Changes,
    File,
    Problem,
    Proposal,
    Question,
    Quorum,
    Setup,
    Tally,
    Usage,
    Wire,
    Workstation,
)

Outcome = Literal["done", "failed", "stopped", "interrupted"]
Settlement = Literal["allowed", "always", "denied", "answered", "timed_out", "void"]


class OfferChanged(Wire):
    """The workstation's projects or shares changed. It belongs to no session."""

    kind: Literal["offer_changed"] = "offer_changed"
    workstation: Workstation


class SessionChanged(Wire):
    """The session was created, or something about it changed."""

    kind: Literal["session_changed"] = "session_changed"
    setup: Setup  # whole: a None in it is a field that is not set
    folder: str
    terminal_command: str = ""  # continues the session in a terminal
    commands: tuple[str, ...] = ()  # the harness's own, without the slash
    terminals: tuple[str, ...] = ()  # the names of those that are running
    # For a session that the host made: the one that it works for, and its name there. Its
    # approvals, questions and files go to that one's chat, and its progress and results nowhere.
    parent: str = ""
    label: str = ""


class TurnQueued(Wire):
    """The turn has to wait. One that starts at once has no such event."""

    kind: Literal["turn_queued"] = "turn_queued"
    behind: Literal["turn", "capacity"] = "turn"


class Wait(Wire):
    """Why a turn waits for the model's provider. Times are in seconds since the epoch."""

    agent: str
    problem: Problem
    until: float  # the next try
    # A limit that holds every turn of that login. Otherwise this turn alone backs off.
    at_limit: bool = False
    lifts_at: float | None = None  # if the provider has said so
    others: tuple[str, ...] = ()  # agents that could take the turn meanwhile
    tries: int = 0  # that have failed in a row
    patience: float = 0  # for how many seconds it backs off in all, before it fails


class TurnPostponed(Wire):
    """The turn is queued until its provider answers again. If it had started, it starts anew."""

    kind: Literal["turn_postponed"] = "turn_postponed"
    wait: Wait | None = None  # None once it is due


class TurnStarted(Wire):
    """Also opens a turn that nobody prompted, such as a background task's report."""

    kind: Literal["turn_started"] = "turn_started"


class Text(Wire):
    """More of what the agent is writing, to show progress. The turn's end has all of it."""

    kind: Literal["text"] = "text"
    text: str


class ToolCalled(Wire):
    kind: Literal["tool_called"] = "tool_called"
    call: str
    tool: str
    summary: str  # one short line


class ToolFinished(Wire):
    kind: Literal["tool_finished"] = "tool_finished"
    call: str
    ok: bool


class Delayed(Wire):
    """Why the agent shows no progress, such as a retry. It holds until there is some."""

    kind: Literal["delayed"] = "delayed"
    why: Problem


class ModelChanged(Wire):
    """For the rest of the turn, another model answers than the one that was asked for."""

    kind: Literal["model_changed"] = "model_changed"
    model: str


class ApprovalAsked(Wire):
    kind: Literal["approval_asked"] = "approval_asked"
    request: str
    action: Action
    rule: str = ""  # what Always would cover for this session; empty if it is not offered
    seconds: float  # until it is denied
    quorums: tuple[Quorum, ...] = (Quorum(),)  # each has to be met
    plan: Proposal | None = None  # the action's detail says the same in Markdown
    said: str = ""  # by the agent on the way to this, in Markdown
    reasons: tuple[Problem, ...] = ()  # why it asks, where the mode and the action do not say


class ApprovalGiven(Wire):
    """One of the approvals that a request needs, but not the last."""

    kind: Literal["approval_given"] = "approval_given"
    request: str
    given: tuple[tuple[str, ...], ...]  # for each quorum, who has counted so far


class QuestionsAsked(Wire):
    kind: Literal["questions_asked"] = "questions_asked"
    request: str
    questions: tuple[Question, ...]
    seconds: float
    said: str = ""  # as for an approval


class RequestReminded(Wire):
    kind: Literal["request_reminded"] = "request_reminded"
    request: str
    seconds: float  # that are left


class RequestSettled(Wire):
    """Follows every request exactly once, and before its turn ends."""

    kind: Literal["request_settled"] = "request_settled"
    request: str
    settlement: Settlement
    by: str = ""  # a person, or several with commas between
    reason: str = ""
    answers: tuple[tuple[str, ...], ...] = ()
    for_project: bool = False  # the Always was kept for the project


class FileSent(Wire):
    """The agent hands the chat a file, which the gateway fetches."""

    kind: Literal["file_sent"] = "file_sent"
    file: File
    caption: str = ""


class Noticed(Wire):
    """Something the person should know, though the turn goes on."""

    kind: Literal["noticed"] = "noticed"
    problem: Problem


class TurnEnded(Wire):
    """Ends every turn exactly once, also one that never started."""

    kind: Literal["turn_ended"] = "turn_ended"
    outcome: Outcome
    answer: str = ""  # whole, in Markdown; if the turn was cut short, what there was
    narration: tuple[str, ...] = ()  # all else that the agent said, such as "Let me look."
    cut: bool = False  # part of the answer is missing, where it says […]
    verbatim: bool = False  # the answer is a command's output, not Markdown
    problem: Problem | None = None
    usage: Usage | None = None
    seconds: float = 0
    changes: Changes | None = None
    tests: Tally | None = None
    plan: bool = False  # the answer is a plan, for the person to accept
    silent: bool = False  # there is nothing to tell the chat
    steered: bool = False  # it joined the turn that was running, whose result covers it
    resumable: bool = False  # it failed, and a `Prompt` that `resumes` it runs it again


class FeatureEvent(Wire):
    """An event that a module beside this one defines, or one from a newer host."""

    model_config = ConfigDict(extra="allow")

    kind: str


Event = (
    OfferChanged
    | SessionChanged
    | TurnQueued
    | TurnPostponed
    | TurnStarted
    | Text
    | ToolCalled
    | ToolFinished
    | Delayed
    | ModelChanged
    | ApprovalAsked
    | ApprovalGiven
    | QuestionsAsked
    | RequestReminded
    | RequestSettled
    | FileSent
    | Noticed
    | TurnEnded
)
Progress = Text | ToolCalled | ToolFinished | Delayed  # nobody is waiting for these


class Entry(Wire):
    number: int
    session: str
    turn: str = ""
    at: float = 0  # when it was written, by the host's clock. Only for monitoring
    event: Annotated[Event, Field(discriminator="kind")] | FeatureEvent = Field(
        union_mode="left_to_right"
    )

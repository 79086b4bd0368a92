"""The invokes with which a lead's host has a peer run a worker's turns.

The lead's host sends all but `Notify`. Each can be repeated, and does nothing more the second time.
"""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field, JsonValue

from host_agent.api.events import Event, FeatureEvent
from host_agent.api.invokes import Invoke
from host_agent.api.values import MODES, Actor, Mode, Model, Setup, Usage, Wire

Id = Annotated[str, Field(pattern=r"^[\w~-]+$", max_length=100)]  # `\w{1,100}` takes megabytes
Commit = Annotated[str, Field(pattern=r"^([0-9a-f]{40}|[0-9a-f]{64})$")]
Digest = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
CommonMode = Literal["plan", "ask", "auto", "full"]  # those that a peer of any version knows


def common_mode(mode: Mode) -> CommonMode:
    """Without a sandbox, `confined` asks."""
    return "ask" if mode == "confined" else mode


class WorkerOffer(Wire):
    os: str
    agents: tuple[str, ...]
    projects: tuple[str, ...]  # those that are open to the caller and its actor
    max_mode: CommonMode


class AskOffer(Invoke[WorkerOffer]):
    name = "visit.offer"

    actor: Actor


class AgentModels(Wire):
    models: tuple[Model, ...]


class AskModels(Invoke[AgentModels]):
    name = "visit.models"

    actor: Actor
    agent: str


class Commits(Wire):
    commits: Annotated[tuple[Commit, ...], Field(max_length=500)]


class AskCommits(Commits, Invoke[Commits]):
    """Which of them the project's repository has, so that a bundle can leave them out."""

    name = "visit.commits"

    actor: Actor
    project: str


class Profile(Wire):
    """What can change about a worker."""

    label: Annotated[str, Field(pattern=r"^[a-z0-9_-]{1,32}$")]
    role: Annotated[str, Field(max_length=200)]
    memory: Annotated[str, Field(max_length=16_000)]
    mode: CommonMode  # at most
    resting: bool  # its agent's process may end
    confined: bool = False  # in place of `mode`, on a host that allows it

    def mode_within(self, highest: Mode) -> Mode:
        allowed = MODES[: MODES.index(highest) + 1]
        if self.confined and "confined" in allowed:
            return "confined"
        return self.mode if self.mode in allowed else highest


class Placed(Wire):
    branch: Annotated[str, Field(pattern=r"^[\w/-]{1,100}$")]


class Place(Invoke[Placed]):
    """Takes the worker in if it is new, and brings its worktree to `state`."""

    name = "visit.place"

    worker: Id
    lead: Id  # a session, in whose chat approvals are asked
    actor: Actor
    setup: Setup
    charter: Profile
    state: Commit
    last: Commit | None  # the state that both sides had
    bundle: Digest  # already transferred


class Assignment(Wire):
    """A turn that the lead's host has handed over, and not yet heard the end of."""

    id: Id
    text: Annotated[str, Field(max_length=100_000)]
    sender: str
    cap: Mode
    steers: bool
    stopping: bool


class Called(Wire):
    """The worker has called one of the team's tools."""

    kind: Literal["called"] = "called"
    tool: str
    arguments: dict[str, JsonValue]
    awaited: bool = False  # the worker still waits for the answer


class Answer(Wire):
    number: int  # of the call's update
    text: str
    refused: bool = False


def _plausible(usage: Usage) -> Usage:
    amounts = usage.input_tokens, usage.output_tokens, usage.cost_usd or 0
    if not all(0 <= amount < 10**12 for amount in amounts):
        raise ValueError("no turn can have used that")
    return usage


class Update(Wire):
    number: int  # rising, with gaps
    turn: Id
    usage: Annotated[Usage, AfterValidator(_plausible)] | None = None  # of the turn so far
    event: Annotated[Event | Called, Field(discriminator="kind")] | FeatureEvent = Field(
        union_mode="left_to_right"
    )


class Updates(Wire):
    news: Annotated[tuple[Update, ...], Field(max_length=200)]


class Sync(Invoke[Updates]):
    """The state that the lead's host wants. It confirms updates up to `heard`, and gets more."""

    name = "visit.sync"

    worker: Id
    charter: Profile
    assignments: Annotated[tuple[Assignment, ...], Field(max_length=200)]
    heard: int
    answers: tuple[Answer, ...] = ()


class Collected(Wire):
    state: Commit
    bundle: Digest | None  # to be fetched; none if the state is the `last`
    left_out: tuple[str, ...] = ()  # some of the changed files that the state lacks


class Collect(Invoke[Collected]):
    name = "visit.collect"

    worker: Id
    last: Commit


class Dismissed(Wire):
    kept: bool  # the worktree, since it has something that the lead's host has not


class Dismiss(Invoke[Dismissed]):
    name = "visit.dismiss"

    worker: Id
    last: Commit | None


class Notified(Wire):
    wanted: bool  # the lead's host still knows the worker


class Notify(Invoke[Notified]):
    """Tells the lead's host that there may be updates."""

    name = "visit.nudge"

    worker: Id

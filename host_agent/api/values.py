"""The values that invokes and events are made of."""

from typing import Literal, get_args

from pydantic import BaseModel, ConfigDict

# Additions need no new version: unknown fields and events are skipped, unknown invokes refused.
VERSION = 1
OLDEST_VERSION = 1  # of the other side

Mode = Literal["plan", "ask", "auto", "confined", "full"]
MODES: tuple[Mode, ...] = get_args(Mode)  # from the least allowed to the most


class Wire(BaseModel):
    # Most runs use few of these models, and building them all would slow every start.
    model_config = ConfigDict(frozen=True, extra="ignore", defer_build=True)


class Actor(Wire):
    """The person on whose behalf the gateway speaks."""

    person: str
    chat: str = ""  # the group in which they spoke, if it was one


Right = Literal["prompt", "approve"]
RIGHTS: tuple[Right, ...] = ("prompt", "approve")


class Share(Wire):
    """Rights on one project, for a person or else for everyone who speaks in a group."""

    project: str
    person: str = ""
    chat: str = ""
    rights: tuple[Right, ...] = ()
    until: float | None = None  # in seconds since the epoch

    @property
    def key(self) -> tuple[str, str, str]:
        """A share replaces the one with the same key."""
        return self.project, self.person, self.chat

    def lasts(self, now: float) -> bool:
        return self.until is None or now < self.until

    def grants(self, actor: Actor, right: Right, project: str | None, now: float) -> bool:
        theirs = self.person == actor.person if self.person else self.chat == actor.chat != ""
        return theirs and self.project == project and right in self.rights and self.lasts(now)


class Quorum(Wire):
    """Whose approval a project's rule demands."""

    count: int = 1  # of distinct people
    among: tuple[str, ...] = ()  # if empty, whoever may approve on the project
    excluded: str = ""  # the requester, where they do not count

    def counts(self, person: str, *, may_approve: bool) -> bool:
        named = person.casefold() in map(str.casefold, self.among)
        return person != self.excluded and (named if self.among else may_approve)


class Problem(Wire):
    """Something that went wrong, for the gateway to word in the reader's language.

    The wording is `problem.<code>`, filled from `values`. `detail` is the underlying message,
    shown as it is; a gateway that does not know the code shows that alone.
    """

    code: str
    values: dict[str, str] = {}
    detail: str = ""


class Setup(Wire):
    """Where and how a session runs. None keeps the present value, or takes the default."""

    project: str | None = None
    harness: str | None = None
    mode: Mode | None = None
    model: str | None = None  # "" is the harness's own default
    effort: str | None = None
    branch: str | None = None  # work in a worktree; none or "" is the project's own checkout
    target: str | None = None  # reported by the host: the branch that Merge goes into
    landed: bool | None = None  # reported by the host: the work is merged or discarded


class Model(Wire):
    id: str
    label: str = ""
    efforts: tuple[str, ...] = ()


class PeerName(Wire):
    """Another workstation, by the name in its own settings. Both are in lower case."""

    name: str
    owner: str = ""  # if none, the same person


class Workstation(Wire):
    """What a host offers."""

    name: str
    projects: tuple[str, ...]  # the first is the default
    harnesses: tuple[str, ...]  # likewise
    mode: Mode
    modes: tuple[Mode, ...]  # those that a session may choose
    shells: tuple[str, ...] = ()  # the harnesses that take a prompt as a command
    capacity: int = 0  # agents at once
    shares: tuple[Share, ...] = ()
    timezone: str = ""  # its IANA name, if it has one
    peers: tuple[PeerName, ...] = ()  # those that it would link with
    keeps_rules: bool = False  # its owner's Always can be for a project


class File(Wire):
    """A file whose bytes cross the link apart, under their SHA-256."""

    name: str
    media_type: str
    size: int
    digest: str


class Excerpt(Wire):
    """Chat text that the actor did not type."""

    author: str
    text: str
    foreign: bool = True  # neither the actor's nor the bot's: it caps the turn at `ask`


class Action(Wire):
    """Exactly what an agent wants to do."""

    kind: Literal["command", "edit", "read", "plan", "tool", "network", "trust"]
    tool: str  # the harness's own name for it
    target: str = ""  # the path, a command's folder, or `HOST:PORT`
    detail: str = ""  # in full: the command, a unified diff, the plan in Markdown, or JSON input


class PlannedStep(Wire):
    desc: str
    expected: str
    verify: str = ""  # a shell command; with none, a fresh session judges by `expected`
    new: bool = False  # the plan has changed, and this check was not in it


class Proposal(Wire):
    """The steps of a plan that are still to be done. Allowing it allows their commands."""

    goal: str
    steps: tuple[PlannedStep, ...]
    changed: bool = False  # an earlier version was allowed
    dropped: tuple[PlannedStep, ...] = ()  # of that version, those whose checks are gone


class Choice(Wire):
    label: str
    description: str = ""


class Question(Wire):
    text: str
    choices: tuple[Choice, ...] = ()
    multiple: bool = False


class Usage(Wire):
    """Of one turn. Input includes what was read from or written to a cache."""

    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = None  # None is unknown, not free

    def __add__(self, other: "Usage") -> "Usage":
        costs = self.cost_usd, other.cost_usd
        return Usage(
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cost_usd=None if None in costs else sum(filter(None, costs)),
        )


def plus(usage: Usage | None, more: Usage | None) -> Usage | None:
    return usage + more if usage and more else usage or more


class FileChange(Wire):
    path: str
    added: int | None = None  # lines; None for a binary file
    removed: int | None = None
    unsure: bool = False  # it may hold somebody else's edits, made while a command ran


class Changes(Wire):
    """What a turn did to a git project."""

    files: tuple[FileChange, ...]
    more: int = 0  # changed files that are not listed


NOTHING = Changes(files=())


class Tally(Wire):
    """Of the last tests that a turn ran, as their runner printed it."""

    passed: int
    failed: int
    failing: tuple[str, ...] = ()  # the names of the first few, if they could be read
    # Why the run did not pass, where no failed test explains it: "no_tests" or "broken".
    trouble: str = ""
    stale: bool = False  # files changed after it


class Introduction(Wire):
    """What a workstation says of itself when it pairs."""

    name: str


class Welcome(Wire):
    """The gateway's answer: whom the workstation now serves."""

    owner: str

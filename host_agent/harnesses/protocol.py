"""What the host asks of a harness, and what it offers one in return."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Protocol, runtime_checkable

from host_agent.api.events import Noticed, Text
from host_agent.api.mesh import Api
from host_agent.api.values import Action, Model, Problem, Question, Usage, plus
from host_agent.harnesses.provider_status import ProviderStatus
from host_agent.harnesses.settings import HarnessSettings
from host_agent.policy.sandbox import SandboxAccess
from host_agent.system.processes import Spawner

# For a harness's own limit on a hook or a tool call: longer than any approval may wait.
CALL_TIMEOUT_SECONDS = 8 * 24 * 3600
YES, NO = "✓", "✗"  # as a question's choices, since the host does not know the reader's language


@dataclass(frozen=True)
class Capabilities:
    # It keeps a process between turns, which counts towards the cap.
    resident: bool = True
    # A prompt is a command line: it is passed on bare, its output is not Markdown, and the
    # `sh` setting says who may send one.
    takes_commands: bool = False
    # Everything that it reads, changes or runs goes through `Turn.permit` first. One that cannot
    # promise this is refused where a rule has to hold.
    gates_everything: bool = True
    # It repeats a call within moments as part of its ordinary work, such as polling a command.
    calls_in_bursts: bool = False
    # What it can talk to a `Provider` in, in order of preference.
    speaks: tuple[Api, ...] = ()
    # Its tools that run at the model's provider, where no call can be put to `Turn.permit`.
    hosted_tools: tuple[str, ...] = ()


@dataclass(frozen=True)
class Image:
    media_type: str
    base64: str = field(repr=False)


@dataclass(frozen=True)
class Input:
    """What a turn starts with."""

    text: str
    images: tuple[Image, ...] = ()
    # The text is `/NAME ...`, as the person typed it. If the harness has such a command, it runs
    # that. Any other text is never read as a command.
    slash: bool = False


@dataclass(frozen=True)
class Conversation:
    """How to pick a session up again. Reported when it is first known, and when it changes."""

    id: str
    terminal_command: str = ""
    fork: bool = False  # go on in a copy, and report the copy's id
    folder: Path | None = None  # where it ran, for a harness that ties it to one
    merged_to: int | None = None  # in its file; past this, a terminal may have forked it


@dataclass(frozen=True)
class PastConversation:
    """One that the harness has on disk, such as from a terminal."""

    id: str
    title: str
    changed_at: float
    maybe_open: bool  # in another process, so that it has to be forked


@dataclass(frozen=True)
class Commands:
    """The harness's own slash commands, without the slash. Reported when they are first known."""

    names: tuple[str, ...]


@dataclass(frozen=True)
class Spent:
    """What one call to the model used, reported at once. `Result.usage` has the last word."""

    usage: Usage
    # With these, the host works out a cost that the harness does not know from list prices.
    model: str = ""  # the provider's name for it
    cache_read_tokens: int = 0  # of the input
    cache_write_tokens: int = 0  # likewise


@dataclass(frozen=True)
class ToolCall:
    id: str
    tool: str
    summary: str
    arguments: Mapping[str, object]  # for observers; not journalled


@dataclass(frozen=True)
class ToolResult:
    id: str
    ok: bool
    output: str  # likewise


@dataclass(frozen=True)
class NewMessage:
    """The text that follows is another message. If this is never reported, tool calls part them."""


@dataclass(frozen=True)
class Output:
    """All that is kept of a command's output, however it ended. It replaces the `Text` so far."""

    text: str
    cut: bool


Report = (
    Text
    | NewMessage
    | Output
    | ToolCall
    | ToolResult
    | Noticed
    | Conversation
    | Commands
    | Spent
    | ProviderStatus
)
Answers = tuple[tuple[str, ...], ...]

EXPLANATIONS = {
    "denied": "The user denied this. Do not try to get the same effect another way.",
    "timed_out": "Nobody answered in time, so this was denied. Say what you still need.",
    "void": "The request was withdrawn before anybody answered it.",
    "read_only": "The session is in plan mode: read and plan, but change nothing.",
    "forbidden": "A rule of this project forbids this. Do not try to get around it.",
    "unreachable": "The session is in a sandbox.",
    "too_large": "This is too large to show for approval. Do it in smaller pieces.",
}


@dataclass(frozen=True)
class Denial:
    cause: Literal[
        "denied", "timed_out", "void", "read_only", "forbidden", "unreachable", "too_large"
    ]
    reason: str = ""  # in the person's words, or the rule that forbids it

    def for_agent(self) -> str:
        return EXPLANATIONS[self.cause] + (f" The reason: {self.reason}" if self.reason else "")


@dataclass(frozen=True)
class Result:
    answer: str = ""  # its closing words; the host adds what it has said before, from each `Text`
    problem: Problem | None = None  # the turn failed, but the agent can take another
    usage: Usage | None = None

    def then(self, later: "Result") -> "Result":
        """For a turn that took the harness two of its own."""
        answer = "\n\n".join(filter(None, [self.answer, later.answer]))
        return Result(answer, later.problem or self.problem, plus(self.usage, later.usage))


class Turn(Protocol):
    """The host's side of a turn. `permit` and `question` may take hours, and run side by side."""

    async def report(self, report: Report) -> None: ...

    async def permit(self, action: Action) -> Denial | None:
        """Called before everything that reads, changes or runs anything. None allows it."""

    async def question(self, questions: Sequence[Question]) -> Answers | Denial: ...


# `working` in the background, `speaking` unprompted and in need of a turn to do it in.
AgentState = Literal["idle", "working", "speaking", "dead"]


class Agent(Protocol):
    """A harness at work in one session."""

    @property
    def state(self) -> AgentState:
        """Read between turns."""

    async def run(self, prompt: Input | None, turn: Turn) -> Result:
        """Take one turn; without a prompt, the one that it is `speaking` in.

        Stop cancels this. After that, or after a `ProblemError`, the agent is closed.
        """

    async def steer(self, text: str) -> bool:
        """Add to the turn under way. False means that the agent has not got it, and never will."""

    async def close(self) -> None:
        """End every process that it started."""


@runtime_checkable
class SharesConversation(Protocol):
    """An agent whose conversation a terminal can add to while it is warm."""

    async def behind(self) -> bool:
        """Whether that has happened. The host then starts it anew before the next prompt."""


@dataclass(frozen=True)
class ToolServer:
    """An MCP server over Streamable HTTP. Its tools are offered directly, and need no permit."""

    name: str
    url: str
    token: str = field(repr=False)  # a bearer token, which must not show in a command line


@dataclass(frozen=True)
class Provider:
    """Takes every model call of a session, and is sent none of the user's own credentials."""

    url: str  # on loopback, without `/v1`
    token: str = field(repr=False)  # sent as a bearer token or as `x-api-key`
    api: Api  # one that the harness `speaks`


@dataclass(frozen=True)
class SandboxNeeds:
    """What a harness needs in a confined session, besides its `own_paths`."""

    endpoints: tuple[str, ...] = ()  # the URLs of its model's provider and of its login
    readable: tuple[Path, ...] = ()  # by it and its commands: its program, skills and hooks
    settings: tuple[Path, ...] = ()  # among its `own_paths`, what a terminal would obey later
    login: tuple[Path, ...] = ()  # what it reads elsewhere, but its commands do not: `~/.aws`
    hidden: tuple[Path, ...] = ()  # folders that the agent itself must find empty
    secrets: tuple[str, ...] = ()  # the variables that it gets, but its commands do not


@runtime_checkable
class Confinable(Protocol):
    """A harness that runs its commands through `Launch.sandbox`. Any other has to ask for each."""

    def sandbox_needs(self, launch: "Launch") -> SandboxNeeds | None:
        """May block. None if it cannot, as it is set up."""


class Sandbox(SandboxAccess, Protocol):
    """A confined session's sandbox. The agent sees its `own_paths` there; its commands do not."""

    @property
    def agent(self) -> tuple[str, ...]:
        """What the agent itself is started `within`, in place of `Launch.confinement`."""

    @property
    def wrapper(self) -> Path:
        """A program for the agent, which runs its arguments as a command: `WRAPPER npm test`."""

    @property
    def shell(self) -> Path:
        """Bash behind the `wrapper`, in a file that is named `bash`."""

    def runs_outside(self, command: str) -> bool:
        """Whether it has been let out, and has yet to run."""

    async def allow(self, *urls: str) -> None:
        """Let it reach these hosts, or ports of the workstation, without asking."""


# Entered before an agent starts and left once it is closed, perhaps by another task.
Companion = Callable[["Launch", Turn], AbstractAsyncContextManager[None]]


@dataclass(frozen=True)
class Launch:
    folder: Path
    model: str = ""
    effort: str = ""
    instructions: str = ""  # appended to the harness's own system prompt
    tools: ToolServer | None = None  # besides the harness's own servers
    provider: Provider | None = None  # serves `model`, in place of the harness's own vendor
    confinement: tuple[str, ...] = ()  # what `Spawner.spawn` has to start it `within`
    sandbox: Sandbox | None = None  # in a confined session
    readable: tuple[Path, ...] = ()  # what that has to show, for the companions to start
    companions: tuple[Companion, ...] = ()  # the host sees to these, not the harness
    withheld: tuple[str, ...] = ()  # the `hosted_tools` to turn off, as they would have to ask
    own_rules: str = ""  # differs once the harness's own restrictions have changed
    # Empty: load nothing of the project's that runs or permits. Else it differs when that does.
    trust: str = ""
    allowed: tuple[str, ...] = ()  # the trusted project's own allow rules, for the gate
    conversation: Conversation | None = field(default=None, compare=False)
    # Whether the turn goes without a record that `/undo` could use, for the gate.
    snapshot_failed: Callable[[], Awaitable[bool]] | None = field(
        default=None, compare=False, repr=False
    )

    def instructed(self, *more: str) -> "Launch":
        """With these paragraphs after its instructions."""
        return replace(self, instructions="\n\n".join(filter(None, (self.instructions, *more))))


class ConversationLostError(Exception):
    """The conversation to resume is gone. The host starts a new one, and says so."""


class Harness(Protocol):
    capabilities: Capabilities
    title: str

    @property
    def installed(self) -> bool:
        """Whether its program is there. Only then is it offered in chat."""

    @property
    def own_paths(self) -> Sequence[Path]:
        """Where it has to write besides the project, even when it is confined."""

    async def obstacle(self) -> str | None:
        """What the owner has to do before it can work, as a sentence."""

    async def models(self, folder: Path) -> Sequence[Model]: ...

    async def past(self, folder: Path) -> Sequence[PastConversation]:
        """Its latest conversations in that folder, up to twenty."""

    async def start(self, launch: Launch, wake: Callable[[], None]) -> Agent:
        """The agent calls `wake` when its state changes between turns."""


Kind = Callable[[HarnessSettings, Spawner], Harness]

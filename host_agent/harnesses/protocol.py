"""What the host asks of a harness, and what it offers one in return."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from host_agent.api.events import Noticed, Text
from host_agent.api.values import Action, Model, Problem, Question, Usage
from host_agent.processes import Spawner
from host_agent.settings import HarnessSettings


@dataclass(frozen=True)
class Capabilities:
    # It keeps a process between turns, which counts towards the cap.
    resident: bool = True
    # A prompt is a command line: it is passed on bare, its output is not Markdown, and the
    # `sh` setting says who may send one.
    takes_commands: bool = False


@dataclass(frozen=True)
class Conversation:
    """How to pick a session up again. Reported when it is first known, and when it changes."""

    id: str
    terminal_command: str = ""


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


Report = Text | ToolCall | ToolResult | Noticed | Conversation
Answers = tuple[tuple[str, ...], ...]

EXPLANATIONS = {
    "denied": "The user denied this. Do not try to get the same effect another way.",
    "timed_out": "Nobody answered in time, so this was denied. Say what you still need.",
    "void": "The request was withdrawn before anybody answered it.",
    "read_only": "The session is in plan mode: read and plan, but run and change nothing.",
    "too_large": "This is too large to show for approval. Do it in smaller pieces.",
}


@dataclass(frozen=True)
class Denial:
    cause: Literal["denied", "timed_out", "void", "read_only", "too_large"]
    reason: str = ""  # in the person's words

    def for_agent(self) -> str:
        return EXPLANATIONS[self.cause] + (f" Their reason: {self.reason}" if self.reason else "")


@dataclass(frozen=True)
class Result:
    answer: str = ""
    problem: Problem | None = None  # the turn failed, but the agent can take another
    usage: Usage | None = None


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

    async def run(self, prompt: str | None, turn: Turn) -> Result:
        """Take one turn; without a prompt, the one that it is `speaking` in.

        Stop cancels this. After that, or after a `ProblemError`, the agent is closed.
        """

    async def close(self) -> None:
        """End every process that it started."""


@dataclass(frozen=True)
class Launch:
    folder: Path
    model: str = ""
    effort: str = ""
    conversation: Conversation | None = field(default=None, compare=False)


class ConversationLostError(Exception):
    """The conversation to resume is gone. The host starts a new one, and says so."""


class Harness(Protocol):
    capabilities: Capabilities
    title: str

    async def obstacle(self) -> str | None:
        """What the owner has to do before it can work, as a sentence."""

    async def models(self, folder: Path) -> Sequence[Model]: ...

    async def start(self, launch: Launch, wake: Callable[[], None]) -> Agent:
        """The agent calls `wake` when its state changes between turns."""


Kind = Callable[[HarnessSettings, Spawner], Harness]

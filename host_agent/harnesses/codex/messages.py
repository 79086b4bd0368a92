"""What Codex says, as far as the host cares."""

from typing import Any, Generic, TypeVar

from pydantic import AliasPath, Field

from host_agent.harnesses.causes import cause_of, cause_of_status
from host_agent.harnesses.codex.config import HookDefinition
from host_agent.harnesses.lenient import Camel, Count

T = TypeVar("T")

CAUSES = {
    "contextWindowExceeded": "context_full",
    "unauthorized": "login_expired",
    "usageLimitExceeded": "quota",
    "rateLimitExceeded": "quota",
    "modelNotFound": "unknown_model",
    "flexUnavailable": "provider_fault",
    "serverOverloaded": "provider_fault",
    "internalServerError": "provider_fault",
}


class Message(Camel):
    """By itself, a reply whose content does not matter."""


class Page(Message, Generic[T]):
    data: list[T]


class Call(Message):
    """What the hook is told."""

    tool_use_id: str
    tool_name: str
    tool_input: Any = None
    cwd: str  # of a command, the folder that it is to run in


class ChangeKind(Message):
    type: str
    move_path: str = ""


class Change(Message):
    path: str
    kind: ChangeKind
    diff: str = ""  # of a new file, its content


class Item(Message):
    """A step of a turn. Each type fills a few of the fields."""

    type: str = ""
    id: str = ""
    status: str = "completed"
    text: str = ""
    phase: str = ""
    command: str = ""
    aggregated_output: str = ""
    changes: list[Change] = Field(default=[])
    server: str = ""
    tool: str = ""
    arguments: Any = None
    result: Any = None
    error: Any = None
    query: str = ""
    path: str = ""
    model: str = ""  # of the subagents that it has started
    receiver_thread_ids: list[str] = Field(default=[])


class Failure(Message):
    message: str = ""
    codex_error_info: Any = ""  # a name, or {name: {"httpStatusCode": status}}
    additional_details: str = ""

    @property
    def detail(self) -> str:
        return f"{self.message}\n{self.additional_details}".strip()

    @property
    def cause(self) -> str:
        """The code of the problem."""
        name, status = self.codex_error_info, 0
        match name:
            case {**named} if len(named) == 1:
                [(name, facts)] = named.items()
                code = facts.get("httpStatusCode") if isinstance(facts, dict) else None
                status = code if isinstance(code, int) else 0
        if "context_length_exceeded" in self.message:
            return "context_full"
        if not status and cause_of(self.detail) == "provider_fault":  # as in the middle of a reply
            return "provider_fault"
        if not status and str(name).endswith(("ConnectionFailed", "Disconnected")):
            return "model_unreachable"
        return CAUSES.get(str(name)) or cause_of_status(status)


class Reply(Message):
    error: Failure = Failure()


class TurnState(Message):
    id: str = ""
    status: str = ""
    error: Failure = Failure()


class Tokens(Message):
    input_tokens: Count = 0
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0


class RateWindow(Message):
    used_percent: float = Field(ge=0, allow_inf_nan=False)
    window_duration_mins: Count = 0
    resets_at: Count = 0


class RateLimits(Message):
    limit_id: str = "codex"
    limit_name: str = ""
    primary: RateWindow | None = None
    secondary: RateWindow | None = None


class Notification(Message):
    """What Codex tells unasked. Each method fills a few of the fields."""

    thread_id: str = ""
    turn_id: str = ""
    turn: TurnState = TurnState()
    item: Item = Item()
    delta: str = ""
    all_tokens: Tokens = Field(default=Tokens(), validation_alias=AliasPath("tokenUsage", "total"))
    last_tokens: Tokens = Field(default=Tokens(), validation_alias=AliasPath("tokenUsage", "last"))
    error: Failure = Failure()
    will_retry: bool = False
    message: str = ""
    to_model: str = ""
    rate_limits: RateLimits = RateLimits()


class Option(Message):
    label: str
    description: str = ""


class Asked(Message):
    id: str
    question: str
    options: list[Option] = Field(default=[])


class Destination(Message):
    host: str
    protocol: str = "https"


class Request(Message):
    """What Codex asks of the host. Each method fills a few of the fields."""

    item_id: str = ""
    kind: str = "command"
    command: str = ""
    cwd: str = ""
    reason: str = ""  # why the model wants to leave the sandbox
    additional_permissions: dict[str, Any] = Field(default={})
    network_approval_context: Destination | None = None
    permissions: dict[str, Any] = Field(default={})
    questions: list[Asked] = Field(default=[])
    server_name: str = ""
    message: str = ""
    meta: dict[str, Any] = Field(default={}, alias="_meta")


class Thread(Message):
    id: str
    name: str = ""
    preview: str = ""
    updated_at: float = 0


class Opened(Message):
    thread: Thread
    model: str = ""


class Effort(Message):
    reasoning_effort: str


class ListedModel(Message):
    model: str
    display_name: str = ""
    is_default: bool = False
    supported_reasoning_efforts: list[Effort] = Field(default=[])


class Configured(Message):
    config: dict[str, Any]


class ListedSkill(Message):
    name: str
    path: str
    description: str = ""
    enabled: bool = True


class KnownHook(Message):
    key: str
    current_hash: str
    event_name: str = ""
    matcher: str | None = None
    command: str = ""
    timeout_sec: int | None = None
    is_async: bool = Field(default=False, alias="async")
    status_message: str | None = None
    additional_context_limit: int | None = None
    source: str = ""
    source_path: str = ""
    plugin_id: str = ""
    enabled: bool = True
    is_managed: bool = False
    trust_status: str = ""

    def definition(self, command: str) -> HookDefinition:
        """Of one like it, that runs this command."""
        handler = {
            "type": "command",
            "command": command,
            "timeout": self.timeout_sec,
            "async": self.is_async,
            "statusMessage": self.status_message,
            "additionalContextLimit": self.additional_context_limit,
        }
        event = self.event_name[:1].upper() + self.event_name[1:]
        return HookDefinition(event, self.matcher, handler)


class Extensions(Message):
    """Those of one folder."""

    skills: list[ListedSkill] = Field(default=[])
    hooks: list[KnownHook] = Field(default=[])


class Login(Message):
    account: Any = None
    requires_openai_auth: bool = False

"""The lines that Claude Code writes, as far as the host cares, and what they mean."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from host_agent.api.events import Text
from host_agent.api.values import Usage
from host_agent.harnesses import causes
from host_agent.harnesses.actions import summary_of
from host_agent.harnesses.lenient import MOST, Camel, Count, Dollars, Lenient
from host_agent.harnesses.protocol import NewMessage, Report, Spent, ToolCall, ToolResult

Amount = Annotated[float, Field(ge=0, le=MOST)]

CAUSES = {
    "authentication_failed": "login_expired",
    "rate_limit": "quota",
    "billing_error": "quota",
    "model_not_found": "unknown_model",
    "server_error": "model_unreachable",
}


class Tokens(Lenient):
    input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    output_tokens: Count = 0

    @property
    def read(self) -> int:
        return self.input_tokens + self.cache_creation_input_tokens + self.cache_read_input_tokens


class Block(Lenient):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    input: dict[str, Any] = Field(default={})
    tool_use_id: str = ""
    is_error: bool | None = None
    content: "str | list[Block] | None" = None
    model: str = ""  # of a whole message
    usage: Tokens = Tokens()  # likewise

    def plain(self) -> str:
        if isinstance(self.content, list):
            return "\n".join(block.text for block in self.content)
        return self.content or ""


class Streamed(Lenient):
    type: str = ""
    delta: Block = Block()
    content_block: Block = Block()
    message: Block = Block()
    usage: Tokens = Tokens()


class Spend(Camel, Tokens):
    cost: Dollars = Field(default=0, alias="costUSD")


class Window(Camel):
    utilization: Amount | None = None
    resets_at: Amount | None = None


class RateLimit(Window):
    status: str = ""
    rate_limit_type: str = ""
    unified_windows: dict[str, Window] = Field(default={})


class ControlRequest(Lenient):
    tool_use_id: str = ""
    decision_reason_type: str = ""


class Frame(Lenient):
    """Any line. Each type fills a few of the fields."""

    type: str = ""
    subtype: str = ""
    session_id: str = ""
    parent_tool_use_id: str | None = None  # set in a subagent's frames
    message: Block = Block()
    request: ControlRequest = ControlRequest()
    event: Streamed = Streamed()
    error: object = None
    error_status: int | None = None
    attempt: int = 0
    retry_delay_ms: Amount = 0
    rate_limit_info: RateLimit = RateLimit()
    status: str = ""
    compact_result: str = ""
    fallback_model: str = ""
    tasks: list[object] = Field(default=[])

    # Of a result. Its `subtype` says "success" of failures too.
    is_error: bool = False
    result: str | None = None
    errors: list[str] = Field(default=[])
    api_error_status: int | None = None
    stop_reason: str | None = None
    terminal_reason: str | None = None
    startup_failure_reason: str | None = None
    user_message_uuids: list[str] = Field(default=[])
    origin: dict[str, object] | None = None
    usage: Tokens = Tokens()
    model_usage_since_last_result: dict[str, Spend] | None = None

    @property
    def in_a_turn(self) -> bool:
        if self.type == "system":
            return self.subtype == "init"
        spoken = self.type in ("assistant", "stream_event", "result")
        return spoken and self.parent_tool_use_id is None

    @property
    def complaint(self) -> str:
        return self.result or "\n".join(self.errors)

    def answered(self, prompt_ids: set[str]) -> set[str]:
        """Which of these prompts this result is for. None, if it is a background task's report."""
        if self.user_message_uuids:
            return prompt_ids.intersection(self.user_message_uuids)
        return set() if self.origin else set(prompt_ids)


class UsageReader:
    """Tells what each call to the model used. Claude Code prices only whole turns."""

    def __init__(self) -> None:
        self._streaming = Block()  # the message's opening
        self._last_counted = ""

    def read(self, frame: Frame) -> Iterator[Spent]:
        if frame.parent_tool_use_id:  # a subagent does not stream, and repeats a message per block
            if frame.type == "assistant" and frame.message.id != self._last_counted:
                self._last_counted, tokens = frame.message.id, frame.message.usage
                yield _spent(frame.message.model, tokens, tokens.output_tokens)
        elif frame.event.type == "message_start":
            self._streaming = frame.event.message
            if self._streaming.usage.read:  # this is owed even if the turn is stopped
                yield _spent(self._streaming.model, self._streaming.usage, 0)
        elif frame.event.type == "message_delta":
            read = Tokens() if self._streaming.usage.read else frame.event.usage
            yield _spent(self._streaming.model, read, frame.event.usage.output_tokens)


def _spent(model: str, read: Tokens, written: int) -> Spent:
    usage = Usage(input_tokens=read.read, output_tokens=written)
    return Spent(usage, model, read.cache_read_input_tokens, read.cache_creation_input_tokens)


class TextReader:
    """Tells what the agent itself says: not a subagent, nor Claude Code in its name."""

    def __init__(self) -> None:
        self._message = ""  # the id of the latest
        self._streamed = False
        self._spoke = False  # in that message

    def read(self, frame: Frame) -> Iterator[Report]:
        event, message = frame.event, frame.message
        if frame.parent_tool_use_id:
            return
        if event.type == "message_start":
            yield self._begin(event.message.id, streamed=True)
        elif event.content_block.type == "text":
            yield from self._paragraph(event.content_block.text)
        elif event.delta.type == "text_delta":
            yield Text(text=event.delta.text)
        elif frame.type == "assistant" and not frame.error and message.model != "<synthetic>":
            if message.id != self._message:  # after a stream has failed, it asks without one
                yield self._begin(message.id, streamed=False)
            if not self._streamed and (text := message.plain().strip()):
                yield from self._paragraph(text)

    def _begin(self, message: str, *, streamed: bool) -> NewMessage:
        self._message, self._streamed, self._spoke = message, streamed, False
        return NewMessage()

    def _paragraph(self, opening: str) -> Iterator[Text]:
        if text := "\n\n" * self._spoke + opening:
            yield Text(text=text)
        self._spoke = True


def reports_in(frame: Frame) -> Iterator[Report]:
    if not isinstance(frame.message.content, list):
        return
    for block in frame.message.content:
        if block.type == "tool_use":
            yield ToolCall(block.id, block.name, summary_of(block.input), block.input)
        elif block.type == "tool_result":
            yield ToolResult(block.tool_use_id, not block.is_error, block.plain())


def usage_of(result: Frame, *, priced: bool) -> Usage:
    # `total_cost_usd` runs on across turns and some restarts, and `usage` leaves subagents out.
    if (by_model := result.model_usage_since_last_result) is None:
        return Usage(input_tokens=result.usage.read, output_tokens=result.usage.output_tokens)
    return Usage(
        input_tokens=sum(each.read for each in by_model.values()),
        output_tokens=sum(each.output_tokens for each in by_model.values()),
        cost_usd=sum(each.cost for each in by_model.values()) if priced else None,
    )


def cause_of(result: Frame, error: object) -> str:
    """The code of the problem behind a failed result. `error` is from its last message."""
    if result.terminal_reason in ("prompt_too_long", "blocking_limit"):
        return "context_full"
    if result.stop_reason == "refusal":
        return "model_refused"
    status = result.api_error_status or 0
    if status >= 500 or (not status and causes.cause_of(result.complaint) == "provider_fault"):
        return "provider_fault"
    return CAUSES.get(str(error)) or causes.cause_of_status(status)

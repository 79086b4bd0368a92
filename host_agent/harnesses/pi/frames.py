"""The lines that Pi writes, as far as the host cares."""

from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

from pydantic import AliasPath, Field, Json

from host_agent.api.values import Model, Usage
from host_agent.harnesses.lenient import Camel, Count, Dollars
from host_agent.harnesses.lines import read_lines
from host_agent.system.processes import Child

EFFORTS = ("off", "minimal", "low", "medium", "high")  # unless a model rules one out
RARE_EFFORTS = ("xhigh", "max")  # only if a model names it


class Tokens(Camel):
    input: Count = 0
    output: Count = 0
    cache_read: Count = 0
    cache_write: Count = 0
    cost: Dollars = Field(default=0, validation_alias=AliasPath("cost", "total"))

    def counted(self) -> Usage:
        return Usage(
            input_tokens=self.input + self.cache_read + self.cache_write,
            output_tokens=self.output,
            cost_usd=self.cost or None,  # Pi prices an unknown model at nothing
        )


class Block(Camel):
    type: str = ""
    text: str = ""
    delta: str = ""


class Message(Camel):
    """Also the result of a tool, or of a compaction."""

    role: str = ""
    content: str | list[Block] = ""
    usage: Tokens = Tokens()
    stop_reason: str = ""
    error_message: str = ""
    provider: str = ""
    api: str = ""
    model: str = ""
    response_model: str = ""  # if it is not the one that was asked for

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return "\n\n".join(block.text for block in self.content if block.type == "text")


class Offered(Camel):
    id: str
    provider: str
    name: str = ""
    base_url: str = ""
    reasoning: bool = False
    thinking_level_map: dict[str, object] = Field(default={})

    def model(self) -> Model:
        levels = dict.fromkeys(EFFORTS, True) | self.thinking_level_map
        efforts = tuple(name for name in EFFORTS + RARE_EFFORTS if levels.get(name) is not None)
        return Model(
            id=f"{self.provider}/{self.id}",
            label=f"{self.name or self.id} ({self.provider})",
            efforts=efforts if self.reasoning else (),
        )


class Command(Camel):
    name: str
    description: str = ""


class Data(Camel):
    """Of a response. Each command fills a few of the fields."""

    disposition: str = ""
    session_id: str = ""
    session_file: Path | None = None
    message_count: int = 0
    commands: list[Command] = Field(default=[])
    models: list[Offered] = Field(default=[])
    summary: str = ""


class Frame(Camel):
    """Any line. Each type fills a few of the fields."""

    type: str = ""
    id: str = ""
    message: Message | str = ""
    assistant_message_event: Block = Block()
    tool_call_id: str = ""
    tool_name: str = ""
    args: dict[str, Any] = Field(default={})
    result: Message = Message()
    is_error: bool = False
    usage: Tokens = Tokens()  # so far, of the message under way
    attempt: int = 0
    delay_ms: Count = 0
    error_message: str = ""

    # Of a response.
    command: str = ""
    success: bool = False
    error: str = ""
    data: Data = Data()

    # Of an extension's request.
    method: str = ""
    title: str = ""
    placeholder: str = ""
    status_key: str = ""
    status_text: Json[dict[str, str]] = Field(default={})
    options: list[str] = Field(default=[])

    @property
    def is_dialog(self) -> bool:
        """Other requests only show something."""
        return self.method in ("select", "confirm", "input", "editor")


async def frames_of(child: Child) -> AsyncIterator[Frame]:
    async for line in read_lines(child):
        yield Frame.model_validate(line)

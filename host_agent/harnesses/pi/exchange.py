"""Follows one turn through Pi's frames: what to report, when it is over, and how it ended."""

from collections.abc import Iterator

from host_agent.api.events import Noticed, Text
from host_agent.api.values import Problem, Usage, plus
from host_agent.harnesses.actions import summary_of
from host_agent.harnesses.causes import cause_of
from host_agent.harnesses.pi.frames import Block, Frame, Message, Tokens
from host_agent.harnesses.protocol import NewMessage, Report, Result, Spent, ToolCall, ToolResult


class Exchange:
    def __init__(self, program: str, *, running: bool) -> None:
        self.running = running  # until `agent_settled`; `agent_end` repeats on retries
        self.unanswered = 0  # commands
        self._program = program
        self._answer = ""
        self._spoke = False  # in the message under way
        self._problem: Problem | None = None
        self._usage: Usage | None = None

    @property
    def over(self) -> bool:
        return not self.running and not self.unanswered

    def result(self) -> Result:
        return Result(self._answer, self._problem, self._usage)

    def hear(self, frame: Frame) -> Iterator[Report]:
        match frame:
            case Frame(type="response"):
                self._hear_response(frame)
            case Frame(type="agent_start" | "agent_settled"):
                self.running = frame.type == "agent_start"
            case Frame(type="message_end", message=Message(role="assistant") as message):
                self._hear_reply(message)
                yield from self._spend(message.usage)
            case Frame(type="compaction_end"):
                yield from self._spend(frame.result.usage)
            case Frame(method="notify", message=str(notice)) if not self.running:
                self._answer = f"{self._answer}\n\n{notice}".strip()  # a command's only output
            case Frame(type="extension_error") if not self.running:
                self._problem = Problem(code="harness_failed", detail=frame.error)
            case Frame(assistant_message_event=Block(type="text_start")):
                if self._spoke:
                    yield Text(text="\n\n")
                self._spoke = True
            case Frame(type="message_start"):
                self._spoke = False
                yield NewMessage()
            case _:
                yield from _progress_in(frame)

    def _hear_response(self, response: Frame) -> None:
        self.unanswered -= 1
        if not response.success:
            self._fail(response.error, "PROVIDER")
        elif response.data.disposition == "started":
            self.running = True
        elif response.command == "compact":
            self._answer = response.data.summary

    def _hear_reply(self, message: Message) -> None:
        self._problem = None
        if message.stop_reason in ("stop", "length"):  # a steer can draw a second answer
            self._answer = "\n\n".join(filter(None, (self._answer, message.text)))
        if message.stop_reason in ("error", "aborted"):
            self._fail(message.error_message, message.provider)

    def _fail(self, complaint: str, provider: str) -> None:
        login = {"command": f"{self._program} auth login {provider}"}
        self._problem = Problem(code=cause_of(complaint), values=login, detail=complaint)

    def _spend(self, tokens: Tokens) -> Iterator[Spent]:
        usage = tokens.counted()
        if usage.input_tokens or usage.output_tokens:
            self._usage = plus(self._usage, usage)
            yield Spent(usage)


def _progress_in(frame: Frame) -> Iterator[Report]:
    match frame.type:
        case "message_update" if frame.assistant_message_event.type == "text_delta":
            yield Text(text=frame.assistant_message_event.delta)
        case "tool_execution_start":
            yield ToolCall(frame.tool_call_id, frame.tool_name, summary_of(frame.args), frame.args)
        case "tool_execution_end":
            yield ToolResult(frame.tool_call_id, not frame.is_error, frame.result.text)
        case "auto_retry_start" if frame.attempt == 2:  # one retry may outlast a blip
            yield Noticed(problem=Problem(code="retrying", detail=frame.error_message))

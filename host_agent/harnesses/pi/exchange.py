"""Follows one turn through Pi's frames: what to report, when it is over, and how it ended."""

from collections import defaultdict
from collections.abc import Iterator

from host_agent.api.events import Text
from host_agent.api.values import Problem, Usage, plus
from host_agent.harnesses.actions import summary_of
from host_agent.harnesses.call_ids import CallIds
from host_agent.harnesses.causes import cause_of
from host_agent.harnesses.limit_headers import lifts_at, windows_in
from host_agent.harnesses.pi.frames import Block, Frame, Message, Tokens
from host_agent.harnesses.protocol import NewMessage, Report, Result, Spent, ToolCall, ToolResult
from host_agent.harnesses.provider_status import (
    Compacting,
    LimitReached,
    LimitsUsed,
    Rerouted,
    Retrying,
)


class Exchange:
    def __init__(self, program: str, *, running: bool) -> None:
        self.running = running  # until `agent_settled`; `agent_end` repeats on retries
        self.unanswered = 0  # commands
        self._program = program
        self._answer = ""
        self._spoke = False  # in the message under way
        self._problem: Problem | None = None
        self._usage: Usage | None = None
        self._ids = CallIds()
        self._open: defaultdict[str, list[str]] = defaultdict(list)  # calls, by the model's id
        self._unfinished = Tokens()  # of the message under way
        self._headers: dict[str, str] = {}  # of the provider's last response

    @property
    def over(self) -> bool:
        return not self.running and not self.unanswered

    def result(self) -> Result:
        return Result(self._answer, self._problem, self._usage)

    def cut_short(self) -> Iterator[Spent]:
        """What the call that is being stopped has used."""
        return self._spend(Message(usage=self._unfinished))

    def hear(self, frame: Frame) -> Iterator[Report]:
        yield from self._hear_of_provider(frame)
        match frame:
            case Frame(type="response"):
                self._hear_response(frame)
            case Frame(type="agent_start" | "agent_settled"):
                self.running = frame.type == "agent_start"
            case Frame(type="message_end", message=Message(role="assistant") as message):
                yield from self._hear_reply(message)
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
                yield from self._hear_progress(frame)

    def _hear_progress(self, frame: Frame) -> Iterator[Report]:
        match frame.type:
            case "message_update" if frame.assistant_message_event.type == "text_delta":
                yield Text(text=frame.assistant_message_event.delta)
            case "tool_execution_start":
                self._open[frame.tool_call_id].append(call := self._ids.new(frame.tool_call_id))
                yield ToolCall(call, frame.tool_name, summary_of(frame.args), frame.args)
            case "tool_execution_end" if calls := self._open[frame.tool_call_id]:
                yield ToolResult(calls.pop(0), not frame.is_error, frame.result.text)

    def _hear_of_provider(self, frame: Frame) -> Iterator[Report]:
        match frame:
            case Frame(type="message_update"):
                self._unfinished = frame.usage
            case Frame(status_key="orcalink:limits"):
                self._headers = frame.status_text
                if windows := windows_in(self._headers):
                    yield LimitsUsed(windows)
            case Frame(type="auto_retry_start" | "summarization_retry_scheduled"):
                yield Retrying(frame.error_message, frame.attempt, frame.delay_ms / 1000)
            case Frame(type="compaction_start" | "compaction_end"):
                yield Compacting(done=frame.type == "compaction_end")
                yield from self._spend(frame.result)

    def _hear_response(self, response: Frame) -> None:
        self.unanswered -= 1
        if not response.success:
            self._fail(response.error, "PROVIDER")
        elif response.data.disposition == "started":
            self.running = True
        elif response.command == "compact":
            self._answer = response.data.summary

    def _hear_reply(self, message: Message) -> Iterator[Report]:
        headers, self._headers = self._headers, {}
        self._problem, self._unfinished = None, Tokens()
        if message.stop_reason in ("stop", "length"):  # a steer can draw a second answer
            self._answer = "\n\n".join(filter(None, (self._answer, message.text)))
        if message.stop_reason in ("error", "aborted"):
            self._fail(message.error_message, message.provider)
            if cause_of(message.error_message) == "quota" and (time := lifts_at(headers)):
                yield LimitReached(time)
        # Other APIs answer with a longer name of the same model, or with its file's.
        answered = message.response_model if message.api == "anthropic-messages" else ""
        if answered and not answered.startswith(message.model):
            yield Rerouted(answered)
        yield from self._spend(message)

    def _fail(self, complaint: str, provider: str) -> None:
        login = {"command": f"{self._program} auth login {provider}"}
        self._problem = Problem(code=cause_of(complaint), values=login, detail=complaint)

    def _spend(self, message: Message) -> Iterator[Spent]:
        tokens = message.usage
        usage = tokens.counted()
        if usage.input_tokens or usage.output_tokens:
            self._usage = plus(self._usage, usage)
            yield Spent(usage, message.model, tokens.cache_read, tokens.cache_write)

"""One turn of Codex: passes on what happens in it, and works out its result."""

import asyncio
from datetime import datetime

from host_agent.api.events import Text
from host_agent.api.limits import LimitWindow
from host_agent.api.values import Problem, Usage, plus
from host_agent.harnesses.codex import limits, tools
from host_agent.harnesses.codex.messages import Item, Notification, Tokens, TurnState
from host_agent.harnesses.protocol import NewMessage, Result, Spent, ToolCall, ToolResult, Turn
from host_agent.harnesses.provider_status import Compacting, LimitsUsed, Rerouted, Retrying


class Exchange:
    def __init__(self, turn: Turn, thread: str, *, replayed: bool = False) -> None:
        self.turn = turn
        self.id = ""  # Codex's, once the turn has started
        self.steps: dict[str, Item] = {}  # those under way, a subagent's too
        self.result: asyncio.Future[Result] = asyncio.Future()
        self._thread = thread
        self._calls: set[str] = set()  # reported, and without a result yet
        self._said: list[Item] = []  # since the last tool call
        self._streamed = False  # the message under way
        self._usage: Usage | None = None
        self._replayed = replayed  # an earlier host has heard the hook's calls
        self._retries = 0  # of the call under way
        self._windows: tuple[LimitWindow, ...] = ()
        self._rerouted: dict[str, str] = {}  # by thread, the model that answers instead
        self.steers: list[str] = []  # given to Codex, and not yet before the model
        self._inputs = 0  # the prompt and steers that Codex has added since the model last spoke
        self._prompted = False

    async def called(self, call: ToolCall) -> None:
        self._calls.add(call.id)
        await self.turn.report(call)

    async def finished(self, result: ToolResult) -> None:
        if result.id in self._calls:
            self._calls.remove(result.id)
            await self.turn.report(result)

    async def spent(self, tokens: Tokens, thread: str, model: str) -> None:
        usage = Usage(input_tokens=tokens.input_tokens, output_tokens=tokens.output_tokens)
        self._usage, self._retries = plus(self._usage, usage), 0
        cached = tokens.cached_input_tokens, tokens.cache_write_input_tokens
        await self.turn.report(Spent(usage, self._rerouted.get(thread, model), *cached))

    async def hear(self, method: str, notification: Notification) -> None:
        item = notification.item
        if method == "account/rateLimits/updated":
            if windows := limits.windows_of(notification.rate_limits):
                self._windows = windows
                await self.turn.report(LimitsUsed(windows))
        elif method == "model/rerouted":
            self._rerouted[notification.thread_id] = notification.to_model
            await self.turn.report(Rerouted(notification.to_model))
        elif method == "item/started":
            self.steps[item.id] = item
            if self._replayed and item.id not in self._calls and (call := tools.call_of(item)):
                await self.called(call)
        elif method == "item/completed":
            self.steps.pop(item.id, None)
            if item.type == "webSearch":  # the provider runs it, so the hook never sees it
                await self.called(ToolCall(item.id, "web_search", item.query, {"q": item.query}))
            await self.finished(tools.result_of(item))
        if notification.thread_id == self._thread:
            await self._hear_own(method, notification)

    async def _hear_own(self, method: str, notification: Notification) -> None:
        if method == "item/started" and notification.item.type != "userMessage":
            del self.steers[: self._inputs]
            self._inputs = 0
        match method, notification.item.type:
            case "turn/started", _:
                self.id = notification.turn.id
            case "item/started", "userMessage":
                self._inputs += self._prompted
                self._prompted = True
            case (_, "agentMessage") | ("item/agentMessage/delta", _):
                await self._hear_words(method, notification)
            case "item/started", "commandExecution" | "fileChange" | "mcpToolCall" | "webSearch":
                self._said.clear()
            case "item/started" | "item/completed", "contextCompaction":
                await self.turn.report(Compacting(done=method == "item/completed"))
            case "error", _ if notification.will_retry:
                self._retries += 1
                error = notification.error
                await self.turn.report(
                    Retrying(error.additional_details or error.message, self._retries)
                )
            case "turn/completed", _ if notification.turn.id == self.id and not self.result.done():
                await self._end(notification.turn)

    async def _end(self, ended: TurnState) -> None:
        result = self._result_of(ended)
        if result.problem and result.problem.code == "quota":
            now = datetime.now()
            await self.turn.report(limits.limit_reached(ended.error.message, self._windows, now))
        self.result.set_result(result)

    async def _hear_words(self, method: str, notification: Notification) -> None:
        if method == "item/started":
            self._streamed = False
            await self.turn.report(NewMessage())
        elif method == "item/completed":
            self._said.append(notification.item)
            if not self._streamed:  # a provider may send it whole
                await self.turn.report(Text(text=notification.item.text))
        else:
            self._streamed = True
            await self.turn.report(Text(text=notification.delta))

    def _result_of(self, ended: TurnState) -> Result:
        if ended.status != "completed":
            problem = Problem(code=ended.error.cause, detail=ended.error.detail or ended.status)
            return Result(problem=problem, usage=self._usage)
        # A steer can draw a second answer, which must not displace the first.
        final = [message for message in self._said if message.phase == "final_answer"]
        answer = "\n\n".join(message.text for message in final or self._said[-1:])
        return Result(answer, usage=self._usage)

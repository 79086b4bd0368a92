"""One turn of Codex: passes on what happens in it, and works out its result."""

import asyncio

from host_agent.api.events import Noticed, Text
from host_agent.api.values import Problem, Usage, plus
from host_agent.harnesses.codex import tools
from host_agent.harnesses.codex.messages import Item, Notification, Tokens, TurnState
from host_agent.harnesses.protocol import NewMessage, Result, Spent, ToolCall, ToolResult, Turn

RETRIES_IN_SILENCE = 2


class Exchange:
    def __init__(self, turn: Turn, thread: str) -> None:
        self.turn = turn
        self.id = ""  # Codex's, once the turn has started
        self.steps: dict[str, Item] = {}  # those under way, a subagent's too
        self.result: asyncio.Future[Result] = asyncio.Future()
        self._thread = thread
        self._calls: set[str] = set()  # reported, and without a result yet
        self._said: list[Item] = []  # since the last tool call
        self._streamed = False  # the message under way
        self._usage: Usage | None = None
        self._retries = 0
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

    async def spent(self, tokens: Tokens) -> None:
        usage = Usage(**tokens.model_dump())
        self._usage = plus(self._usage, usage)
        await self.turn.report(Spent(usage))

    async def hear(self, method: str, notification: Notification) -> None:
        item = notification.item
        if method == "item/started":
            self.steps[item.id] = item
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
            case "error", _ if notification.will_retry:
                self._retries += 1
                if self._retries == RETRIES_IN_SILENCE + 1:
                    problem = Problem(code="retrying", detail=notification.error.detail)
                    await self.turn.report(Noticed(problem=problem))
            case "turn/completed", _ if notification.turn.id == self.id and not self.result.done():
                self.result.set_result(self._result_of(notification.turn))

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

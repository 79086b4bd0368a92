"""One turn of an ACP agent: reports what it says, and puts what it asks before the host."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from acp import schema

from host_agent.api.events import Text
from host_agent.api.values import Action, Problem, Usage, plus
from host_agent.harnesses.acp.calls import Call, Update, actions_of
from host_agent.harnesses.acp.news import News
from host_agent.harnesses.acp.pipes import Answered
from host_agent.harnesses.call_ids import CallIds
from host_agent.harnesses.causes import cause_of
from host_agent.harnesses.limit_headers import lifts_at
from host_agent.harnesses.protocol import Denial, Launch, Report, Spent, ToolCall, ToolResult, Turn
from host_agent.harnesses.provider_status import Compacting
from host_agent.harnesses.reattaching import concerning

INPUT_SECONDS = 2
DENIAL = "orcalink/denial"  # in a reply's `_meta`, from where the next host reads it
LONGEST_RETRY_SECONDS = 120  # the host is better at a longer wait: it says so, and holds the queue


class StoppedError(Exception):
    """The turn was stopped while the agent waited for an answer."""


@dataclass
class _Open:
    id: str
    call: Call
    reported: asyncio.Event = field(default_factory=asyncio.Event)
    allowed: list[Action] = field(default_factory=list)  # an agent may ask twice about one call


class Exchange:
    def __init__(self, turn: Turn, launch: Launch) -> None:
        self.turn = turn
        self.usage: Usage | None = None
        self.lifts_at: float | None = None  # of a limit that it has met
        # Settled with the cause, once the agent would wait too long to try the model again.
        self.stalled: asyncio.Future[Problem] = asyncio.get_running_loop().create_future()
        self._stopped: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._launch = launch
        self._calls: dict[str, _Open] = {}
        self._ids = CallIds()
        self._words: list[str] = []  # since the last call
        self._message: str | None = None
        self._denials: list[tuple[Call, Denial]] = []

    @property
    def answer(self) -> str:
        return "".join(self._words)

    def explanation(self) -> str:
        """A prompt to go on with, if the agent has yet to hear why something was denied.

        ACP has no room for a reason, and OpenCode ends its turn at a denial without a word.
        """
        denials, self._denials = self._denials, []
        lines = [
            f"Your call of {call.tool} ({call.summary[:200]}) did not run. {denial.for_agent()}"
            for call, denial in denials
            if denial.reason or not self.answer
        ]
        return "\n".join([*lines, "Go on from there."]) if lines else ""

    async def hear(self, update: object) -> None:
        match update:
            case schema.AgentMessageChunk(content=schema.TextContentBlock(text=text)):
                if self._words and update.message_id != self._message:
                    text = f"\n\n{text}"
                self._message = update.message_id
                self._words.append(text)
                await self.turn.report(Text(text=text))
            case schema.ToolCallStart() | schema.ToolCallProgress():
                await self._hear_call(update)
            case schema.CompactionUpdate(status=status):
                await self.report(Compacting(done=status != "in_progress"))
            case News():
                await self._hear_news(update)
            case Answered():
                self._recall(update)

    async def report(self, report: Report) -> None:
        if isinstance(report, Spent):
            self.usage = plus(self.usage, report.usage)
        await self.turn.report(report)

    def stop(self) -> None:
        if not self._stopped.done():
            self._stopped.set_result(None)

    async def permit(self, request: schema.ToolCallUpdate) -> Denial | None:
        deciding = asyncio.create_task(self._permit(request))
        either: list[asyncio.Future[Any]] = [deciding, self._stopped]
        try:
            await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        finally:
            deciding.cancel()
        if self._stopped.done():
            raise StoppedError
        return deciding.result()

    def _recall(self, answered: Answered) -> None:
        request = answered.request.tool_call
        opened = self._calls.get(request.tool_call_id) or self._note(request)
        if denial := (answered.reply.field_meta or {}).get(DENIAL):
            self._denials.append((opened.call.updated(request), Denial(**denial)))

    async def _hear_news(self, news: News) -> None:
        if news.type == "refused":
            self.lifts_at = lifts_at(news.headers) or self.lifts_at
        if news.seconds <= LONGEST_RETRY_SECONDS:
            for report in news.reports():
                await self.report(report)
        elif not self.stalled.done():
            self.lifts_at = news.next / 1000
            cause = "provider_fault" if cause_of(news.message) == "provider_fault" else "quota"
            self.stalled.set_result(Problem(code=cause, detail=news.message))

    async def _permit(self, request: schema.ToolCallUpdate) -> Denial | None:
        opened = await self._meant_by(request)
        call = opened.call
        await self._announce(opened)
        if call.is_on(self._launch.tools):
            return None
        for action in await asyncio.to_thread(actions_of, call, self._launch.folder):
            with concerning(opened.id):
                denial = None if action in opened.allowed else await self.turn.permit(action)
            if denial:
                self._denials.append((call, denial))
                return denial
            opened.allowed.append(action)
        return None

    async def _meant_by(self, request: schema.ToolCallUpdate) -> _Open:
        known = self._calls.get(request.tool_call_id)
        if known and not (request.raw_input and request.raw_input == known.call.input):
            # OpenCode's request can overtake the update that has the call's path or folder.
            with suppress(TimeoutError):
                await asyncio.wait_for(known.reported.wait(), INPUT_SECONDS)
                if request.kind == "other" and known.call.kind != "other":
                    return known  # it asks about an outside folder first, but the call says more
        return self._note(request)

    async def _hear_call(self, update: Update) -> None:
        opened = self._note(update)
        if update.status not in (None, "pending"):  # until then its input may be streaming in
            await self._announce(opened)
        if update.status in ("completed", "failed"):
            del self._calls[update.tool_call_id]
            ok = update.status == "completed"
            await self.turn.report(ToolResult(opened.id, ok, opened.call.output))

    def _note(self, update: Update) -> _Open:
        if update.tool_call_id not in self._calls:
            self._calls[update.tool_call_id] = _Open(
                self._ids.new(update.tool_call_id), Call.named_by(update)
            )
            self._words.clear()
        opened = self._calls[update.tool_call_id]
        opened.call = opened.call.updated(update)
        return opened

    async def _announce(self, opened: _Open) -> None:
        if not opened.reported.is_set():
            opened.reported.set()
            call = opened.call
            await self.turn.report(ToolCall(opened.id, call.tool, call.summary, call.input))

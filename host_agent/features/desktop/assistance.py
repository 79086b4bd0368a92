"""`ask_for_hands`, the tool by which an agent asks a person to do something on the screen."""

import asyncio
import uuid
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field

from pydantic import BaseModel, Field

from host_agent.api.desktop import HandsAsked, HandsSettled, HandsSettlement, SayDone
from host_agent.api.events import TurnEnded
from host_agent.errors import ProblemError
from host_agent.store import turns
from host_agent.store.transaction import Store, Transaction
from host_agent.store.turns import TurnRecord
from host_agent.tools.callers import Caller
from host_agent.tools.tool import ToolError

CALL_SECONDS = 45  # some harnesses give up on a tool call after a minute
REQUEST_SECONDS = 30 * 60
STILL_WAITING = "Not done yet. Call ask_for_hands again with no task, to go on waiting."
LEAVE_IT = "Do not ask again: say what is left for the user to do."
OUTCOMES = {
    "done": "The user says that it is done. Check the result, and carry on.",
    "declined": "The user will not do it. Find another way, or say what is left for them.",
    "timed_out": "Nobody answered. " + LEAVE_IT,
    "unreachable": "Nobody who may use this screen can be reached. " + LEAVE_IT,
    "void": "The request was withdrawn.",
}


class Arguments(BaseModel):
    task: str = Field(
        default="", max_length=1000, description="What to do, and where. Omit to go on waiting."
    )


@dataclass
class Request:
    turn: TurnRecord
    task: str
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    outcome: asyncio.Future[str] = field(default_factory=asyncio.Future)


@dataclass(frozen=True)
class Assistance:
    """Agents' open requests, one to a turn. Each lasts until the agent has read its outcome."""

    store: Store
    try_screen: Callable[[], Awaitable[None]]
    may_use: Callable[[str], bool]
    _requests: dict[str, Request] = field(default_factory=dict)  # by turn
    _expiries: set[asyncio.Task[None]] = field(default_factory=set)

    def asked_for(self, request: str, person: str) -> bool:
        asked = self._requests.values()
        return any(each.id == request and each.turn.person == person for each in asked)

    async def answer(self, said: SayDone) -> None:
        settlement: HandsSettlement
        settlement = "done" if said.done else "unreachable" if said.unreachable else "declined"
        for request in self._requests.values():
            if request.id == said.request and not request.outcome.done():
                return await self._settle(request, settlement, said.actor.person)
        raise ProblemError("desktop_not_waiting")

    async def close(self) -> None:
        for expiry in self._expiries:
            expiry.cancel()
        await asyncio.gather(*self._expiries, return_exceptions=True)

    async def ask_for_hands(self, caller: Caller, asked: Arguments) -> str:
        """Ask the user to do something on this computer's screen that you cannot, such as a login
        or a dialog. They get a remote desktop link, and this waits until they press Done.
        """
        turn, task = caller.observed.turn, asked.task.strip()
        request = self._requests.get(turn.id)
        if task and (request is None or request.task != task):
            request = await self._open(turn, task)
        if request is None:
            raise ToolError("Nothing is being waited for. Give a task.")
        await asyncio.wait([request.outcome], timeout=CALL_SECONDS)
        if not request.outcome.done():
            return STILL_WAITING
        self._drop(request)
        return OUTCOMES[request.outcome.result()]

    async def _open(self, turn: TurnRecord, task: str) -> Request:
        try:
            await self.try_screen()
        except ProblemError as error:
            cause = error.problem.code.removeprefix("desktop_").replace("_", " ")
            raise ToolError(f"Nobody can reach this screen ({cause}). {LEAVE_IT}") from error
        earlier = self._requests.get(turn.id)
        request = self._requests[turn.id] = Request(turn, task)
        expiry = asyncio.create_task(self._expire(request))
        self._expiries.add(expiry)
        expiry.add_done_callback(self._expiries.discard)
        if earlier:
            await self._settle(earlier, "void")
        by_owner = not self.may_use(turn.person)
        asked = HandsAsked(
            request=request.id, task=task, seconds=REQUEST_SECONDS, by_owner=by_owner
        )
        await self.store.run(turns.note, turn, asked)
        return request

    async def _expire(self, request: Request) -> None:
        try:
            try:
                await asyncio.wait_for(self._turn_over(request.turn), REQUEST_SECONDS)
            except TimeoutError:
                await self._settle(request, "timed_out")
                await self._turn_over(request.turn)
        finally:
            self._drop(request)
            await self._settle(request, "void")

    async def _turn_over(self, turn: TurnRecord) -> None:
        ended = asyncio.Event()
        with self.store.listening(lambda e: ended.set() if isinstance(e, TurnEnded) else None):
            while await self.store.run(_under_way, turn):
                await ended.wait()
                ended.clear()

    async def _settle(self, request: Request, settlement: HandsSettlement, by: str = "") -> None:
        if not request.outcome.done():
            request.outcome.set_result(settlement)
            event = HandsSettled(request=request.id, settlement=settlement, by=by)
            await self.store.run(Transaction.append, request.turn.session, "", event)

    def _drop(self, request: Request) -> None:
        if self._requests.get(request.turn.id) is request:
            del self._requests[request.turn.id]


def _under_way(tx: Transaction, turn: TurnRecord) -> bool:
    found = turns.find(tx, turn.id)
    return found is not None and found.state in turns.UNFINISHED

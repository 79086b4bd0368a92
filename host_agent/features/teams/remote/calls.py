"""Away: a visitor's team tools. A call is stored as news, and home carries it out, once."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from functools import partial

from pydantic import BaseModel

from host_agent.api.visits import Answer, Called, News
from host_agent.features.mesh.peers import Peers
from host_agent.features.teams import records
from host_agent.features.teams.attributes import LED_FROM
from host_agent.features.teams.catalogue import DOES, Row
from host_agent.features.teams.remote import visitors
from host_agent.features.teams.remote.names import ASKING, SPEAKING
from host_agent.store.transaction import Store, Transaction
from host_agent.tools.callers import Caller
from host_agent.tools.tool import AnyTool, Tool, ToolError

ANSWER_SECONDS = 30
MOST_WAITING = 100  # calls of one visitor
APART = "The lead's workstation does not answer at present."
STORED = f"{APART} This is stored, and arrives once it is back. Do not send it again."


class Calls:
    def __init__(self, store: Store, peers: Peers, ring: Callable[[], None]) -> None:
        self._store = store
        self._peers = peers
        self._ring = ring
        self._awaited: dict[tuple[str, int], asyncio.Future[Answer]] = {}  # by visitor and number

    def tools(self, rows: Iterable[Row]) -> list[AnyTool]:
        return [
            Tool(name, DOES[name], takes, partial(self._call, name), _is_visitor)
            for name, takes, _ in rows
        ]

    def answered(self, visitor: str, answers: Sequence[Answer]) -> None:
        for answer in answers:
            future = self._awaited.get((visitor, answer.number))
            if future and not future.done():
                future.set_result(answer)

    def marked(self, visitor: str, news: News) -> News:
        """With whether the visitor waits for an answer."""
        if (visitor, news.number) not in self._awaited:
            return news
        return news.model_copy(update={"event": news.event.model_copy(update={"awaited": True})})

    async def _call(self, tool: str, caller: Caller, asked: BaseModel) -> str:
        session, answer = caller.observed.session, None
        linked = self._peers.is_linked(LED_FROM.of(session))
        if linked or tool not in ASKING:
            call = Called(tool=tool, arguments=asked.model_dump(mode="json"))
            number = await self._store.run(self._record, session.id, caller.observed.turn.id, call)
            answer = await self._answer(session.id, number) if linked else None
        if answer is None and tool not in ASKING:
            return STORED
        if answer is None or answer.refused:
            raise ToolError(answer.text if answer else f"{APART} Carry on without it.")
        return answer.text

    def _record(self, tx: Transaction, visitor: str, turn: str, call: Called) -> int:
        if visitors.count(tx, visitor, call.kind) >= MOST_WAITING:
            raise ToolError(f"{APART} Too many calls wait for it. End your turn with your report.")
        if call.tool in SPEAKING:
            records.change_worker(tx, visitor, reported=True)
        tx.after(self._ring)
        return visitors.tell(tx, self._store.redactor, visitor, turn, call)

    async def _answer(self, visitor: str, number: int) -> Answer | None:
        future = self._awaited[visitor, number] = asyncio.Future()
        try:
            await asyncio.wait([future], timeout=ANSWER_SECONDS)
        finally:
            del self._awaited[visitor, number]
        return future.result() if future.done() else None


def _is_visitor(caller: Caller) -> bool:
    return bool(LED_FROM.of(caller.observed.session))

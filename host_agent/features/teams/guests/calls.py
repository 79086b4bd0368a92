"""A guest worker's team tools. A call is stored as an update, and the lead's host runs it once."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial

from pydantic import BaseModel

from host_agent.api.remote_workers import Answer, Called, Update
from host_agent.features.mesh.peers import Peers
from host_agent.features.teams import tables
from host_agent.features.teams.attributes import LED_FROM
from host_agent.features.teams.guests import updates
from host_agent.features.teams.members import offered_to
from host_agent.features.teams.peering import READING, REPORTING
from host_agent.features.teams.tools.catalogue import StoreTool
from host_agent.store.transaction import Store, Transaction
from host_agent.tools.callers import Caller
from host_agent.tools.tool import AnyTool, Tool, ToolError

ANSWER_SECONDS = 30
MOST_WAITING = 100  # calls of one guest worker
UNREACHABLE = "The lead's workstation does not answer at present."
STORED = f"{UNREACHABLE} This is stored, and arrives once it is back. Do not send it again."


class Calls:
    def __init__(self, store: Store, peers: Peers, wake: Callable[[], None]) -> None:
        self._store = store
        self._peers = peers
        self._wake = wake
        self._awaited: dict[tuple[str, int], asyncio.Future[Answer]] = {}  # by worker and number

    def forwarding(self, tool: StoreTool) -> AnyTool:
        run = partial(self._call, tool.name)
        return Tool(tool.name, tool.description, tool.arguments, run, offered_to("guest"))

    def answered(self, guest: str, answers: Sequence[Answer]) -> None:
        for answer in answers:
            future = self._awaited.get((guest, answer.number))
            if future and not future.done():
                future.set_result(answer)

    def marked(self, guest: str, update: Update) -> Update:
        """The update, marked if it is a call whose answer the worker still waits for."""
        if (guest, update.number) not in self._awaited:
            return update
        call = update.event.model_copy(update={"awaited": True})
        return update.model_copy(update={"event": call})

    async def _call(self, tool: str, caller: Caller, asked: BaseModel) -> str:
        session, answer = caller.observed.session, None
        linked = self._peers.is_linked(LED_FROM.of(session))
        if linked or tool not in READING:
            call = Called(tool=tool, arguments=asked.model_dump(mode="json"))
            number = await self._store.run(self._record, session.id, caller.observed.turn.id, call)
            answer = await self._answer(session.id, number) if linked else None
        if answer is None and tool not in READING:
            return STORED
        if answer is None or answer.refused:
            raise ToolError(answer.text if answer else f"{UNREACHABLE} Carry on without it.")
        return answer.text

    def _record(self, tx: Transaction, guest: str, turn: str, call: Called) -> int:
        if updates.count(tx, guest, call.kind) >= MOST_WAITING:
            raise ToolError(
                f"{UNREACHABLE} Too many calls wait for it. End your turn with your report."
            )
        if call.tool in REPORTING:
            tables.guest_workers.amend(tx, guest, reported=True)
        tx.after(self._wake)
        return updates.add(tx, self._store.redactor, guest, turn, call)

    async def _answer(self, guest: str, number: int) -> Answer | None:
        future = self._awaited[guest, number] = asyncio.Future()
        try:
            await asyncio.wait([future], timeout=ANSWER_SECONDS)
        finally:
            del self._awaited[guest, number]
        return future.result() if future.done() else None

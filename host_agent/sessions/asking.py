"""Puts an approval or a question to a person, and waits for as long as people take."""

import asyncio
import time
import uuid

from host_agent.api.events import (
    ApprovalAsked,
    QuestionsAsked,
    RequestReminded,
    RequestSettled,
    Settlement,
)
from host_agent.sessions.speech import leading_up
from host_agent.store import passages, requests, turns
from host_agent.store.requests import RequestRecord
from host_agent.store.transaction import Store, Transaction

Request = ApprovalAsked | QuestionsAsked
RECHECK_SECONDS = 5


class PendingRequest:
    """One request, from being opened to being settled."""

    def __init__(self, store: Store, turn: turns.TurnRecord) -> None:
        self._store = store
        self._turn = turn
        self._id = uuid.uuid4().hex
        self._settled: asyncio.Future[RequestSettled] = asyncio.Future()

    async def ask(self, request: Request, reminder_seconds: float) -> RequestSettled:
        """`request` gets its id here. The reminder comes at half time at the latest."""
        first = min(reminder_seconds, request.seconds / 2)
        expires_at = time.time() + request.seconds
        with self._store.listening(self._hear):
            try:
                if not await self._store.run(self._open, request, expires_at):
                    return RequestSettled(request="", settlement="void")
                rest = request.seconds - first
                if await self._still_open(first, expires_at - rest):
                    await self._store.run(self._remind, min(rest, expires_at - time.time()))
                if await self._still_open(rest, expires_at):
                    await self._store.run(self._settle, "timed_out")
            except asyncio.CancelledError:  # the harness took its request back
                self._store.start(self._settle, "void")
                raise
            return await self._settled

    async def _still_open(self, after_seconds: float, at: float) -> bool:
        """Whichever comes first: a timer stands still in sleep, and a clock can be set back."""
        timer = time.monotonic() + after_seconds
        while not self._settled.done():
            if (left := min(timer - time.monotonic(), at - time.time())) <= 0:
                break
            await asyncio.wait([self._settled], timeout=min(left, RECHECK_SECONDS))
        return not self._settled.done()

    def _hear(self, event: object) -> None:
        if isinstance(event, RequestSettled) and event.request == self._id:
            self._settled.set_result(event)

    def _open(self, tx: Transaction, request: Request, expires_at: float) -> bool:
        turn = turns.find(tx, self._turn.id)
        if turn is None or turn.state != "running":
            return False
        if isinstance(request, ApprovalAsked):
            terms: dict[str, object] = {"rule": request.rule, "quorums": request.quorums}
        else:
            terms = {"questions": len(request.questions)}
        whose = {"id": self._id, "session": turn.session, "turn": turn.id}
        requests.add(tx, RequestRecord.model_validate(whose | terms | {"expires_at": expires_at}))
        unshown = passages.take_unshown(tx, turn.id)
        said = leading_up(unshown, to_question=isinstance(request, QuestionsAsked))
        turns.note(tx, turn, request.model_copy(update={"request": self._id, "said": said}))
        return True

    def _remind(self, tx: Transaction, seconds: float) -> None:
        if seconds > 0 and requests.find_open(tx, self._id):
            turns.note(tx, self._turn, RequestReminded(request=self._id, seconds=seconds))

    def _settle(self, tx: Transaction, settlement: Settlement) -> None:
        requests.settle(tx, RequestSettled(request=self._id, settlement=settlement))

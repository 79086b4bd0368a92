"""Puts an approval or a question to a person, and waits for as long as people take."""

import asyncio
import hashlib
import time
import uuid

from host_agent.api.events import (
    ApprovalAsked,
    QuestionsAsked,
    RequestReminded,
    RequestSettled,
    Settlement,
)
from host_agent.harnesses.reattaching import CALL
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
        rest = request.seconds - min(reminder_seconds, request.seconds / 2)
        with self._store.listening(self._hear):
            try:
                if (opened := await self._store.run(self._open, request, CALL.get())) is None:
                    return RequestSettled(request="", settlement="void")
                if opened.settled:
                    return opened.settled
                remind_at = opened.expires_at - rest
                reminded = opened.inherited and remind_at <= time.time()
                if not reminded and await self._still_open(remind_at - time.time(), remind_at):
                    await self._store.run(self._remind, min(rest, opened.expires_at - time.time()))
                if await self._still_open(rest, opened.expires_at):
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

    def _open(self, tx: Transaction, request: Request, call: str) -> RequestRecord | None:
        """The same request that the last host has put to people, or else a new one."""
        turn = turns.find(tx, self._turn.id)
        if turn is None or turn.state != "running":
            return None
        asked = request.action if isinstance(request, ApprovalAsked) else request.questions
        fingerprint = hashlib.sha256(ascii(asked).encode()).hexdigest()
        if inherited := requests.take_inherited(tx, turn.id, call, fingerprint):
            self._id = inherited.id
            return inherited
        if isinstance(request, ApprovalAsked):
            terms: dict[str, object] = {"rule": request.rule, "quorums": request.quorums}
        else:
            terms = {"questions": len(request.questions)}
        whose = {"id": self._id, "session": turn.session, "turn": turn.id}
        terms |= {"expires_at": time.time() + request.seconds, "fingerprint": fingerprint}
        requests.add(tx, record := RequestRecord.model_validate(whose | terms | {"call": call}))
        unshown = passages.take_unshown(tx, turn.id)
        said = leading_up(unshown, to_question=isinstance(request, QuestionsAsked))
        turns.note(tx, turn, request.model_copy(update={"request": self._id, "said": said}))
        return record

    def _remind(self, tx: Transaction, seconds: float) -> None:
        if seconds > 0 and requests.find_open(tx, self._id):
            turns.note(tx, self._turn, RequestReminded(request=self._id, seconds=seconds))

    def _settle(self, tx: Transaction, settlement: Settlement) -> None:
        requests.settle(tx, RequestSettled(request=self._id, settlement=settlement))

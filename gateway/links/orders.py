"""Sends the outbox over a link, and acts on the replies."""

import logging
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pydantic import ValidationError

from cards.card import Card
from gateway.calls import Call, GatewayInfo
from gateway.keyed_tasks import KeyedTasks
from gateway.links.host_link import HostLink
from gateway.model import UNSENT
from gateway.people import audit
from gateway.sessions import outbox, turns
from gateway.sessions.outbox import OrderQueue, order_types
from gateway.store import tables
from gateway.store.rows import QueuedOrder
from gateway.store.transaction import Store, Tx
from gateway.upkeep import restore
from gateway.views.approval import outcome
from gateway.views.phrases import explain
from host_agent.api.events import RequestSettled, TurnEnded
from host_agent.api.invokes import Order, Prompt, Receipt
from host_agent.api.values import Problem
from relay.errors import ErrorCode, LinkError
from relay.files import Blobs
from relay.transfer import upload

log = logging.getLogger(__name__)

STALE_SECONDS = 15 * 60  # after which a prompt needs a tap to run
RETRY_SECONDS = 2
# Errors that sending again would not mend, and the problem that each is to the person.
FINAL = {
    ErrorCode.NOT_ALLOWED: "host_outdated",
    ErrorCode.BAD_REQUEST: "host_outdated",
    ErrorCode.TOO_LARGE: "not_carried",
    ErrorCode.NOT_FOUND: "not_carried",
}
MOST_FAILURES = 5  # of the host's own handler, before the person is told


@dataclass(frozen=True)
class OrderSender:
    """Sends one workstation's orders, for as long as its link lasts."""

    store: Store
    link: HostLink
    blobs: Blobs
    gateway: GatewayInfo
    _failures: dict[str, int] = field(default_factory=dict)  # by the order's key

    async def run(self) -> None:
        tasks, host = KeyedTasks(self._send_next), self.link.host

        def wake(queue: OrderQueue) -> None:
            if queue.host == host:
                tasks.wake(queue)

        with self.store.listening(OrderQueue, wake):
            waiting = await self.store.run(tables.outbox.having, host=host)
            for each in sorted(waiting, key=lambda order: order.position):
                wake(OrderQueue(host, each.queue))
            await tasks.run()

    async def _send_next(self, queue: OrderQueue) -> float | None:
        if not (outgoing := await self.store.run(_next, queue)):
            return None
        order = order_types()[outgoing.name].model_validate_json(outgoing.body)
        try:
            if isinstance(order, Prompt) and order.files:
                for file in order.files:
                    await upload(self.link.raw, self.blobs, file.digest)
                if await self.store.run(_next, queue) != outgoing:  # stopped or edited meanwhile
                    return 0
            receipt: Receipt = await self.link.ask(order)
        except LinkError as error:
            if error.code == ErrorCode.BUSY and str(error).startswith("store:"):
                await self.store.run(_tell_stalled, order.key)
            if not (code := self._final_problem(order, error)):
                return RETRY_SECONDS
            receipt = Receipt(refusal=Problem(code=code, detail=str(error)))
        except ValidationError:
            receipt = Receipt(refusal=Problem(code="host_outdated"))
        self._failures.pop(order.key, None)
        # Were a prompt's acceptance lost, the host would know its key and only confirm it again.
        accepted = isinstance(order, Prompt) and not receipt.refusal
        run = self.store.run_unsynced if accepted else self.store.run
        await run(self._confirm, order, receipt)
        return None  # leaving the outbox wakes the queue

    def _final_problem(self, order: Order[Any], error: LinkError) -> str | None:
        log.warning("%s was not confirmed: %s", order.name, error)
        if error.code == ErrorCode.INTERNAL:
            self._failures[order.key] = self._failures.get(order.key, 0) + 1
            return "order_failed" if self._failures[order.key] >= MOST_FAILURES else None
        return FINAL.get(error.code)

    def _confirm(self, tx: Tx, order: Order[Any], receipt: Receipt) -> None:
        if isinstance(order, Prompt):
            _confirm_prompt(tx, order, receipt)
        elif outgoing := outbox.remove(tx, order.key):
            if not receipt.refusal:
                audit.record_order(tx, outgoing, order)
            if not outgoing.place:
                return
            person = tables.people.one(tx, order.actor.person)
            call = Call(tx, self.gateway, person, outgoing.place, order.session)
            if receipt.refusal:
                _tell_refusal(call, receipt.refusal)
            elif reply := self.gateway.handlers.replies.get(order.name):
                call.attempt(partial(reply.run, call, order, receipt))


def _next(tx: Tx, queue: OrderQueue) -> QueuedOrder | None:
    while outgoing := outbox.head(tx, queue):
        if order_types()[outgoing.name].keeps or not _stale(tx, outgoing.created_at):
            return outgoing
        if outgoing.name != Prompt.name:
            outbox.drop(tx, outgoing)
            continue
        # Those behind it may build on it.
        session = tables.turns.c.session == queue.id
        for turn in turns.unfinished(tx, session, tables.turns.c.phase == "sending"):
            turns.hold(tx, turn)
    return None


def _tell_stalled(tx: Tx, key: str) -> None:
    if outgoing := tables.outbox.get(tx, key):
        outbox.tell_delay(tx, outgoing, "problem.store_stalled")


def _stale(tx: Tx, created_at: float) -> bool:
    return tx.now - created_at >= STALE_SECONDS or restore.predates(tx, created_at)


def _confirm_prompt(tx: Tx, prompt: Prompt, receipt: Receipt) -> None:
    turn = tables.turns.one(tx, prompt.key)
    if turn.phase not in UNSENT:  # the journal was quicker, or it was withdrawn
        return
    if receipt.refusal:
        turns.end(tx, turn, TurnEnded(outcome="failed", problem=receipt.refusal))
    else:
        turns.leave_outbox(tx, turn)
        accepted = turn.accept()
        if turn.phase == "sending":  # its card would read the same, so it is not drawn again
            tables.turns.save(tx, accepted)
        else:
            turns.show(tx, accepted)


def _tell_refusal(call: Call, problem: Problem) -> None:
    if problem.code == "already_settled":
        settled = RequestSettled.model_validate({"request": ""} | problem.values)
        call.say("request.too_late", outcome=outcome(call.words, settled))
    else:
        call.reply(Card(body=explain(call.words, problem), tone="failure"))

"""The allow-list of invokes: parses each, checks who sent it, and obeys an order only once."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from pydantic import ValidationError

from host_agent.api.invokes import Invoke, Order, Receipt
from host_agent.api.values import Problem, Wire
from host_agent.errors import ProblemError
from host_agent.store import receipts
from host_agent.store.transaction import Store, Transaction
from relay.errors import ErrorCode, LinkError
from relay.link import Handler, Link
from storage.migrate import StoreError

STALL_CHECK_SECONDS = 0.2

InvokeT = TypeVar("InvokeT", bound=Invoke[Any])
OrderT = TypeVar("OrderT", bound=Order[Any])


class InvokeTable:
    def __init__(self, store: Store, authorise: Callable[[Transaction, Order[Any]], None]) -> None:
        self.handlers: dict[str, Handler] = {}
        self._store = store
        self._authorise = authorise
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()  # by key
        self._urgent: dict[str, asyncio.Task[bytes]] = {}  # by key, until committed

    def query(self, kind: type[InvokeT], answer: Callable[[Transaction, InvokeT], Wire]) -> None:
        """A question of the gateway's own, with no actor to authorise."""
        self._add(kind, lambda invoke: self._store.read(answer, invoke), while_stalled=True)

    def live(self, kind: type[InvokeT], answer: Callable[[InvokeT], Awaitable[Wire]]) -> None:
        """Traffic with no actor and no key, of something that was authorised when it opened."""
        self._add(kind, answer, while_stalled=True)

    def order(
        self,
        kind: type[OrderT],
        obey: Callable[[Transaction, OrderT], None],
        *,
        urgent: bool = False,
    ) -> None:
        """Its key, its effect and its reply are committed together. A refusal has no effect.

        An `urgent` one ends things, and does so even while a full disk holds up its commit.
        """

        def effect(order: OrderT, tx: Transaction) -> Receipt:
            self._authorise(tx, order)
            obey(tx, order)
            return Receipt()

        async def commit(order: OrderT) -> bytes:
            try:
                return await self._store.run(receipts.once, order.key, partial(effect, order))
            except ProblemError as error:
                refusal = self._refusal(error.problem)
            return await self._store.run(receipts.once, order.key, lambda _: refusal)

        async def commit_urgently(order: OrderT) -> bytes:
            # It waits in the store's line once, so that what it cancels cannot start first.
            if not (waiting := self._urgent.get(order.key)):
                waiting = self._urgent[order.key] = asyncio.create_task(commit(order))
                waiting.add_done_callback(lambda _: self._urgent.pop(order.key))
            while not (waiting.done() or self._store.stall):
                await asyncio.wait([waiting], timeout=STALL_CHECK_SECONDS)
            if waiting.done():
                return waiting.result()
            with suppress(ProblemError, StoreError):
                await self._store.dry_run(partial(effect, order))
            raise _busy(self._store.stall)

        self._add(kind, commit_urgently if urgent else commit, while_stalled=urgent)

    def lookup(self, kind: type[OrderT], answer: Callable[[OrderT], Awaitable[Receipt]]) -> None:
        """An order that changes nothing, so that a repeat is harmless."""
        self._add(kind, partial(self._attempt, answer))

    def at_most_once(self, kind: type[OrderT], run: Callable[[OrderT], Awaitable[Receipt]]) -> None:
        """An order with slow effects outside the store. It runs at most once for its key.

        A repeat waits for the first one's reply. If the host died before there was one, the
        repeat is told so.
        """

        async def reply(order: OrderT) -> Receipt | bytes:
            cut_short = Receipt(refusal=Problem(code="order_interrupted"))
            async with self._locks.setdefault(order.key, asyncio.Lock()):
                if earlier := await self._store.run(receipts.claim, order.key, cut_short):
                    return earlier
                outcome = await self._attempt(run, order)
                await self._store.run(receipts.conclude, order.key, outcome)
                return outcome

        self._add(kind, reply)

    async def _attempt(self, run: Callable[[OrderT], Awaitable[Receipt]], order: OrderT) -> Receipt:
        try:
            await self._store.run(self._authorise, order)
            return await run(order)
        except ProblemError as error:
            return self._refusal(error.problem)

    def _refusal(self, problem: Problem) -> Receipt:
        return Receipt.model_validate({"refusal": self._store.redactor.value(problem.model_dump())})

    def _add(
        self,
        kind: type[InvokeT],
        reply: Callable[[InvokeT], Awaitable[Wire | bytes]],  # bytes, as a receipt is stored
        *,
        while_stalled: bool = False,
    ) -> None:
        async def handle(_link: Link, body: bytes) -> bytes:
            # The gateway keeps what it has, and nothing piles up here.
            if self._store.stall and not while_stalled:
                raise _busy(self._store.stall)
            try:
                answer = await reply(parse(kind, body))
            except StoreError as error:
                raise _busy(error) from None
            return answer if isinstance(answer, bytes) else answer.model_dump_json().encode()

        self.handlers[kind.name] = handle


def _busy(why: object) -> LinkError:
    return LinkError(ErrorCode.BUSY, f"store: {why}")


def parse(kind: type[InvokeT], body: bytes) -> InvokeT:
    try:
        invoke = kind.model_validate_json(body)
    except ValidationError as error:
        bad = [".".join(map(str, e["loc"])) or "body" for e in error.errors()]
    else:
        required = Order.model_fields if isinstance(invoke, Order) else ()
        if not (bad := [name for name in required if name not in invoke.model_fields_set]):
            return invoke
    raise LinkError(ErrorCode.BAD_REQUEST, f"{kind.name}: bad {', '.join(bad)}")

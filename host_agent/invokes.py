"""The allow-list of invokes: parses each, checks who sent it, and obeys an order only once."""

import asyncio
from collections.abc import Awaitable, Callable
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

InvokeT = TypeVar("InvokeT", bound=Invoke[Any])
OrderT = TypeVar("OrderT", bound=Order[Any])


class InvokeTable:
    def __init__(self, store: Store, authorise: Callable[[Transaction, Order[Any]], None]) -> None:
        self.handlers: dict[str, Handler] = {}
        self._store = store
        self._authorise = authorise
        self._errands: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()  # by key

    def query(self, kind: type[InvokeT], answer: Callable[[Transaction, InvokeT], Wire]) -> None:
        """The gateway's own business, on nobody's behalf."""

        async def reply(invoke: InvokeT) -> bytes:
            return (await self._store.run(answer, invoke)).model_dump_json().encode()

        self._add(kind, reply)

    def live(self, kind: type[InvokeT], answer: Callable[[InvokeT], Awaitable[Wire]]) -> None:
        """Traffic with no actor and no key, of something that was authorised when it opened."""

        async def reply(invoke: InvokeT) -> bytes:
            return (await answer(invoke)).model_dump_json().encode()

        self._add(kind, reply)

    def order(self, kind: type[OrderT], obey: Callable[[Transaction, OrderT], None]) -> None:
        """Its key, its effect and its reply are committed together. A refusal has no effect."""

        async def reply(order: OrderT) -> bytes:
            def effect(tx: Transaction) -> Receipt:
                self._authorise(tx, order)
                obey(tx, order)
                return Receipt()

            try:
                return await self._store.run(receipts.once, order.key, effect)
            except ProblemError as error:
                refusal = self._refusal(error.problem)
            return await self._store.run(receipts.once, order.key, lambda _: refusal)

        self._add(kind, reply)

    def lookup(self, kind: type[OrderT], answer: Callable[[OrderT], Awaitable[Receipt]]) -> None:
        """An order that changes nothing, so that a repeat is harmless."""

        async def reply(order: OrderT) -> bytes:
            return (await self._attempt(answer, order)).encode()

        self._add(kind, reply)

    def errand(self, kind: type[OrderT], run: Callable[[OrderT], Awaitable[Receipt]]) -> None:
        """An order with slow effects outside the store. It runs at most once for its key.

        A repeat waits for the first one's reply. If the host died before there was one, the
        repeat is told so.
        """

        async def reply(order: OrderT) -> bytes:
            cut_short = Receipt(refusal=Problem(code="order_interrupted"))
            async with self._errands.setdefault(order.key, asyncio.Lock()):
                if earlier := await self._store.run(receipts.claim, order.key, cut_short):
                    return earlier
                outcome = await self._attempt(run, order)
                await self._store.run(receipts.conclude, order.key, outcome)
                return outcome.encode()

        self._add(kind, reply)

    async def _attempt(self, run: Callable[[OrderT], Awaitable[Receipt]], order: OrderT) -> str:
        try:
            await self._store.run(self._authorise, order)
            receipt = await run(order)
        except ProblemError as error:
            receipt = self._refusal(error.problem)
        return receipt.model_dump_json()

    def _refusal(self, problem: Problem) -> Receipt:
        return Receipt.model_validate({"refusal": self._store.redactor.value(problem.model_dump())})

    def _add(self, kind: type[InvokeT], reply: Callable[[InvokeT], Awaitable[bytes]]) -> None:
        async def handle(_link: Link, body: bytes) -> bytes:
            if self._store.stall:  # the gateway keeps what it has, and nothing piles up here
                raise LinkError(ErrorCode.BUSY, self._store.stall)
            return await reply(parse(kind, body))

        self.handlers[kind.name] = handle


def parse(kind: type[InvokeT], body: bytes) -> InvokeT:
    try:
        return kind.model_validate_json(body)
    except ValidationError as error:
        fields = ", ".join(".".join(map(str, e["loc"])) or "body" for e in error.errors())
        raise LinkError(ErrorCode.BAD_REQUEST, f"{kind.name}: bad {fields}") from None

"""Transactions, and the wake-ups that they leave for background work."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Concatenate, ParamSpec, TypeVar

from sqlalchemy import Connection

from gateway.store.hooks import Hooks
from storage.database import Database, Opener, open_database

P = ParamSpec("P")
T = TypeVar("T")
MIGRATIONS = Path(__file__).with_name("migrations")


@dataclass(frozen=True)
class Tx:
    """One transaction on the gateway's store."""

    db: Connection
    now: float
    # Tells listeners that there is work. It is only a hint: the work itself is in the store.
    wake: Callable[[object], object]
    # What it did, in the terms of `gateway.store.facts`. Listeners hear it after the commit.
    facts: list[object] = field(default_factory=list)
    hooks: Sequence[Hooks] = ()


class Store:
    def __init__(
        self, database: Database, clock: Callable[[], float], hooks: Sequence[Hooks]
    ) -> None:
        self._hooks = hooks
        self.clock = clock
        self.database = database
        self.followers: list[Callable[[Tx], None]] = []  # end each transaction that has facts
        self._listeners: defaultdict[type, list[Callable[[Any], None]]] = defaultdict(list)

    async def run(
        self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        return await self._run(lambda tx: work(tx, *args, **kwargs), synced=True)

    async def run_unsynced(
        self, work: Callable[Concatenate[Tx, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """For the record of a call that does no harm if it is repeated: a power cut may undo it."""
        return await self._run(lambda tx: work(tx, *args, **kwargs), synced=False)

    async def _run(self, work: Callable[[Tx], T], *, synced: bool) -> T:
        loop = asyncio.get_running_loop()

        # A listener may hear before the commit, but its own transaction can only return after it:
        # on either database there is one writer, with one connection.
        def wake(signal: object) -> None:
            loop.call_soon_threadsafe(self.notify, signal)

        def transact(db: Connection) -> tuple[T, list[object]]:
            tx = Tx(db, self.clock(), wake, hooks=self._hooks)
            result = work(tx)
            for follower in self.followers if tx.facts else ():
                follower(tx)
            return result, tx.facts

        run = self.database.run if synced else self.database.run_unsynced
        result, facts = await run(transact)
        for fact in facts:
            self.notify(fact)
        return result

    @contextlib.contextmanager
    def listening(self, kind: type[T], listener: Callable[[T], None]) -> Iterator[None]:
        self._listeners[kind].append(listener)
        try:
            yield
        finally:
            self._listeners[kind].remove(listener)

    def notify(self, signal: object) -> None:
        for listener in self._listeners[type(signal)]:
            listener(signal)


@contextlib.asynccontextmanager
async def open_store(
    path: Path,
    clock: Callable[[], float],
    opener: Opener = open_database,
    hooks: Sequence[Hooks] = (),
) -> AsyncIterator[Store]:
    async with opener(path, MIGRATIONS) as database:
        yield Store(database, clock, hooks)

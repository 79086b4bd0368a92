"""Transactions that change state and journal the change together, then tell who listens."""

import asyncio
import json
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from functools import partial
from pathlib import Path
from typing import Any, Concatenate, NoReturn, ParamSpec, TypeVar

from sqlalchemy import Connection, insert

from host_agent.api.events import Event, FeatureEvent
from host_agent.policy.redaction import Redactor
from host_agent.store import tables
from storage.database import DamagedError, Database, open_database
from storage.migrate import StoreError
from storage.statements import Statement

P = ParamSpec("P")
T = TypeVar("T")

MIGRATIONS = Path(__file__).with_name("migrations")
RETRY_SECONDS = 1
_APPEND = Statement(insert(tables.journal))


class Transaction:
    def __init__(self, connection: Connection, redactor: Redactor) -> None:
        self.db = connection
        self.execute = connection.execute
        self.events: list[tuple[str, str, Event | FeatureEvent]] = []  # with session and turn
        self.callbacks: list[Callable[[], None]] = []
        self._redactor = redactor

    def append(self, session: str, turn: str, event: Event | FeatureEvent) -> None:
        """The one way into the journal."""
        written = json.dumps(self._redactor.value(event.model_dump()), ensure_ascii=False)
        _APPEND.run(self.db, session=session, turn=turn, event=written, at=time.time())
        self.events.append((session, turn, event))

    def after(self, callback: Callable[[], None]) -> None:
        """Call this on the event loop, if the transaction commits."""
        self.callbacks.append(callback)

    def run_callbacks(self) -> None:
        for callback in self.callbacks:
            callback()


class _RolledBackError(Exception):
    """Undoes a transaction. After a savepoint's rollback, the commit would still need the disk."""

    def __init__(self, tx: Transaction) -> None:
        self.tx = tx


Follower = Callable[[Transaction, str, str, Event | FeatureEvent], None]
_Run = Callable[[Callable[[Connection], Any]], Awaitable[Any]]


class Store:
    def __init__(self, database: Database, redactor: Redactor) -> None:
        self.redactor = redactor
        self._database = database
        self._listeners: list[Callable[[Event | FeatureEvent], None]] = []
        self._followers: list[Follower] = []
        self._in_order = asyncio.Lock()
        self._retries = False
        self._started: set[asyncio.Task[Any]] = set()
        self.stall: str | None = None  # why transactions are waiting

    def follow(self, follower: Follower) -> None:
        """It gets each event last thing in its transaction, so no crash can come between them."""
        self._followers.append(follower)

    async def run(
        self, work: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Transactions run in the order of their calls, and cancelling the caller stops none."""
        return await asyncio.shield(self.start(work, *args, **kwargs))

    def start(
        self, work: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> asyncio.Task[T]:
        """As `run`, for a caller that must not wait for a full disk."""
        return self._start(self._database.run, self._transaction(work, *args, **kwargs))

    async def run_unsynced(
        self, work: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """As `run`, for what a replay rebuilds. A power cut before the next `run` may undo it."""

        def without_events(tx: Transaction) -> T:
            result = work(tx, *args, **kwargs)
            assert not tx.events, "the gateway could read a number that is then given out again"
            return result

        transact = self._transaction(without_events)
        return await asyncio.shield(self._start(self._database.run_unsynced, transact))

    def _start(
        self, run: _Run, transact: Callable[[Connection], tuple[Transaction, T]]
    ) -> asyncio.Task[T]:
        async def commit() -> T:
            result: T
            tx, result = await self._persist(partial(run, transact))
            for _, _, event in tx.events:
                for listener in self._listeners:
                    listener(event)
            tx.run_callbacks()
            return result

        self._started.add(task := asyncio.create_task(commit()))
        task.add_done_callback(self._started.discard)
        return task

    async def read(
        self, work: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """As `run`, but past the transactions that wait for a full disk. It may then not write."""
        if not self.stall:
            return await self.run(work, *args, **kwargs)
        tx, result = await self._database.run(self._transaction(work, *args, **kwargs))
        tx.run_callbacks()
        return result

    async def dry_run(self, work: Callable[[Transaction], object]) -> None:
        """Do only what follows the transaction, such as ending processes. It stores nothing."""

        def rolled_back(connection: Connection) -> NoReturn:
            raise _RolledBackError(self._transaction(work)(connection)[0])

        try:
            await self._database.run(rolled_back)
        except _RolledBackError as undone:
            undone.tx.run_callbacks()

    @contextmanager
    def retrying(self) -> Iterator[None]:
        """Within this, trouble that can pass, such as a full disk, holds transactions up."""
        self._retries = True
        try:
            yield
        finally:
            self._retries = False

    async def watch(self) -> NoReturn:
        """Raises once the store is found to be damaged."""
        await self._database.watch()

    def _transaction(
        self, work: Callable[Concatenate[Transaction, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> Callable[[Connection], tuple[Transaction, T]]:
        def transact(connection: Connection) -> tuple[Transaction, T]:
            tx = Transaction(connection, self.redactor)
            result = work(tx, *args, **kwargs)
            for appended in tx.events:  # which grows by what the followers append
                for follower in self._followers:
                    follower(tx, *appended)
            return tx, result

        return transact

    async def _persist(self, attempt: Callable[[], Awaitable[T]]) -> T:
        async with self._in_order:
            try:
                while True:
                    try:
                        return await attempt()
                    except StoreError as error:
                        if isinstance(error, DamagedError) or not self._retries:
                            raise
                        self.stall = str(error)
                    await asyncio.sleep(RETRY_SECONDS)
            finally:
                self.stall = None

    @contextmanager
    def listening(self, listener: Callable[[Event | FeatureEvent], None]) -> Iterator[None]:
        """Hear of each event once it is committed."""
        self._listeners.append(listener)
        try:
            yield
        finally:
            self._listeners.remove(listener)


@asynccontextmanager
async def open_store(folder: Path, redactor: Redactor) -> AsyncIterator[Store]:
    async with open_database(folder / "host.db", MIGRATIONS) as database:
        yield Store(database, redactor)

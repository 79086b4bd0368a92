"""A database behind one writer thread, brought up to date when it opens. By default, SQLite."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from sqlite3 import Connection as SqliteConnection
from typing import Any, Concatenate, NoReturn, ParamSpec, TypeVar

from sqlalchemy import URL, Connection, Engine, RootTransaction, create_engine, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.exc import DBAPIError

from storage.faults import Fault, diagnose, first_line
from storage.migrate import StoreError, migrate
from storage.statements import Driver, savepoint
from storage.text import encodable, mend_parameters

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")

GROUP_SECONDS = 0.01  # for which a commit takes on transactions that are already waiting


@dataclass
class _Job:
    work: Callable[[], Any]
    synced: bool
    done: asyncio.Future[Any]
    result: Any = None
    error: BaseException | None = None


class Database:
    def __init__(
        self,
        name: str,
        connection: Connection,
        driver: Driver,
        thread: ThreadPoolExecutor,
        vouch: Callable[[], None],
    ) -> None:
        self.trouble: str | None = None  # until something is written again
        # Raises `StoreError` if another process may have taken this database over.
        self.vouch = vouch
        self.syncs = 0  # commits that have waited for the disk
        self._name = name
        self._connection = connection
        self._thread = thread
        self._waiting: deque[_Job] = deque()
        self._driver = driver
        self._syncing = True  # how SQLite is set
        self._damaged = asyncio.Event()
        event.listen(connection.engine, "handle_error", self._note_error)

    @property
    def shared(self) -> bool:
        """Whether a process on another machine may open it next."""
        return self._connection.dialect.name != "sqlite"

    async def run(
        self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Do `work` as one durable transaction. Transactions run in the order of their calls.

        If the caller is cancelled meanwhile, the transaction may still commit. The store's own
        trouble, such as a full disk, is a `StoreError`, even if `work` catches it.
        Transactions that wait together share one commit, so `work` undoes itself only by raising,
        or with `begin_nested`.
        """
        return await self._submit(partial(work, self._connection, *args, **kwargs), synced=True)

    async def run_unsynced(
        self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """As `run`, without waiting for the disk. It is for what a replay would rebuild.

        It survives a kill. A power cut may undo it, whole, until a later `run` has changed a row.
        Meanwhile other transactions see it, so nothing that they do outside may depend on it.
        """
        return await self._submit(partial(work, self._connection, *args, **kwargs), synced=False)

    async def watch(self) -> NoReturn:
        """Raises once the database is found to be damaged."""
        await self._damaged.wait()
        raise DamagedError(self.trouble)

    def _submit(self, work: Callable[[], T], *, synced: bool) -> asyncio.Future[T]:
        job = _Job(work, synced, asyncio.get_running_loop().create_future())
        self._waiting.append(job)
        self._thread.submit(self._commit_next)
        return job.done

    def _commit_next(self) -> None:
        """On the thread: one commit, for the first job that waits and those that can share it."""
        if not self._waiting:
            return
        group = [first := self._waiting.popleft()]
        if first.done.cancelled():
            return
        try:
            self._transact(group)
        except BaseException as error:
            for job in group:
                job.error = error
        first.done.get_loop().call_soon_threadsafe(self._answer, group)

    def _answer(self, group: list[_Job]) -> None:
        for job in group:
            if isinstance(job.error, DamagedError):
                self._damaged.set()
            if job.done.cancelled():
                continue
            if job.error:
                job.done.set_exception(_for_a_future(job.error))
            else:
                job.done.set_result(job.result)

    def _transact(self, group: list[_Job]) -> None:
        driver = self._driver
        if driver.fault and driver.fault.damage:
            raise DamagedError(self.trouble)  # writing on would spread it
        self.vouch()
        first, closes_at = group[0], time.monotonic() + GROUP_SECONDS
        driver.fault, driver.wrote = None, False
        try:
            with self._begin(synced=first.synced) as transaction:
                if self.shared and not first.synced:
                    driver.execute("SET LOCAL synchronous_commit = off")
                first.result = first.work()
                while transaction.is_active and self._may_join(driver, first, closes_at):
                    group.append(job := self._waiting.popleft())
                    if not job.done.cancelled():
                        self._join(driver, job, transaction)
                if driver.fault:
                    raise StoreError
        except Exception:
            if driver.fault:
                raise self._report(driver.fault) from None
            raise
        self.syncs += driver.wrote and first.synced
        if self.trouble and driver.wrote:
            log.info("%s can be written again", self._name)
            self.trouble = None

    def _begin(self, *, synced: bool) -> RootTransaction:
        if not self.shared and synced != self._syncing:  # SQLite takes it between transactions
            level = "FULL" if synced else "NORMAL"
            self._connection.connection.cursor().execute(f"PRAGMA synchronous={level}")
            self._syncing = synced
        return self._connection.begin()

    def _may_join(self, driver: Driver, first: _Job, closes_at: float) -> bool:
        """In trouble each job goes alone, so that those which only read get through."""
        return (
            bool(self._waiting)
            and driver.wrote
            and (first.synced or not self._waiting[0].synced)
            and not (driver.fault or self.trouble)
            and time.monotonic() < closes_at
        )

    def _join(self, driver: Driver, job: _Job, transaction: RootTransaction) -> None:
        try:
            with savepoint(self._connection):
                job.result = job.work()
                if not transaction.is_active:
                    raise StoreError("Nothing was stored: a shared transaction was ended early.")
        except Exception as error:
            if driver.fault or not transaction.is_active:
                raise
            job.error = error

    def _report(self, fault: Fault) -> StoreError:
        trouble = f"{self._name} cannot be used: {fault.why}."
        if trouble != self.trouble:
            log.error("%s", trouble)
        self.trouble = trouble
        return DamagedError(trouble) if fault.damage else StoreError(trouble)

    def _note_error(self, context: ExceptionContext) -> None:
        self._driver.note_error(context.original_exception, lost=context.is_disconnect)


class DamagedError(StoreError):
    """Nothing more is read from this database or written to it."""


# Opens the database that is known by this file's name, given a folder of Alembic revisions.
Opener = Callable[[Path, Path], AbstractAsyncContextManager[Database]]


def open_database(path: Path, migrations: Path) -> AbstractAsyncContextManager[Database]:
    """The `Opener` for SQLite."""
    return open_engine(str(path), partial(_sqlite, path), migrations)


@asynccontextmanager
async def open_engine(
    name: str,
    make_engine: Callable[[], Engine],
    migrations: Path,
    *,
    adapt: Callable[[Connection], None] = lambda _: None,
    vouch: Callable[[], None] = lambda: None,
) -> AsyncIterator[Database]:
    """Opens and migrates a database. `adapt` follows the migrations, in their transaction."""

    def connect() -> tuple[Connection, Driver]:
        engine = make_engine()
        try:
            with engine.begin() as connection:
                migrate(connection, migrations, name)
                adapt(connection)
            with (connection := engine.connect()).begin():
                return connection, Driver.of(connection)
        except BaseException:
            engine.dispose()
            raise

    with ThreadPoolExecutor(1, thread_name_prefix="store") as thread:
        try:
            connection, driver = await asyncio.get_running_loop().run_in_executor(thread, connect)
        except DBAPIError as error:
            cause = error.orig or error
            why = (diagnose(cause) or Fault(first_line(cause))).why
            raise StoreError(f"{name} cannot be opened: {why}.") from None
        except OSError as error:
            raise StoreError(f"{name} cannot be opened: {error.strerror}.") from None
        try:
            yield Database(name, connection, driver, thread, vouch)
        finally:
            thread.submit(_close, connection)


def _for_a_future(error: BaseException) -> BaseException:
    """A future refuses `StopIteration`, and whoever awaits it would wait for ever."""
    if not isinstance(error, StopIteration):
        return error
    wrapped = RuntimeError("A transaction raised StopIteration.")
    wrapped.__cause__ = error
    return wrapped


def _sqlite(path: Path) -> Engine:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)  # SQLite gives its side files the same mode
    # Parameters hold prompts, which must not reach a log through an error's text.
    engine = create_engine(URL.create("sqlite", database=str(path)), hide_parameters=True)
    event.listen(engine, "connect", _configure)
    # The sqlite3 module's own transactions leave out reads, savepoints and schema changes.
    event.listen(engine, "begin", _begin)
    mend_parameters(engine, encodable)
    return engine


def _configure(connection: SqliteConnection, _record: object) -> None:
    connection.isolation_level = None
    for setting in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {setting}")


def _begin(connection: Connection) -> None:
    connection.connection.cursor().execute("BEGIN")


def _close(connection: Connection) -> None:
    connection.close()
    connection.engine.dispose()

"""A database behind one writer thread, brought up to date when it opens. By default, SQLite."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from functools import partial
from pathlib import Path
from sqlite3 import Connection as SqliteConnection
from typing import Concatenate, NoReturn, ParamSpec, TypeVar

from sqlalchemy import URL, Connection, Engine, create_engine, event
from sqlalchemy.engine import ExceptionContext
from sqlalchemy.engine.interfaces import DBAPICursor
from sqlalchemy.exc import DBAPIError

from storage.faults import Fault, diagnose, first_line
from storage.migrate import StoreError, migrate
from storage.text import encodable, mend_parameters

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")


class Database:
    def __init__(
        self,
        name: str,
        connection: Connection,
        thread: ThreadPoolExecutor,
        vouch: Callable[[], None],
    ) -> None:
        self.trouble: str | None = None  # until something is written again
        # Raises `StoreError` if another process may have taken this database over.
        self.vouch = vouch
        self._name = name
        self._connection = connection
        self._thread = thread
        self._fault: Fault | None = None  # of the transaction in hand; damage stays
        self._damaged = asyncio.Event()
        self._wrote = False
        event.listen(connection.engine, "handle_error", self._note_error)
        event.listen(connection, "after_cursor_execute", self._note_write)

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
        """
        bound = partial(work, self._connection, *args, **kwargs)
        try:
            return await asyncio.get_running_loop().run_in_executor(
                self._thread, self._transact, bound
            )
        except DamagedError:
            self._damaged.set()
            raise

    async def watch(self) -> NoReturn:
        """Raises once the database is found to be damaged."""
        await self._damaged.wait()
        raise DamagedError(self.trouble)

    def _transact(self, work: Callable[[], T]) -> T:
        if self._fault and self._fault.damage:  # writing on would spread it
            raise DamagedError(self.trouble)
        self.vouch()
        self._fault, self._wrote = None, False
        try:
            with self._connection.begin():
                result = work()
                if self._fault:
                    raise StoreError
        except Exception:
            if self._fault:
                raise self._report(self._fault) from None
            raise
        if self.trouble and self._wrote:
            log.info("%s can be written again", self._name)
            self.trouble = None
        return result

    def _report(self, fault: Fault) -> StoreError:
        trouble = f"{self._name} cannot be used: {fault.why}."
        if trouble != self.trouble:
            log.error("%s", trouble)
        self.trouble = trouble
        return DamagedError(trouble) if fault.damage else StoreError(trouble)

    def _note_error(self, context: ExceptionContext) -> None:
        lost = Fault("the connection was lost") if context.is_disconnect else None
        self._fault = self._fault or lost or diagnose(context.original_exception)

    def _note_write(self, _db: object, cursor: DBAPICursor, statement: str, *_: object) -> None:
        self._wrote |= not statement.startswith("SELECT") and cursor.rowcount > 0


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

    def connect() -> Connection:
        engine = make_engine()
        try:
            with engine.begin() as connection:
                migrate(connection, migrations, name)
                adapt(connection)
            return engine.connect()
        except BaseException:
            engine.dispose()
            raise

    with ThreadPoolExecutor(1, thread_name_prefix="store") as thread:
        try:
            connection = await asyncio.get_running_loop().run_in_executor(thread, connect)
        except DBAPIError as error:
            cause = error.orig or error
            why = (diagnose(cause) or Fault(first_line(cause))).why
            raise StoreError(f"{name} cannot be opened: {why}.") from None
        except OSError as error:
            raise StoreError(f"{name} cannot be opened: {error.strerror}.") from None
        try:
            yield Database(name, connection, thread, vouch)
        finally:
            thread.submit(_close, connection)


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

"""A SQLite database behind one writer thread, brought up to date when it opens."""

import asyncio
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path
from sqlite3 import Connection as SqliteConnection
from typing import Concatenate, ParamSpec, TypeVar

from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import DatabaseError

from storage.migrate import StoreError, migrate

P = ParamSpec("P")
T = TypeVar("T")


class Database:
    def __init__(self, connection: Connection, thread: ThreadPoolExecutor) -> None:
        self._connection = connection
        self._thread = thread

    async def run(
        self, work: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Do `work` as one durable transaction. Transactions run in the order of their calls.

        If the caller is cancelled meanwhile, the transaction may still commit.
        """

        def transact() -> T:
            with self._connection.begin():
                return work(self._connection, *args, **kwargs)

        return await asyncio.get_running_loop().run_in_executor(self._thread, transact)


@asynccontextmanager
async def open_database(path: Path, migrations: Path) -> AsyncIterator[Database]:
    """`migrations` is a folder of Alembic revision files."""
    loop = asyncio.get_running_loop()
    with ThreadPoolExecutor(1, thread_name_prefix=path.stem) as thread:
        connection = await loop.run_in_executor(thread, _connect, path, migrations)
        try:
            yield Database(connection, thread)
        finally:
            thread.submit(_close, connection)


def _connect(path: Path, migrations: Path) -> Connection:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    path.touch(mode=0o600)  # SQLite gives its side files the same mode
    # Parameters hold prompts, which must not reach a log through an error's text.
    engine = create_engine(URL.create("sqlite", database=str(path)), hide_parameters=True)
    event.listen(engine, "connect", _configure)
    # The sqlite3 module's own transactions leave out reads, savepoints and schema changes.
    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql("BEGIN"))
    try:
        with engine.begin() as connection:
            migrate(connection, migrations)
    except DatabaseError as error:
        engine.dispose()
        raise StoreError(f"{path} cannot be opened: {error.orig}. Restore a backup.") from error
    return engine.connect()


def _configure(connection: SqliteConnection, _record: object) -> None:
    connection.isolation_level = None
    for setting in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
        connection.execute(f"PRAGMA {setting}")


def _close(connection: Connection) -> None:
    connection.close()
    connection.engine.dispose()

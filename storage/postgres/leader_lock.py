"""One process at a time may use a PostgreSQL database. It holds this lock.

The holder keeps the advisory lock `HOLDER` on a connection that does nothing but beat. The server
ends that session after `SILENCE_SECONDS`, and the holder gives up sooner, after `LEASE_SECONDS`
without an answer. Each connection that writes shares the lock `WRITERS`, and a new holder ends all
of those before it begins, so no transaction of an earlier one can commit afterwards.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, closing, suppress
from functools import partial
from pathlib import Path
from threading import Event
from typing import Any, NoReturn

import psycopg
from psycopg import sql

from storage.database import Database, open_engine
from storage.faults import first_line
from storage.migrate import StoreError
from storage.postgres.dialect import engine_on, number_rows
from storage.postgres.server import ServerConnection, UnreachableError

BEAT_SECONDS = 0.5
LEASE_SECONDS = 4
SILENCE_SECONDS = 5
ORCALINK, HOLDER, WRITERS = int.from_bytes(b"orca"), 1, 2

_HOLDING = f"""
    FROM pg_locks WHERE locktype = 'advisory' AND granted AND classid = {ORCALINK} AND objid = %s
    AND objsubid = 2 AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


class LostError(StoreError):
    """The lock is lost, and another process may hold the database by now."""


class LeaderLock:
    def __init__(self, url: str, folder: Path) -> None:
        """Stores are known by the files that they would be in `folder`."""
        self._url = url
        self._folder = folder
        self._holder: ServerConnection | None = None
        self._writers: list[ServerConnection] = []
        self._answered = _clocks()
        self._over = Event()

    @asynccontextmanager
    async def attempt(self) -> AsyncIterator[bool]:
        """Tries to take the lock, and yields whether it did. Each instance tries only once."""
        thread = ThreadPoolExecutor(1, thread_name_prefix="leader-lock")
        try:
            try:
                async with asyncio.timeout(SILENCE_SECONDS):
                    taken = await asyncio.get_running_loop().run_in_executor(thread, self._take)
            except TimeoutError:
                raise UnreachableError("PostgreSQL does not answer. Check that it runs.") from None
            if taken:
                thread.submit(self._beat)
            yield taken
        finally:
            self._abort()
            thread.submit(self._close)
            thread.shutdown(wait=False)

    @property
    def lost(self) -> bool:
        """Whether the database may no longer be ours. It asks nobody, so it is instant."""
        silence = max(now - then for now, then in zip(_clocks(), self._answered, strict=True))
        if silence > LEASE_SECONDS or any(each.db.broken for each in self._writers):
            self._over.set()
        return self._over.is_set()

    def vouch(self) -> None:
        if self.lost:
            raise LostError("The connection to PostgreSQL was lost.")

    async def watch(self) -> NoReturn:
        """Raises once the lock is lost."""
        try:
            while True:
                self.vouch()
                await asyncio.sleep(BEAT_SECONDS / 5)
        except LostError:
            self._abort()
            raise

    @asynccontextmanager
    async def open(self, path: Path, migrations: Path) -> AsyncIterator[Database]:
        """An `Opener`, which gives each store a schema."""
        schema = "_".join(path.relative_to(self._folder).with_suffix("").parts)
        mine: list[ServerConnection] = []
        engine = partial(engine_on, partial(self._connect, schema, mine))
        name = f"PostgreSQL's schema {schema}"
        opening = open_engine(name, engine, migrations, adapt=number_rows, vouch=self.vouch)
        async with AsyncExitStack() as stack:
            stack.callback(self._drop_writers, mine)
            database = await stack.enter_async_context(opening)
            try:
                yield database
            finally:
                try:
                    with suppress(StoreError, TimeoutError):
                        async with asyncio.timeout(LEASE_SECONDS):
                            await database.run(lambda _: None)  # after whatever is still queued
                finally:  # or closing could wait for ever on a silent network
                    self._drop_writers(mine)

    def _drop_writers(self, writers: list[ServerConnection]) -> None:
        if any(server.db.broken for server in writers):
            self._over.set()
        self._writers = [each for each in self._writers if each not in writers]
        for server in writers:
            server.abort()

    def _connect(self, schema: str, mine: list[ServerConnection]) -> psycopg.Connection[Any]:
        if mine or not self._holder:  # SQLAlchemy would reconnect by itself
            self._over.set()
            raise LostError("The connection to PostgreSQL was lost.")
        server = ServerConnection(self._url)
        mine.append(server)
        self._writers.append(server)
        try:
            server.ask(f"SELECT pg_advisory_lock_shared({ORCALINK}, {WRITERS})")
            self._holder.ask("SELECT 1")  # still the holder, so any later one will find that lock
            if server.ask("SHOW synchronous_commit") == "off":  # a stricter choice stays
                server.ask("SET synchronous_commit = on")
            server.ask("SET idle_session_timeout = 0")
            for statement in ("CREATE SCHEMA IF NOT EXISTS {}", "SET search_path = {}"):
                server.db.execute(sql.SQL(statement).format(sql.Identifier(schema)))
        except psycopg.Error as error:
            raise UnreachableError(f"PostgreSQL failed: {first_line(error)}.") from None
        server.db.autocommit = False
        return server.db

    def _take(self) -> bool:
        server = self._holder = ServerConnection(self._url)
        try:
            server.check_server()
            server.ask(f"SET idle_session_timeout = '{SILENCE_SECONDS}s'")
            if not server.ask(f"SELECT pg_try_advisory_lock({ORCALINK}, {HOLDER})"):
                return False
            evict = f"SELECT count(pg_terminate_backend(pid)) {_HOLDING}"
            while server.ask(evict, WRITERS) and not self._over.wait(0.02):
                pass
            self._beat_once(server)
        except psycopg.Error as error:
            raise UnreachableError(f"PostgreSQL failed: {first_line(error)}.") from None
        return True

    def _beat(self) -> None:
        """Keeps the lock alive. It runs in a thread, so a busy event loop cannot cost the lock."""
        with suppress(psycopg.Error):
            while self._holder and not self._over.wait(BEAT_SECONDS) and not self.lost:
                self._beat_once(self._holder)
        self._over.set()

    def _beat_once(self, server: ServerConnection) -> None:
        asked = _clocks()
        server.ask("SELECT 1")
        self._answered = asked

    def _abort(self) -> None:
        self._over.set()
        for server in filter(None, [*self._writers, self._holder]):
            server.abort()

    def _close(self) -> None:
        if self._holder:
            self._holder.close()


def is_held(url: str) -> bool:
    """Whether some process holds the lock. It also checks that the server will do."""
    with closing(ServerConnection(url)) as server:
        server.check_server()
        return bool(server.ask(f"SELECT count(*) {_HOLDING}", HOLDER))


def _clocks() -> tuple[float, float]:
    """The time on two clocks: one stops while a machine sleeps, and the other can be set back."""
    return time.monotonic(), time.time()

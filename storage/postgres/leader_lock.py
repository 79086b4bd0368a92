"""One process at a time may use a PostgreSQL database. This is its hold on it.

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
from storage.postgres.server import Line, UnreachableError

BEAT_SECONDS = 0.5
LEASE_SECONDS = 4
SILENCE_SECONDS = 5
ORCALINK, HOLDER, WRITERS = int.from_bytes(b"orca"), 1, 2

_HOLDING = f"""
    FROM pg_locks WHERE locktype = 'advisory' AND granted AND classid = {ORCALINK} AND objid = %s
    AND objsubid = 2 AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""


class LostError(StoreError):
    """The tenure is over, and another process may hold the database by now."""


class LeaderLock:
    def __init__(self, url: str, folder: Path) -> None:
        """Stores are known by the files that they would be in `folder`."""
        self._url = url
        self._folder = folder
        self._line: Line | None = None
        self._writers: list[Line] = []
        self._answered = _clocks()
        self._over = Event()

    @asynccontextmanager
    async def attempt(self) -> AsyncIterator[bool]:
        """False if another process holds the database. A tenure is attempted only once."""
        thread = ThreadPoolExecutor(1, thread_name_prefix="tenure")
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
            self._sever()
            thread.submit(self._close)
            thread.shutdown(wait=False)

    @property
    def lost(self) -> bool:
        """Unless the database is surely still ours. It asks nobody, so it is instant."""
        silence = max(now - then for now, then in zip(_clocks(), self._answered, strict=True))
        if silence > LEASE_SECONDS or any(each.db.broken for each in self._writers):
            self._over.set()
        return self._over.is_set()

    def vouch(self) -> None:
        if self.lost:
            raise LostError("The connection to PostgreSQL was lost.")

    async def watch(self) -> NoReturn:
        """Raises once the tenure is over."""
        try:
            while True:
                self.vouch()
                await asyncio.sleep(BEAT_SECONDS / 5)
        except LostError:
            self._sever()
            raise

    @asynccontextmanager
    async def open(self, path: Path, migrations: Path) -> AsyncIterator[Database]:
        """An `Opener`, which gives each store a schema."""
        schema = "_".join(path.relative_to(self._folder).with_suffix("").parts)
        mine: list[Line] = []
        engine = partial(engine_on, partial(self._connect, schema, mine))
        name = f"PostgreSQL's schema {schema}"
        opening = open_engine(name, engine, migrations, adapt=number_rows, vouch=self.vouch)
        async with AsyncExitStack() as stack:
            stack.callback(self._dismiss, mine)
            database = await stack.enter_async_context(opening)
            try:
                yield database
            finally:
                try:
                    with suppress(StoreError, TimeoutError):
                        async with asyncio.timeout(LEASE_SECONDS):
                            await database.run(lambda _: None)  # after whatever is still queued
                finally:  # or closing could wait for ever on a silent network
                    self._dismiss(mine)

    def _dismiss(self, lines: list[Line]) -> None:
        if any(line.db.broken for line in lines):
            self._over.set()
        self._writers = [each for each in self._writers if each not in lines]
        for line in lines:
            line.sever()

    def _connect(self, schema: str, mine: list[Line]) -> psycopg.Connection[Any]:
        if mine or not self._line:  # SQLAlchemy would reconnect by itself
            self._over.set()
            raise LostError("The connection to PostgreSQL was lost.")
        line = Line(self._url)
        mine.append(line)
        self._writers.append(line)
        try:
            line.ask(f"SELECT pg_advisory_lock_shared({ORCALINK}, {WRITERS})")
            self._line.ask("SELECT 1")  # still the holder, so any later one will find that lock
            if line.ask("SHOW synchronous_commit") == "off":  # a stricter choice stays
                line.ask("SET synchronous_commit = on")
            line.ask("SET idle_session_timeout = 0")
            for statement in ("CREATE SCHEMA IF NOT EXISTS {}", "SET search_path = {}"):
                line.db.execute(sql.SQL(statement).format(sql.Identifier(schema)))
        except psycopg.Error as error:
            raise UnreachableError(f"PostgreSQL failed: {first_line(error)}.") from None
        line.db.autocommit = False
        return line.db

    def _take(self) -> bool:
        line = self._line = Line(self._url)
        try:
            line.check_server()
            line.ask(f"SET idle_session_timeout = '{SILENCE_SECONDS}s'")
            if not line.ask(f"SELECT pg_try_advisory_lock({ORCALINK}, {HOLDER})"):
                return False
            evict = f"SELECT count(pg_terminate_backend(pid)) {_HOLDING}"
            while line.ask(evict, WRITERS) and not self._over.wait(0.02):
                pass
            self._beat_once(line)
        except psycopg.Error as error:
            raise UnreachableError(f"PostgreSQL failed: {first_line(error)}.") from None
        return True

    def _beat(self) -> None:
        """In a thread, so that a busy event loop does not cost the lock."""
        with suppress(psycopg.Error):
            while self._line and not self._over.wait(BEAT_SECONDS) and not self.lost:
                self._beat_once(self._line)
        self._over.set()

    def _beat_once(self, line: Line) -> None:
        asked = _clocks()
        line.ask("SELECT 1")
        self._answered = asked

    def _sever(self) -> None:
        self._over.set()
        for line in filter(None, [*self._writers, self._line]):
            line.sever()

    def _close(self) -> None:
        if self._line:
            self._line.close()


def is_held(url: str) -> bool:
    """Also checks that the server will do. It disturbs nobody."""
    with closing(Line(url)) as line:
        line.check_server()
        return bool(line.ask(f"SELECT count(*) {_HOLDING}", HOLDER))


def _clocks() -> tuple[float, float]:
    """The first stands still while a machine is suspended, and the second can be set back."""
    return time.monotonic(), time.time()

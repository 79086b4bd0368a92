"""A real PostgreSQL on loopback, one for each test process, and a cable to it that can be cut."""

import asyncio
import atexit
import functools
import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import psycopg

from storage.postgres.leader_lock import LeaderLock
from tests.support.programs import program
from tests.support.waiting import free_port

PASSWORD = "invented-database-password"


def tool(name):
    """Debian keeps the server's programs off PATH."""
    found = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return str(found[-1]) if found else program(name, "postgresql")


class Cluster:
    def __init__(self):
        initdb = tool("initdb")
        self._numbers = itertools.count()
        self._folder = Path(tempfile.mkdtemp(prefix="orcalink-postgres-"))
        self._how = {"cwd": self._folder, "env": {}, "stdout": subprocess.DEVNULL}
        (self._folder / "password").write_text(PASSWORD)
        if os.getuid() == 0:  # whom it refuses to run as
            shutil.chown(self._folder, "nobody")
            self._how["user"] = "nobody"
        # A language's collation, as most real databases have.
        options = "-D data -U boss -A password --pwfile=password -E UTF8 --no-sync"
        locale = "--locale=C --locale-provider=icu --icu-locale=en"
        subprocess.run([initdb, *options.split(), *locale.split()], check=True, **self._how)
        self.port = free_port()
        self.start()
        self.ask(f"CREATE USER orcalink PASSWORD '{PASSWORD}'")

    def start(self):
        options = f"-D data -h 127.0.0.1 -p {self.port} -F --unix_socket_directories="
        self._server = subprocess.Popen(
            [tool("postgres"), *options.split()], stderr=subprocess.DEVNULL, **self._how
        )
        deadline = time.monotonic() + 60
        while not self._is_ready():
            assert time.monotonic() < deadline and self._server.poll() is None, "no PostgreSQL"
            time.sleep(0.05)

    def _is_ready(self):
        """By its own word, since whatever answers on the port might be another run's."""
        with suppress(FileNotFoundError):
            said = (self._folder / "data/postmaster.pid").read_text().split()
            return str(self._server.pid) in said and "ready" in said
        return False

    def crash(self):
        self._server.send_signal(signal.SIGQUIT)
        self._server.wait(60)

    def remove(self):
        self.crash()
        shutil.rmtree(self._folder)

    def ask(self, statement):
        return ask(self._url("boss", "postgres"), statement)

    def new_database(self, options=""):
        """Its address, for an owner who is no superuser."""
        name = f"test{next(self._numbers)}"
        self.ask(f"CREATE DATABASE {name} OWNER orcalink {options}")
        return self._url("orcalink", name)

    def _url(self, user, database):
        return f"postgresql://{user}:{PASSWORD}@127.0.0.1:{self.port}/{database}"


@functools.cache
def cluster():
    started = Cluster()
    atexit.register(started.remove)
    return started


def ask(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        cursor = connection.execute(statement)
        return cursor.fetchall() if cursor.description else None


@asynccontextmanager
async def holding(url, folder):
    """The tenure, as soon as whoever had it is gone."""
    deadline = time.monotonic() + 60
    while True:
        lock = LeaderLock(url, folder)
        async with lock.attempt() as taken:
            if taken:
                yield lock
                return
        assert time.monotonic() < deadline, "the database stays held"
        await asyncio.sleep(0.05)


class Cable:
    """While it is cut, nothing passes and neither end is told."""

    def __init__(self, url):
        self._port = free_port()
        self.url = url.replace(f":{cluster().port}/", f":{self._port}/")
        self._whole = asyncio.Event()
        self._tasks = set()
        self.cut, self.mend = self._whole.clear, self._whole.set

    async def __aenter__(self):
        self.mend()
        self._server = await asyncio.start_server(self._join, "127.0.0.1", self._port)
        return self

    async def __aexit__(self, *_):
        self._server.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _join(self, reader, writer):
        try:
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", cluster().port)
        except OSError:
            writer.close()
            return
        for ends in ((reader, far_writer), (far_reader, writer)):
            self._tasks.add(asyncio.create_task(self._carry(*ends)))

    async def _carry(self, reader, writer):
        try:
            with suppress(OSError):
                while data := await reader.read(65536):
                    await self._whole.wait()
                    writer.write(data)
            await self._whole.wait()
        finally:
            writer.close()

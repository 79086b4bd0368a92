"""Starts the programs that work for the host, so that none of them outlives it."""

import asyncio
import hashlib
import os
import shutil
import uuid
from asyncio.subprocess import DEVNULL, PIPE, STDOUT, SubprocessStreamProtocol
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from copy import copy
from functools import partial
from pathlib import Path

from host_agent.errors import ProblemError
from host_agent.system import reaper

LONGEST_LINE = 2**27  # a harness writes a whole image on one line
STDERR_KEPT = 4000
DRAIN_SECONDS = 0.3
MOST_SWEEPS = 3  # at once: each holds a thread, for seconds if a process ignores SIGTERM


class Child(SubprocessStreamProtocol):
    """A program and everything that it starts."""

    stdout: asyncio.StreamReader
    stdin: asyncio.StreamWriter

    def __init__(self, reap: Callable[[], Awaitable[None]]) -> None:
        super().__init__(LONGEST_LINE, asyncio.get_running_loop())
        self.exit_code: int | None = None
        self._reap = reap
        self._exited = asyncio.Event()
        self._stderr_closed = asyncio.Event()  # its error output has ended
        self._stderr = b""

    @property
    def last_words(self) -> str:
        return self._stderr.decode(errors="replace").strip()

    async def wait(self) -> int | None:
        """Until it has exited, and `last_words` is whole."""
        await self._exited.wait()
        await self._stderr_closed.wait()
        return self.exit_code

    async def end(self) -> None:
        await self._reap()
        with suppress(TimeoutError):
            await asyncio.wait_for(self.wait(), reaper.GRACE_SECONDS)
        self._pipes.close()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.SubprocessTransport)
        self._pipes = transport
        if transport.get_pipe_transport(2) is None:
            self._stderr_closed.set()
        super().connection_made(transport)

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        if fd == 2 and isinstance(data, bytes):
            self._stderr = (self._stderr + data)[-STDERR_KEPT:]
        else:
            super().pipe_data_received(fd, data)

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd == 2:
            self._stderr_closed.set()
        super().pipe_connection_lost(fd, exc)

    def process_exited(self) -> None:
        self.exit_code = self._pipes.get_returncode()
        self._exited.set()
        # What it left in the background holds the pipes open, so their end may never come.
        asyncio.get_running_loop().call_later(DRAIN_SECONDS, self._pipes.close)
        super().process_exited()


class Sweeps:
    """A sweep reads every process on the machine, so trees that end together share one."""

    def __init__(self, variable: str) -> None:
        self._variable = variable
        self._room = asyncio.Semaphore(MOST_SWEEPS)
        self._markers: list[str] = []  # of the sweep that has not begun
        self._next: asyncio.Task[None] | None = None

    async def reap(self, marker: str) -> None:
        self._markers.append(marker)
        self._next = self._next or asyncio.create_task(self._sweep())
        await asyncio.shield(self._next)

    async def _sweep(self) -> None:
        async with self._room:
            markers, self._markers, self._next = self._markers, [], None
            await asyncio.to_thread(reaper.reap, self._variable, *markers)


class Spawner:
    """Starts programs with exactly this environment, and a marker."""

    def __init__(self, variable: str, run: str, environment: Mapping[str, str]) -> None:
        self.environment = environment
        self._variable = variable
        self._run = run
        self._sweeps = Sweeps(variable)

    @property
    def home(self) -> Path:
        """As the programs see it."""
        return Path(self.environment.get("HOME") or Path.home())

    def adding(self, environment: Mapping[str, str]) -> "Spawner":
        other = copy(self)
        other.environment = {**self.environment, **environment}
        return other

    def find(self, command: str) -> str | None:
        path = self.environment.get("PATH", os.defpath)
        found = shutil.which(os.path.expanduser(command), path=path)  # noqa: PTH111
        return found and str(Path(found).absolute())

    async def spawn(
        self, command: Sequence[str], folder: Path, *, talks: bool, within: Sequence[str] = ()
    ) -> Child:
        """One that `talks` has a standard input. Any other has its errors in its output.

        `within` is the command line of a sandbox.
        """
        streams = (PIPE, PIPE, PIPE) if talks else (DEVNULL, PIPE, STDOUT)
        return await self._start(command, folder, within, streams)

    async def spawn_on(
        self, terminal: int, command: Sequence[str], folder: Path, *, within: Sequence[str] = ()
    ) -> Child:
        """On the program's end of a pseudo-terminal. The child has no pipes."""
        # Taken inside the sandbox, or Ctrl+C would end the sandbox itself.
        within = (*within, *reaper.terminal_taker())
        return await self._start(command, folder, within, (terminal, terminal, terminal))

    async def _start(
        self, command: Sequence[str], folder: Path, within: Sequence[str], streams: Sequence[int]
    ) -> Child:
        program = self.find(command[0])
        if program is None:
            raise ProblemError("missing_binary", command=command[0])
        stdin, stdout, stderr = streams
        marker = f"{self._run}.{uuid.uuid4().hex}"
        child = Child(partial(self._sweeps.reap, marker))
        starting = asyncio.create_task(
            asyncio.get_running_loop().subprocess_exec(
                lambda: child,
                *(*within, program, *command[1:]),
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                cwd=folder,
                env={**self.environment, "PWD": str(folder), self._variable: marker},
                **reaper.detached(),
            )
        )
        try:
            # Cancelled, asyncio would kill the program alone, and then wait for its children.
            await asyncio.shield(starting)
        except asyncio.CancelledError:
            with suppress(OSError, ValueError):
                await starting
                await child.end()
            raise
        except (OSError, ValueError) as error:
            raise ProblemError("cannot_start", str(error), command=command[0]) from error
        return child


@asynccontextmanager
async def open_spawner(folder: Path, environment: Mapping[str, str]) -> AsyncIterator[Spawner]:
    """First ends whatever an earlier host on this data folder left running."""
    # The name is the host's own, so that a host started by another's agent keeps both markers.
    variable = f"ORCALINK_{hashlib.sha256(bytes(folder.resolve())).hexdigest()[:16].upper()}"
    run = uuid.uuid4().hex
    await asyncio.to_thread(reaper.reap, variable, "")
    watchdog = await asyncio.create_subprocess_exec(
        *reaper.watchdog(variable, run),
        stdin=PIPE,
        stdout=DEVNULL,
        env=environment,
        **reaper.detached(),
    )
    try:
        # The policy judges `rg` by its arguments, to which that file could add `--hidden`.
        kept = {name: value for name, value in environment.items() if name != "RIPGREP_CONFIG_PATH"}
        yield Spawner(variable, run, kept)
    finally:
        await asyncio.to_thread(reaper.reap, variable, run)
        with suppress(ProcessLookupError):
            watchdog.kill()
        await watchdog.wait()

"""Starts the programs that work for the host. Only those that it keeps on purpose outlive it."""

import asyncio
import hashlib
import os
import shutil
import socket
import sys
import uuid
from asyncio.subprocess import DEVNULL, PIPE, STDOUT
from collections.abc import AsyncIterator, Collection, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from copy import copy
from functools import partial
from pathlib import Path

from host_agent.errors import ProblemError
from host_agent.system import reaper, runner, runners
from host_agent.system.child import LONGEST_LINE as LONGEST_LINE
from host_agent.system.child import Child as Child
from host_agent.system.child import Piped
from host_agent.system.runner import DRAIN_SECONDS as DRAIN_SECONDS
from host_agent.system.runners import Runner

MOST_SWEEPS = 3  # at once: each holds a thread, for seconds if a process ignores SIGTERM
# Read now, so that this host starts its own version of it after an upgrade too.
RUNNER_SOURCE = Path(runner.__file__).read_bytes()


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

    def __init__(
        self, variable: str, run: str, environment: Mapping[str, str], sockets: Path | None = None
    ) -> None:
        """Without a folder for their `sockets`, there are no runners."""
        self.environment = environment
        self.sockets = sockets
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

    def lasting(self, name: str) -> "Spawner":
        """Its programs go on if the host dies. The next host ends them, unless it needs them."""
        other = copy(self)
        other._run = _lasting(name)
        return other

    async def end_all(self) -> None:
        """Ends what it has started. For a `lasting` one, under earlier hosts too."""
        await self._sweeps.reap(self._run)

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

    async def spawn_in_runner(
        self,
        command: Sequence[str],
        folder: Path,
        *,
        talks: bool,
        within: Sequence[str] = (),
        waiting: Runner | None = None,
    ) -> Child:
        """As `spawn`, but under a runner where the system has them: the `waiting` one, if given."""
        if self.sockets is None:
            return await self.spawn(command, folder, talks=talks, within=within)
        return await self._run_in(waiting, command, folder, within, "pipes" if talks else "output")

    async def spawn_on_terminal(
        self, command: Sequence[str], folder: Path, *, within: Sequence[str] = ()
    ) -> Runner:
        """On a pseudo-terminal that a runner holds. Closing its input hangs that up."""
        # Taken inside the sandbox, or Ctrl+C would end the sandbox itself.
        within = (*within, *reaper.terminal_taker())
        return await self._run_in(None, command, folder, within, "terminal")

    async def start_runner(self) -> Runner | None:
        """One that waits for its program. None on a system that has no runners."""
        if self.sockets is None:
            return None
        child, (ours, theirs) = self._runner(self._new_marker()), socket.socketpair()
        reaping = reaper.command(self._variable, child.marker)
        arguments = "orcalink-runner", child.marker, str(theirs.fileno()), *reaping
        with theirs:
            try:
                await self.spawn_python(
                    RUNNER_SOURCE, arguments, self.sockets, [theirs.fileno()], child.marker
                )
                await child.connect(ours)
            except BaseException:
                ours.close()  # at which it ends
                raise
        return child

    async def spawn_python(
        self,
        source: bytes,
        arguments: Sequence[str],
        folder: Path,
        files: Sequence[int],
        marker: str = "",
    ) -> Child:
        """A program that has only the standard library, and inherits these open files."""
        command = sys.executable, "-I", "-S", "-", *arguments
        child = await self._start(command, folder, (), (PIPE, DEVNULL, DEVNULL), files, marker)
        child.stdin.write(source)
        child.stdin.close()
        return child

    async def reattach(self) -> list[Runner]:
        """The runners that earlier hosts have left."""
        paths = list(self.sockets.glob("*.*")) if self.sockets else []
        found = [self._runner(path.name) for path in paths]
        answered = await asyncio.gather(*map(Runner.attach, found, paths))
        return [each for each, answers in zip(found, answered, strict=True) if answers]

    async def sweep(self, runners: Collection[Runner], lasting: Collection[str]) -> None:
        """Ends all that earlier hosts have left, but these runners and `lasting` names."""
        kept = {each.marker for each in runners}
        spared = self._run, *kept, *map(_lasting, lasting)
        await asyncio.to_thread(partial(reaper.reap, self._variable, "", spare=spared))
        for path in self.sockets.glob("*.*") if self.sockets else ():
            if not path.name.startswith(spared):
                path.unlink(missing_ok=True)

    async def _run_in(
        self,
        waiting: Runner | None,
        command: Sequence[str],
        folder: Path,
        within: Sequence[str],
        streams: runners.Streams,
    ) -> Runner:
        line = self._command_line(command, within)
        child = waiting or await self.start_runner()
        assert child, "this system has runners"
        try:
            await child.start(line, folder, self._environment(folder, child.marker), streams)
        except BaseException as error:
            await asyncio.shield(child.end())
            if isinstance(error, OSError):
                raise ProblemError("cannot_start", str(error), command=command[0]) from error
            raise
        return child

    def _new_marker(self) -> str:
        return f"{self._run}.{uuid.uuid4().hex}"

    def _runner(self, marker: str) -> Runner:
        return Runner(marker, partial(self._sweeps.reap, marker))

    def _command_line(self, command: Sequence[str], within: Sequence[str]) -> Sequence[str]:
        if (program := self.find(command[0])) is None:
            raise ProblemError("missing_binary", command=command[0])
        return *within, program, *command[1:]

    def _environment(self, folder: Path, marker: str) -> dict[str, str]:
        return {**self.environment, "PWD": str(folder), self._variable: marker}

    async def _start(
        self,
        command: Sequence[str],
        folder: Path,
        within: Sequence[str],
        streams: Sequence[int],
        files: Sequence[int] = (),
        marker: str = "",
    ) -> Child:
        stdin, stdout, stderr = streams
        line, marker = self._command_line(command, within), marker or self._new_marker()
        child = Piped(partial(self._sweeps.reap, marker))
        starting = asyncio.create_task(
            asyncio.get_running_loop().subprocess_exec(
                lambda: child,
                *line,
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                cwd=folder,
                env=self._environment(folder, marker),
                pass_fds=files,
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


def _lasting(name: str) -> str:
    return f"lasting-{hashlib.sha256(name.encode()).hexdigest()[:32]}"


def _variable_of(folder: Path) -> str:
    """The name is the host's own, so that a host started by another's agent keeps both markers."""
    return f"ORCALINK_{hashlib.sha256(bytes(folder.resolve())).hexdigest()[:16].upper()}"


def end_leftovers(folder: Path) -> None:
    """Ends the programs that wait for the next host of this folder, which has none now. Blocks."""
    reaper.reap(_variable_of(folder), "")


@asynccontextmanager
async def open_spawner(folder: Path, environment: Mapping[str, str]) -> AsyncIterator[Spawner]:
    """Leaving ends every program of this data folder, also those of earlier hosts."""
    variable = _variable_of(folder)
    run, sockets = uuid.uuid4().hex[:16], folder.resolve() / runners.FOLDER
    sockets.mkdir(mode=0o700, exist_ok=True)
    watchdog = await asyncio.create_subprocess_exec(
        *reaper.watchdog(variable, run, sockets),
        stdin=PIPE,
        stdout=DEVNULL,
        env=environment,
        **reaper.detached(),
    )
    ending = ""
    try:
        # The policy judges `rg` by its arguments, to which that file could add `--hidden`.
        kept = {name: value for name, value in environment.items() if name != "RIPGREP_CONFIG_PATH"}
        yield Spawner(variable, run, kept, sockets if runners.AVAILABLE else None)
    except Exception:  # such as a start that fails: what the last host left waits for a better one
        ending = run
        raise
    finally:
        await asyncio.to_thread(reaper.reap, variable, ending)
        with suppress(ProcessLookupError):
            watchdog.kill()
        await watchdog.wait()

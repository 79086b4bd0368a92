"""One program on a pseudo-terminal."""

import asyncio
import os
from contextlib import suppress

from host_agent.features.terminals.unread import Unread
from host_agent.harnesses.protocol import Launch
from host_agent.sessions.scripts import bash
from host_agent.system import reaper
from host_agent.system.processes import DRAIN_SECONDS, Child, Spawner

QUIET_SECONDS = 0.5
READ_PAUSE_SECONDS = 0.02  # so that a flood of output slows its program and not the host
HANG_UP_SECONDS = 1
READ_BYTES = 64_000  # bytes; a terminal hands over only a few thousand at a time
# There is no screen to draw on, and nobody to turn a page.
PLAIN = {"TERM": "dumb", "NO_COLOR": "1", "PAGER": "cat", "GIT_PAGER": "cat"}


class Terminal:
    def __init__(self, command: str, child: Child, master: int, outside: bool) -> None:
        self.command = command
        self.outside = outside  # of its session's sandbox
        self.unread = Unread()
        self._child = child
        self._master = master
        self._untyped = b""
        self._activity = asyncio.Event()
        self._pumping = asyncio.create_task(self._pump())
        self._watching = asyncio.create_task(self._watch())

    @classmethod
    async def start(cls, spawner: Spawner, command: str, launch: Launch) -> "Terminal":
        outside = bool(launch.sandbox and launch.sandbox.runs_outside(command))
        master, slave = reaper.open_terminal()
        try:
            child = await spawner.adding(PLAIN).spawn_on(
                slave, [bash(spawner), "-c", command], launch.folder, within=launch.confinement
            )
        except BaseException:
            os.close(master)
            raise
        finally:
            os.close(slave)
        return cls(command, child, master, outside)

    @property
    def running(self) -> bool:
        """Whether the program runs, or its last output has yet to come in."""
        return not self._watching.done()

    @property
    def exit_code(self) -> int | None:
        return self._child.exit_code

    @property
    def backed_up(self) -> bool:
        """The program has not yet made room for what was typed last."""
        return bool(self._untyped)

    def type(self, keys: bytes) -> None:
        self._untyped += keys
        self._flush()

    async def settle(self, seconds: float, until: str = "") -> None:
        """Wait for `until`, or else for output and then a pause. An exit ends either wait."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while self.running and not (until and until in self.unread.text):
                    self._activity.clear()
                    quiet = None if until or not self.unread.text.strip() else QUIET_SECONDS
                    async with asyncio.timeout(quiet):
                        await self._activity.wait()

    async def end(self) -> None:
        # A server tidies up when it is told to end, but a shell heeds only a hang-up.
        ending = asyncio.create_task(self._child.end())
        await asyncio.wait([ending], timeout=HANG_UP_SECONDS)
        if ending.done():
            await asyncio.wait([self._pumping], timeout=DRAIN_SECONDS)
        for task in (self._pumping, self._watching):
            task.cancel()
        await asyncio.wait([self._pumping, self._watching])
        asyncio.get_running_loop().remove_writer(self._master)
        os.close(self._master)
        self._activity.set()
        await ending

    def _flush(self) -> None:
        loop = asyncio.get_running_loop()
        try:
            self._untyped = self._untyped[os.write(self._master, self._untyped) :]
        except BlockingIOError:
            pass
        except OSError:  # nothing is left to read it
            self._untyped = b""
        if self._untyped:
            loop.add_writer(self._master, self._flush)
        else:
            loop.remove_writer(self._master)

    async def _pump(self) -> None:
        while data := await _read(self._master):
            self.unread.add(data)
            self._activity.set()
            await asyncio.sleep(READ_PAUSE_SECONDS)

    async def _watch(self) -> None:
        await self._child.wait()
        # What it left in the background holds the terminal open, so the end may never come.
        await asyncio.wait([self._pumping], timeout=DRAIN_SECONDS)
        self._activity.set()


async def _read(master: int) -> bytes:
    """Empty once no program has the terminal open."""
    loop, readable, data = asyncio.get_running_loop(), asyncio.Event(), b""
    while not data:
        readable.clear()
        loop.add_reader(master, readable.set)
        try:
            await readable.wait()
        finally:
            loop.remove_reader(master)
        try:
            while len(data) < READ_BYTES and (more := os.read(master, READ_BYTES)):
                data += more
        except BlockingIOError:
            continue
        except OSError:  # which is how Linux reports the end
            pass
        break
    return data

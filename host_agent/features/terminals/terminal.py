"""One program on a pseudo-terminal, which a runner holds so that it outlasts the host."""

import asyncio
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel

from host_agent.api.values import Actor
from host_agent.features.terminals.unread import Unread
from host_agent.sessions.recovery import Background
from host_agent.sessions.scripts import bash
from host_agent.system.processes import DRAIN_SECONDS, Spawner
from host_agent.system.runners import Runner

QUIET_SECONDS = 0.5
READ_PAUSE_SECONDS = 0.02  # so that a flood of output slows its program and not the host
HANG_UP_SECONDS = 1
READ_BYTES = 64_000
MOST_REPLAYED = 1_000_000  # bytes of unread output, for the next host
# There is no screen to draw on, and nobody to turn a page.
PLAIN = {"TERM": "dumb", "NO_COLOR": "1", "PAGER": "cat", "GIT_PAGER": "cat"}

Users = frozenset[tuple[Actor, str]]  # each with the project that they worked in


class Facts(BaseModel):
    """All that the next host needs to know of a terminal."""

    session: str
    name: str
    command: str
    folder: Path
    confinement: tuple[str, ...]
    outside: bool  # of its session's sandbox
    typists: Users  # who opened it, or typed into it


class Terminal:
    def __init__(self, facts: Facts, child: Runner) -> None:
        self.facts = facts
        self.unread = Unread()
        self._child = child
        self._unread_from = child.stdout.position
        self._activity = asyncio.Event()
        child.stdout.hold_at_most(READ_BYTES)
        self._mark()
        self._pumping = asyncio.create_task(self._pump())

    @classmethod
    async def start(cls, spawner: Spawner, facts: Facts) -> "Terminal":
        child = await spawner.adding(PLAIN).spawn_on_terminal(
            [bash(spawner), "-c", facts.command], facts.folder, within=facts.confinement
        )
        return cls(facts, child)

    @property
    def running(self) -> bool:
        """Whether the program runs, or its last output has yet to come in."""
        return not self._pumping.done()

    @property
    def exit_code(self) -> int | None:
        return self._child.exit_code

    @property
    def backed_up(self) -> bool:
        """The program has not yet made room for what was typed last."""
        return self._child.backed_up

    def type(self, keys: bytes, by: Users) -> None:
        self.facts.typists |= by
        self._mark()
        self._child.stdin.write(keys)

    def clear_unread(self) -> None:
        self.unread.clear()
        self._unread_from = self._child.stdout.position
        self._mark()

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
        self._child.stdin.close()
        await ending
        await asyncio.wait([self._pumping], timeout=DRAIN_SECONDS)
        self._pumping.cancel()
        await asyncio.wait([self._pumping])

    def _mark(self) -> None:
        note = Background(session=self.facts.session, kept=self.facts.model_dump(mode="json"))
        self._child.mark(note.model_dump(), self._unread_from)

    async def _pump(self) -> None:
        output = self._child.stdout
        try:
            while data := await output.read(READ_BYTES):
                self.unread.add(data)
                self._activity.set()
                if output.position - self._unread_from > MOST_REPLAYED:
                    self._unread_from = output.position - len(data)
                    self._mark()
                await asyncio.sleep(READ_PAUSE_SECONDS)
        finally:
            self._activity.set()

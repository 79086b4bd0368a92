"""One person watching: by WebRTC or by stills, until something ends it."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING

from host_agent.api import desktop as api
from host_agent.errors import ProblemError
from host_agent.features.desktop.input_queue import Input, InputQueue, open_input_queue
from host_agent.features.desktop.limits import Limits
from host_agent.features.desktop.screen import Screen, open_screen
from host_agent.features.desktop.settings import WithDesktop
from host_agent.features.desktop.stills import Stills
from host_agent.system.tasks import until_set

if TYPE_CHECKING:
    from host_agent.features.desktop.peer import Peer

TICK_SECONDS = 0.25


class Viewing:
    def __init__(
        self, screen: Screen, input_queue: InputQueue | None, peer: type["Peer"], limits: Limits
    ) -> None:
        self.ending: api.Ending | None = None
        self.ended_by = ""
        self._screen = screen
        self._input_queue = input_queue  # a view-only viewing has no way to the keyboard at all
        self._new_peer = peer
        self._limits = limits
        self._stills = Stills(screen)
        self._peer: tuple[Peer, asyncio.Task[None]] | None = None
        self._switching = asyncio.Lock()
        self._over = asyncio.Event()
        self._last_input = 0  # its number
        self._leaving = False

    async def run(self) -> api.Ending:
        typing = asyncio.create_task(self._run_input())
        try:
            while not self.ending:
                self._keep_limits(time.monotonic())
                await self._keep_lease()
                if self._peer:
                    self._peer[0].send_status()
                await until_set(self._over, TICK_SECONDS)
            return self.ending
        finally:
            typing.cancel()  # first, since closing the peer can take seconds
            try:
                async with self._switching:
                    await self._close_peer(api.Ended(why=self.ending or "host_stopped"))
            finally:
                await asyncio.wait([typing])

    def end(self, why: api.Ending, by: str = "") -> None:
        if not self.ending:
            self.ending, self.ended_by = why, by
            self._over.set()

    def fail(self) -> None:
        self.end("failed")

    def renew(self, lease_seconds: float) -> None:
        self._limits.lease_seconds, self._limits.renewed = lease_seconds, time.monotonic()

    def release(self) -> None:
        if self._input_queue:
            self._input_queue.release()

    def status(self) -> api.Status:
        monitors = [api.Monitor(width=m.width, height=m.height) for m in self._screen.monitors]
        chosen = min(self._screen.monitor or 0, len(monitors) - 1)
        return api.Status(monitors=tuple(monitors), monitor=chosen, control=bool(self._input_queue))

    def receive(self, message: api.FromViewer) -> api.ToViewer | None:
        if self.ending or self._leaving:
            return None
        self._limits.heard = time.monotonic()
        if message.type == "ping":
            return api.Pong()
        if message.type == "release":  # no sign of a person: every reconnection sends it
            self.release()
            return None
        self._limits.used = self._limits.heard
        match message:
            case api.Signal(type="leave"):
                self._leaving = True
                self._keep_limits(self._limits.heard)
            case api.ChooseMonitor():
                if message.monitor < len(self._screen.monitors):
                    self._screen.monitor = message.monitor
                return self.status()
            case api.Move() | api.Button() | api.Wheel() | api.Key() | api.Type():
                return self._carry_out(message)
        return None

    async def connect(self, asked: api.Connect) -> api.Answer:
        self._limits.heard = time.monotonic()
        async with self._switching:
            await self._close_peer()
            if self.ending:
                return api.Answer(ended=self.ending)
            peer = self._new_peer(self._screen, self, asked.ice_servers)
            self._peer = peer, asyncio.create_task(peer.adapt())
            sdp = await peer.answer(asked.sdp)
        return api.Answer(ended=self.ending) if self.ending else api.Answer(sdp=sdp)

    async def frame(self, asked: api.NextFrame) -> api.Frame:
        self._limits.heard = time.monotonic()
        async with self._switching:
            await self._close_peer()
        try:
            number, jpeg = await self._stills.next(asked.after, asked.width)
        except ProblemError:
            self.fail()
        if self.ending:
            return api.Frame(ended=self.ending)
        return api.Frame(status=self.status(), number=number, jpeg=jpeg)

    def input(self, asked: api.SendInput) -> api.Replies:
        replies = tuple(filter(None, map(self.receive, asked.messages)))
        return api.Replies(ended=self.ending, messages=replies)

    def _carry_out(self, message: Input) -> api.Refused | None:
        if 0 < message.number <= self._last_input:
            return None
        self._last_input = max(self._last_input, message.number)
        if not self._input_queue:
            return api.Refused(why="view_only", number=message.number)
        if not self._input_queue.accept(message):
            return api.Refused(why="busy", number=message.number)
        return None

    def _keep_limits(self, now: float) -> None:
        if self._leaving and not (self._input_queue and self._input_queue.busy):
            self.end("left")
        elif ending := self._limits.reached(now):
            self.end(ending)
        elif self._limits.silent(now):
            self.release()

    async def _keep_lease(self) -> None:
        """Stops video and input once the lease is over. The viewer can return by the gateway."""
        over = self._limits.lease_over(time.monotonic())
        if self._input_queue:
            self._input_queue.pause(over)
        if over and not self._switching.locked():
            async with self._switching:
                await self._close_peer()

    async def _run_input(self) -> None:
        try:
            if self._input_queue:
                await self._input_queue.run()
        except ProblemError:
            self.fail()

    async def _close_peer(self, last_message: api.Ended | None = None) -> None:
        if self._peer:
            (peer, adapting), self._peer = self._peer, None
            adapting.cancel()
            self.release()
            await peer.close(last_message)


@asynccontextmanager
async def open_viewing(
    settings: WithDesktop, environment: Mapping[str, str]
) -> AsyncIterator[Viewing]:
    async with AsyncExitStack() as stack:
        screen = await stack.enter_async_context(open_screen(environment))
        peer = await screen.thread.run(_import_peer)
        input_queue = None
        if settings.desktop == "control":
            input_queue = await stack.enter_async_context(open_input_queue(screen))
        idle, total = settings.desktop_idle_minutes * 60, settings.desktop_total_minutes * 60
        now = time.monotonic()
        limits = Limits(idle, total, began=now, heard=now, used=now)
        yield Viewing(screen, input_queue, peer, limits)


def _import_peer() -> type["Peer"]:
    from host_agent.features.desktop.peer import Peer

    return Peer

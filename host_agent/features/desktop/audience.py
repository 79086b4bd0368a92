"""Every viewing, from invited to watching to ended."""

import asyncio
import secrets
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass

from host_agent.api.desktop import UNUSED_SECONDS, Ending
from host_agent.errors import ProblemError
from host_agent.features.desktop import records
from host_agent.features.desktop.records import Leave
from host_agent.features.desktop.viewing import Viewing
from host_agent.store.transaction import Store

MOST_VIEWINGS = 8  # begun or not; each has an encoder of its own
REMEMBERED_ENDINGS = 100


@dataclass(frozen=True)
class Invited:
    leave: Leave
    lapses: float


@dataclass(frozen=True)
class Watching:
    leave: Leave
    viewing: Viewing
    task: asyncio.Task[None]


class Audience:
    def __init__(
        self, store: Store, open_viewing: Callable[[], AbstractAsyncContextManager[Viewing]]
    ) -> None:
        self._store = store
        self._open_viewing = open_viewing
        self._invited: dict[str, Invited] = {}
        self._watching: dict[str, Watching] = {}
        self._ended: dict[str, Ending] = {}
        self._door = asyncio.Lock()  # so that a stop cannot miss a viewing that is beginning

    async def try_screen(self) -> None:
        """Raises what would keep a viewing from beginning."""
        async with self._open_viewing():
            pass

    async def invite(self, person: str, session: str, lease_seconds: float) -> str:
        await self.try_screen()  # so that what is wrong is said in the chat
        if len(self._watching) >= MOST_VIEWINGS:
            raise ProblemError("desktop_crowded", count=str(MOST_VIEWINGS))
        if len(self._watching) + len(self._invited) >= MOST_VIEWINGS:
            self._forget(next(iter(self._invited)), "unused")
        name = secrets.token_urlsafe(16)
        leave = Leave(viewing=name, person=person, session=session, lease_seconds=lease_seconds)
        self._invited[leave.viewing] = Invited(leave, time.monotonic() + UNUSED_SECONDS)
        return leave.viewing

    async def admit(self, name: str) -> Viewing | Ending:
        """The viewing, begun if need be, or else why it is over. Asking renews its lease."""
        if name in self._invited:
            async with self._door:
                if invited := self._invited.get(name):
                    await self._begin(invited)
        if watching := self._watching.get(name):
            watching.viewing.renew(watching.leave.lease_seconds)
            return watching.viewing.ending or watching.viewing
        return self._ended.get(name, "host_stopped")

    async def end(self, chosen: Callable[[Leave], bool], why: Ending, by: str = "") -> int:
        """Returns how many, once their keys are released and their endings journalled."""
        async with self._door:
            unused = [name for name, each in self._invited.items() if chosen(each.leave)]
            for name in unused:
                self._forget(name, why)
            watching = [each for each in self._watching.values() if chosen(each.leave)]
            for each in watching:
                each.viewing.end(why, by)
        await asyncio.shield(asyncio.gather(*(each.task for each in watching)))
        return len(unused) + len(watching)

    async def _begin(self, invited: Invited) -> None:
        leave, resources = invited.leave, AsyncExitStack()
        if time.monotonic() > invited.lapses:
            self._forget(leave.viewing, "unused")
            return
        try:
            viewing = await resources.enter_async_context(self._open_viewing())
        except ProblemError:
            self._forget(leave.viewing, "failed")
            return
        self._invited.pop(leave.viewing, None)
        task = asyncio.create_task(self._attend(leave, viewing, resources))
        self._watching[leave.viewing] = Watching(leave, viewing, task)
        try:
            await self._store.run(records.began, leave, viewing.status().control)
        except Exception:
            viewing.fail()  # nobody watches off the record
            raise

    async def _attend(self, leave: Leave, viewing: Viewing, resources: AsyncExitStack) -> None:
        began = time.monotonic()
        try:
            async with resources:
                await viewing.run()
        finally:
            why, seconds = viewing.ending or "host_stopped", time.monotonic() - began
            self._forget(leave.viewing, why)
            await self._store.run(records.ended, leave, why, viewing.ended_by, seconds)

    def _forget(self, name: str, why: Ending) -> None:
        self._invited.pop(name, None)
        self._watching.pop(name, None)
        self._ended[name] = why
        if len(self._ended) > REMEMBERED_ENDINGS:
            del self._ended[next(iter(self._ended))]

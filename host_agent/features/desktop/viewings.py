"""The workstation's viewings, each of which is granted, then watched, then ended."""

import asyncio
import secrets
import time
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from dataclasses import dataclass, field

from host_agent.api.desktop import UNUSED_SECONDS, Ending
from host_agent.errors import ProblemError
from host_agent.features.desktop import journal
from host_agent.features.desktop.journal import Grant
from host_agent.features.desktop.viewing import Viewing
from host_agent.store.transaction import Store

MOST_VIEWINGS = 8  # begun or not; each has an encoder of its own
REMEMBERED_ENDINGS = 100


@dataclass(frozen=True)
class Granted:
    grant: Grant
    expires_at: float


@dataclass(frozen=True)
class Watching:
    grant: Grant
    viewing: Viewing
    task: asyncio.Task[None]


@dataclass(frozen=True)
class Viewings:
    store: Store
    open_viewing: Callable[[], AbstractAsyncContextManager[Viewing]]
    _granted: dict[str, Granted] = field(default_factory=dict)
    _watching: dict[str, Watching] = field(default_factory=dict)
    _ended: dict[str, Ending] = field(default_factory=dict)
    # Held while one begins, so that a stop cannot miss it.
    _lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    async def try_screen(self) -> None:
        """Raises what would keep a viewing from beginning."""
        async with self.open_viewing():
            pass

    async def grant(self, person: str, session: str, lease_seconds: float) -> str:
        await self.try_screen()  # so that what is wrong is said in the chat
        if len(self._watching) >= MOST_VIEWINGS:
            raise ProblemError("desktop_crowded", count=str(MOST_VIEWINGS))
        if len(self._watching) + len(self._granted) >= MOST_VIEWINGS:
            self._forget(next(iter(self._granted)), "unused")
        name = secrets.token_urlsafe(16)
        grant = Grant(viewing=name, person=person, session=session, lease_seconds=lease_seconds)
        self._granted[grant.viewing] = Granted(grant, time.monotonic() + UNUSED_SECONDS)
        return grant.viewing

    async def admit(self, name: str) -> Viewing | Ending:
        """The viewing, begun if need be, or else why it is over. Asking renews its lease."""
        if name in self._granted:
            async with self._lock:
                if granted := self._granted.get(name):
                    await self._begin(granted)
        if watching := self._watching.get(name):
            watching.viewing.renew(watching.grant.lease_seconds)
            return watching.viewing.ending or watching.viewing
        return self._ended.get(name, "host_stopped")

    async def end(self, chosen: Callable[[Grant], bool], why: Ending, by: str = "") -> int:
        """Returns how many, once their keys are released and their endings journalled."""
        async with self._lock:
            unused = [name for name, each in self._granted.items() if chosen(each.grant)]
            for name in unused:
                self._forget(name, why)
            watching = [each for each in self._watching.values() if chosen(each.grant)]
            for each in watching:
                each.viewing.end(why, by)
        await asyncio.shield(asyncio.gather(*(each.task for each in watching)))
        return len(unused) + len(watching)

    async def _begin(self, granted: Granted) -> None:
        grant, resources = granted.grant, AsyncExitStack()
        if time.monotonic() > granted.expires_at:
            self._forget(grant.viewing, "unused")
            return
        try:
            viewing = await resources.enter_async_context(self.open_viewing())
        except ProblemError:
            self._forget(grant.viewing, "failed")
            return
        self._granted.pop(grant.viewing, None)
        task = asyncio.create_task(self._run(grant, viewing, resources))
        self._watching[grant.viewing] = Watching(grant, viewing, task)
        try:
            await self.store.run(journal.began, grant, viewing.status().control)
        except Exception:
            viewing.fail()  # nobody watches off the record
            raise

    async def _run(self, grant: Grant, viewing: Viewing, resources: AsyncExitStack) -> None:
        began = time.monotonic()
        try:
            async with resources:
                await viewing.run()
        finally:
            why, seconds = viewing.ending or "host_stopped", time.monotonic() - began
            self._forget(grant.viewing, why)
            await self.store.run(journal.ended, grant, why, viewing.ended_by, seconds)

    def _forget(self, name: str, why: Ending) -> None:
        self._granted.pop(name, None)
        self._watching.pop(name, None)
        self._ended[name] = why
        if len(self._ended) > REMEMBERED_ENDINGS:
            del self._ended[next(iter(self._ended))]

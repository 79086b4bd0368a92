"""The sandboxes that a host keeps: one for each session and folder, from first use to release."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path

from host_agent.api.values import Problem
from host_agent.errors import ProblemError
from host_agent.features.sandbox.session_sandbox import SessionSandbox
from host_agent.system.processes import Spawner
from host_agent.system.sandbox.handle import SandboxHandle
from host_agent.system.sandbox.probe import prove
from host_agent.system.sandbox.records import short_name
from host_agent.system.sandbox.views import Views
from host_agent.system.tasks import until_set

log = logging.getLogger(__name__)

LINGER_SECONDS = 300  # for which an empty one is kept, so that the next `/sh` need not start it


@dataclass
class _Kept:
    sandbox: SessionSandbox
    seconds_left: float | None = None  # None while its session uses it
    handed_on: bool = False  # to the next host, with a turn that is still running
    changed: asyncio.Event = field(default_factory=asyncio.Event)
    ended: asyncio.Event = field(default_factory=asyncio.Event)

    def keep_for(self, seconds: float | None) -> None:
        self.seconds_left = seconds
        self.changed.set()


class Sandboxes:
    def __init__(self, data: Path, spawner: Spawner) -> None:
        self._data = data.resolve()
        self._spawner = spawner
        self._kept: dict[tuple[str, Path], _Kept] = {}
        self._proof: asyncio.Task[Problem | None] | None = None

    @asynccontextmanager
    async def running(self, *, prove_now: bool) -> AsyncIterator[None]:
        leaving: BaseException | None = None
        async with asyncio.TaskGroup() as self._tasks:
            if prove_now:
                self._proof = self._tasks.create_task(self._prove())
            try:
                yield
            except BaseException as error:  # held back, or the group would wrap it
                leaving = error
            for kept in self._kept.values():
                kept.handed_on = kept.seconds_left is None
                kept.keep_for(0)
        if leaving:
            raise leaving

    async def obstacle(self) -> Problem | None:
        """Why there can be no sandbox. A failed probe is tried again, in case it was mended."""
        if not self._proof or (self._proof.done() and self._proof.result()):
            self._proof = self._tasks.create_task(self._prove())
        return await asyncio.shield(self._proof)

    async def of(self, session: str, folder: Path) -> SessionSandbox:
        key = session, folder
        while (kept := self._kept.get(key)) and kept.seconds_left == 0:
            await kept.ended.wait()
        if kept:
            kept.keep_for(None)
            return kept.sandbox
        name = short_name(repr(key))
        lasting = self._spawner.lasting(session)
        handle = SandboxHandle(self._data / "sandbox" / "supervisors" / name, lasting)
        sandbox = SessionSandbox(handle, Views(self._data, session), self._spawner)
        handle.prepare()
        self._kept[key] = _Kept(sandbox)
        self._tasks.create_task(self._keep(key))
        return sandbox

    async def release(self, session: str, busy_seconds: float) -> None:
        """Ends what is left in its sandboxes, such as a process that Stop could not recognise."""
        for kept in [kept for key, kept in self._kept.items() if key[0] == session]:
            if kept.seconds_left is None:
                busy = await kept.sandbox.handle.is_busy()
                kept.keep_for(busy_seconds if busy else LINGER_SECONDS)
                if kept.seconds_left == 0:
                    await kept.ended.wait()

    async def _keep(self, key: tuple[str, Path]) -> None:
        kept = self._kept[key]
        try:
            async with kept.sandbox.handle.answering(kept.sandbox.answer):
                while kept.seconds_left != 0:
                    kept.changed.clear()
                    await until_set(kept.changed, kept.seconds_left)
                    if not kept.changed.is_set():
                        kept.seconds_left = 0
            if not kept.handed_on:
                await kept.sandbox.handle.remove()
        except OSError:
            log.exception("The sandbox of session %s failed", key[0])
        finally:
            del self._kept[key]
            kept.ended.set()

    async def _prove(self) -> Problem | None:
        try:
            await prove(self._spawner)
        except ProblemError as error:
            problem = error.problem
            log.warning("There is no sandbox, so sessions ask: %s %s", problem.code, problem.detail)
            return problem
        return None

"""Keeps the machine from falling asleep during a turn, since its owner has walked away."""

import asyncio
import logging
from pathlib import Path

from host_agent.api.events import TurnEnded
from host_agent.errors import ProblemError
from host_agent.harnesses.protocol import Input
from host_agent.sessions.observers import Observed, Observer
from host_agent.system import reaper
from host_agent.system.processes import Spawner

log = logging.getLogger(__name__)

AFTER_SECONDS = 5.0  # a shorter turn starts no process


class KeepAwake(Observer):
    """The system stays up while an inhibitor runs, and that cannot outlive the host."""

    def __init__(self, spawner: Spawner, observed: Observed) -> None:
        super().__init__(observed)
        self._spawner = spawner
        self._inhibitor = reaper.sleep_inhibitor()
        self._holding: asyncio.Task[None] | None = None

    async def before(self, prompt: Input) -> Input:
        await self.rejoined()
        return prompt

    async def rejoined(self) -> None:
        if self._inhibitor and not self._holding:
            self._holding = asyncio.create_task(self._hold())

    async def after(self, ended: TurnEnded) -> TurnEnded:
        if self._holding:
            self._holding.cancel()
            await asyncio.wait([self._holding])
        return ended

    async def _hold(self) -> None:
        await asyncio.sleep(AFTER_SECONDS)
        try:
            child = await self._spawner.spawn(self._inhibitor, Path("/"), talks=True)
        except ProblemError as error:
            why = error.problem.detail or f"{self._inhibitor[0]} is not on the PATH"
        else:
            try:
                await child.wait()
            finally:
                await child.end()
            why = child.last_words
        log.warning("The machine may sleep during this turn: %s", why)

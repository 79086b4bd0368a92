"""Moves a gateway's clock, and plays the runs that follow."""

import time
from datetime import datetime
from types import SimpleNamespace

from gateway.features.schedules import runs
from gateway.store import tables
from host_agent.api.invokes import Prompt

HOUR, DAY = 3600, 86400
ABOUT = SimpleNamespace(channels=("chat",))


class Clock:
    def __init__(self, office):
        self.office = office

    async def passes(self, seconds):
        """Returns how many runs there have ever been, once the gateway has looked."""
        self.office.ahead += seconds
        store = self.office.store
        await store.run(runs.run_due, ABOUT)
        return await store.run(tables.turns.count, tables.turns.c.job != "")

    async def reads(self, written):
        then = datetime.fromisoformat(written).timestamp()
        return await self.passes(then - time.time() - self.office.ahead)


async def finish(office, answer="Fine.", **more):
    prompt = await office.host.gets(Prompt)
    await office.host.answer(prompt, answer, **more)
    c = tables.turns.c
    await office.stored(tables.turns, 1, c.id == prompt.key, c.phase == "ended")
    return prompt

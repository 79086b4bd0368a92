"""The gateway's side of a channel, for tests of channels alone."""

import asyncio
import time
from contextlib import asynccontextmanager

from cards.card import Card
from channels.protocol import MenuEntry
from tests.support.waiting import until


class RecordingInlet:
    """Keeps everything, repeats included."""

    menu = (MenuEntry("stop", {"en": "Stop the turn", "zh": "停止本轮"}),)

    def __init__(self):
        self.events, self.notes, self.reports = [], {}, []
        self.before_commit = lambda events: None  # may look around, or raise
        self._taken = 0

    async def accept(self, *events, notes=None):
        self.before_commit(events)
        self.events += events
        self.notes |= notes or {}

    async def note(self, key):
        return self.notes.get(key)

    async def overview(self, user):
        return Card(f"Overview for {user}")

    def report(self, trouble):
        self.reports.append(trouble)

    async def next(self):
        """The first event that has not been returned yet."""
        await until("an event", lambda: len(self.events) > self._taken)
        self._taken += 1
        return self.events[self._taken - 1]

    async def healthy(self):
        await until("a healthy channel", lambda: self.reports[-1:] == [None])

    async def troubled(self, about=""):
        await until(f"trouble {about}", lambda: any(r and about in r for r in self.reports))


@asynccontextmanager
async def running(channel, inlet):
    task = asyncio.create_task(channel.run(inlet))
    try:
        yield task
    finally:
        task.cancel()
        await asyncio.gather(task, return_exceptions=True)


class Pace:
    """Keeps to declared rates by a sliding window, as the gateway does."""

    def __init__(self, rates, time_scale):
        self._windows = [(rate.count, rate.seconds * time_scale) for rate in rates]
        self._done = []

    async def __call__(self, call):
        for count, seconds in self._windows:
            if len(self._done) >= count:
                await asyncio.sleep(self._done[-count] + seconds - time.monotonic())
        try:
            return await call
        finally:
            self._done.append(time.monotonic())

"""What the gateway is told of a journal that grows."""

import asyncio

import pytest

from host_agent.api.events import Text, TurnEnded, TurnStarted
from host_agent.api.invokes import ONLY_PROGRESS, ReadJournal
from host_agent.link import announcing
from host_agent.policy.redaction import Redactor
from host_agent.store.transaction import open_store


class Gateway:
    def __init__(self, store):
        self._store, self.pushed = store, asyncio.Queue()
        self.announcer = announcing.Announcer(store)

    async def push(self, _name, body):
        self.pushed.put_nowait(body)

    async def journal(self, event):
        await self._store.run(lambda tx: tx.append("s", "t", event))

    async def read(self):
        await self._store.run(self.announcer.read, ReadJournal(after=0))


@pytest.fixture
async def gateway(tmp_path):
    async with open_store(tmp_path, Redactor(())) as store:
        gateway = Gateway(store)
        announcer = asyncio.create_task(gateway.announcer.announce(gateway))
        assert await gateway.pushed.get() == b""
        yield gateway
        announcer.cancel()
        await asyncio.wait([announcer])


async def test_a_start_is_announced_even_if_nothing_follows(gateway):
    await gateway.journal(TurnStarted())
    assert await gateway.pushed.get() == b""
    await gateway.journal(Text(text="Reading"))
    assert await gateway.pushed.get() == ONLY_PROGRESS


async def test_a_quick_turn_is_announced_once(gateway, monkeypatch):
    monkeypatch.setattr(announcing, "START_SECONDS", 3600)
    await gateway.journal(TurnStarted())
    await gateway.journal(TurnEnded(outcome="done"))
    await gateway.journal(Text(text="Of another turn"))
    assert [await gateway.pushed.get() for _ in range(2)] == [b"", ONLY_PROGRESS]


async def test_progress_is_announced_once_until_it_is_read(gateway):
    for _ in range(2):
        await gateway.journal(Text(text="Reading"))
        assert await gateway.pushed.get() == ONLY_PROGRESS
        await gateway.journal(Text(text="Still reading"))
        await gateway.journal(TurnEnded(outcome="done"))
        assert await gateway.pushed.get() == b""
        await gateway.read()

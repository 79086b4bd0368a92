"""A real gateway, store and relay, between a channel in memory and a scripted host.

A few modules run on both databases. With ORCALINK_TEST_POSTGRES=1, all run on PostgreSQL.
"""

import asyncio
import contextlib
import os
import re
import time

import pytest
from aiohttp import web

from gateway.service import Gateway, RelayAccess, make_restored_safe, open_gateway_store
from gateway.settings import PersonSettings
from gateway.store import tables
from gateway.upkeep import failover
from host_agent.api import events
from host_agent.api.invokes import Prompt
from host_agent.api.values import Action
from relay.invite import Invite
from relay.server import Relay
from storage.database import open_database
from tests.gateway.clock import Clock
from tests.support import postgres
from tests.support.memory_channel import MemoryChannel
from tests.support.scripted_host import ScriptedHost

SECRET = "bot-token-0123456789"
ON_BOTH = ("test_store", "test_links", "test_people", "test_restore")


class Office:
    def __init__(self, folder, relay_url, database_url=None):
        self.folder = folder
        self.database_url = database_url
        self.machine = "gateway"  # the name of its folder
        self.relay = RelayAccess(relay_url, relay_url, "token")
        self.people = {
            "ada": PersonSettings(role="admin", accounts=["chat:1"]),
            "bob": PersonSettings(accounts=["chat:2"]),
            "vic": PersonSettings(role="viewer", accounts=["chat:3"]),
        }
        self.chat = MemoryChannel()
        self.other_channels = {}
        self.host = ScriptedHost(folder / "host")
        self.ahead = 0  # seconds by which the gateway's clock runs ahead
        self._running = contextlib.AsyncExitStack()

    async def start(self):
        folder = self.folder / self.machine
        opener = await self._running.enter_async_context(self.opener())
        opening = open_gateway_store(folder, self.people, lambda: time.time() + self.ahead, opener)
        self.store = await self._running.enter_async_context(opening)
        if self.database_url:
            await self.store.run(failover.take_over, folder)
        channels = {"chat": self.chat} | self.other_channels
        self.gateway = Gateway(self.store, folder, channels, self.relay, _transcribe, [SECRET])
        task = asyncio.create_task(self.gateway.run())
        self._running.push_async_callback(asyncio.wait, [task])
        self._running.callback(task.cancel)

    @contextlib.asynccontextmanager
    async def opener(self):
        if self.database_url:
            async with postgres.holding(self.database_url, self.folder / self.machine) as lock:
                yield lock.open
        else:
            yield open_database

    async def stop(self):
        await self._running.aclose()

    async def restart(self, chat=None):
        await self.stop()
        self.chat = chat or self.chat
        await self.start()
        await self.online(1)

    async def return_from_backup(self):
        await self.stop()
        async with self.opener() as opener:
            await make_restored_safe(self.folder / self.machine, opener)
        await self.start()

    async def online(self, count):
        await self.stored(tables.hosts, count, tables.hosts.c.online)

    async def stored(self, records, count, *where):
        async with asyncio.timeout(30):
            while await self.store.run(records.count, *where) != count:
                await asyncio.sleep(0.01)

    async def host_leaves(self):
        await self.host.disconnect()
        await self.online(0)

    async def running(self, text="work", **where):
        await self.chat.say(text, **where)
        prompt = await self.host.gets(Prompt)
        await self.host.write(prompt, events.TurnStarted())
        await self.stored(
            tables.turns, 1, tables.turns.c.id == prompt.key, tables.turns.c.phase == "running"
        )
        return prompt

    async def asking(self, command="make test", **where):
        prompt = await self.running(**where)
        action = Action(kind="command", tool="Bash", detail=command)
        asked = events.ApprovalAsked(request="r1", action=action, rule="make *", seconds=43200)
        await self.host.write(prompt, asked)
        return prompt

    async def share(self, *shares):
        self.host.offer = self.host.offer.model_copy(update={"shares": shares})
        await self.host_leaves()
        self.host.connect()
        await self.online(1)

    async def invite_in(self, chat):
        card = await chat.sees("orcalink pair")
        return Invite.parse(re.search(r"orcalink pair (\S+)", card.text)[1])

    async def settled(self):
        """Wait until everything that is due has been sent, either way."""
        await self.stored(tables.outbox, 0)
        await self.stored(tables.desired_cards, 0, tables.desired_cards.c.state == "due")


async def _transcribe(recording, _media_type):
    return recording.read_text()


def pytest_generate_tests(metafunc):
    """A test that needs one database says so by parametrising `database` itself."""
    marks = metafunc.definition.iter_markers("parametrize")
    if "database" in metafunc.fixturenames and all(m.args[0] != "database" for m in marks):
        on_postgres = pytest.param("postgres", marks=pytest.mark.slow)
        if os.environ.get("ORCALINK_TEST_POSTGRES"):
            metafunc.parametrize("database", [on_postgres])
        elif metafunc.definition.path.stem in ON_BOTH:
            metafunc.parametrize("database", ["sqlite", on_postgres])


@pytest.fixture
def database():
    return "sqlite"


@pytest.fixture
async def office(tmp_path, database, monkeypatch):
    for patience in ("LEASE_SECONDS", "SILENCE_SECONDS"):  # nothing here would stand by again
        monkeypatch.setattr(f"storage.postgres.leader_lock.{patience}", 120)
    database_url = postgres.cluster().new_database() if database == "postgres" else None
    app = web.Application()
    Relay({"office": "token"}).attach(app)
    runner = web.AppRunner(app, shutdown_timeout=0.1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0).start()
    office = Office(tmp_path, f"http://127.0.0.1:{runner.addresses[0][1]}", database_url)
    await office.start()
    await office.host.pair(await office.gateway.invite("ada"))
    office.host.connect()
    await office.online(1)
    yield office
    await office.host.disconnect()
    await office.stop()
    await runner.cleanup()


@pytest.fixture
def chat(office):
    return office.chat


@pytest.fixture
def host(office):
    return office.host


@pytest.fixture
def clock(office):
    return Clock(office)

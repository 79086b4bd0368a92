"""A host under test, driven through its handlers as a gateway would."""

import asyncio
import time
import uuid
from contextlib import asynccontextmanager

import psutil

from host_agent.agent import open_host
from host_agent.api import invokes
from host_agent.api.events import ApprovalAsked, TurnEnded
from host_agent.api.values import Actor, File, Setup
from host_agent.settings import HostSettings
from relay.files import Blobs
from tests.support.harnesses import bare_environment

SECRET = "123456:chat-token-invented"
NO_WAITING = {"wait_for_limits": False, "outage_minutes": 0}  # so that a refused turn fails at once


class Rig:
    def __init__(self, root, **settings):
        self.root = root
        self.project = root / "shop"
        self.project.mkdir(exist_ok=True)
        self.data = root / "data"
        self.home = root / "home"
        usual = {"harness": "shell", "mode": "ask", "max_mode": "full"}
        self.settings = usual | NO_WAITING | settings
        self.entries = []

    @asynccontextmanager
    async def running(self, **changes):
        # Without git there are no worktrees, so sessions run side by side only if that is chosen.
        shop = {"path": str(self.project), "concurrent": not (self.project / ".git").exists()}
        table = {"projects": {"shop": shop}} | self.settings | changes
        async with open_host(
            HostSettings.model_validate(table),
            owner="ada",
            folder=self.data,
            environment=bare_environment(self.home),
            secrets=[SECRET],
        ) as self.host:
            yield self

    async def invoke(self, invoke):
        body = await self.host.handlers[invoke.name](None, invoke.model_dump_json().encode())
        return invoke.reply.model_validate_json(body)

    async def order(self, kind, *, key=None, person="ada", chat="", session="s", **fields):
        key = key or uuid.uuid4().hex
        return await self.invoke(
            kind(key=key, actor=Actor(person=person, chat=chat), session=session, **fields)
        )

    async def refusal(self, kind, **fields):
        refusal = (await self.order(kind, **fields)).refusal
        return refusal and refusal.code

    async def prompt(self, text, **fields):
        key = uuid.uuid4().hex
        assert await self.refusal(invokes.Prompt, key=key, text=text, **fields) is None
        return key

    async def configure(self, **setup):
        assert await self.refusal(invokes.Configure, setup=Setup(**setup)) is None

    async def decide(self, asked, verdict, **fields):
        return await self.refusal(invokes.Decide, request=asked.request, verdict=verdict, **fields)

    async def stop(self, *turns, **fields):
        return await self.refusal(invokes.Stop, turns=turns, **fields)

    async def catch_up(self):
        more = True
        while more:
            after = self.entries[-1].number if self.entries else 0
            batch = await self.invoke(invokes.ReadJournal(after=after))
            self.entries += batch.entries
            more = batch.more

    def events(self, kind, turn=None):
        return [
            entry.event
            for entry in self.entries
            if isinstance(entry.event, kind) and turn in (None, entry.turn)
        ]

    async def sees(self, kind, turn=None, count=1):
        deadline = time.monotonic() + 60
        await self.catch_up()
        while len(found := self.events(kind, turn)) < count:
            assert time.monotonic() < deadline, f"no {kind} in {self.entries}"
            await asyncio.sleep(0.02)
            await self.catch_up()
        return found[count - 1]

    async def asked(self, turn):
        event = await self.sees(ApprovalAsked | TurnEnded, turn)
        assert isinstance(event, ApprovalAsked), event
        return event

    async def ended(self, turn):
        return await self.sees(TurnEnded, turn)

    async def turn(self, text, **fields):
        """Run a turn that must ask nothing."""
        event = await self.sees(ApprovalAsked | TurnEnded, await self.prompt(text, **fields))
        assert isinstance(event, TurnEnded), event
        return event

    async def upload(self, name, data):
        async def chunks():
            yield data

        blob = await Blobs(self.data / "files").put(chunks(), len(data))
        return File(name=name, media_type="", size=blob.size, digest=blob.digest)

    def download(self, file):
        return Blobs(self.data / "files").path(file.digest).read_bytes()

    def read(self, name):
        path = self.project / name
        return path.read_text() if path.exists() else None

    def processes(self):
        """Those that run in the project."""
        found = psutil.process_iter(["cwd", "cmdline"])
        return [process for process in found if process.info["cwd"] == str(self.project)]

    def sleepers(self):
        return [p for p in self.processes() if (p.info["cmdline"] or [""])[0] == "sleep"]


# Four sleepers: detached, deaf to SIGTERM, without an environment, and in the foreground.
SPRAWL = "(setsid nohup sleep 300 &); (trap '' TERM; sleep 300 &); env -i sleep 300 & sleep 300"

"""A laptop that leads a team and a Mac that takes its workers, over a real relay."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager

from host_agent import agent
from host_agent.api.values import Action
from tests.host_agent import rig as rigs
from tests.host_agent.features.review.repository import Repository
from tests.host_agent.features.teams.puppets import Crew, Puppets
from tests.support.mesh import wires

IOS = {"label": "ios", "role": "dev", "initial_task": "Do ios", "host": " Mac", "project": "App"}


class Machine(Crew):
    def __init__(self, root, name, puppets, wired, **settings):
        (root / name).mkdir()
        settings = {"name": name, "harness": "puppet", "mode": "auto", "owner": "ada"} | settings
        rig = rigs.Rig(root / name, **settings)
        super().__init__(rig, puppets, Repository(rig.project))
        self.name, self._wires, self._running = name, wired, AsyncExitStack()

    async def start(self):
        await self._running.enter_async_context(self.rig.running())
        await self.wake()

    async def wake(self):
        await self._wires.plug(self.name, self.rig.host, self.rig.settings["owner"])

    async def sleep(self):
        await self._wires.unplug(self.name)

    async def stop(self):
        await self.sleep()
        await self._running.aclose()

    async def shows(self, **facts):
        """Of the first worker."""
        async with asyncio.timeout(30):
            while not facts.items() <= (await self.view()).workers[0].model_dump().items():
                await asyncio.sleep(0.02)


class Pair:
    def __init__(self, laptop, mac, wired):
        self.laptop, self.mac, self.wires = laptop, mac, wired

    async def start(self):
        await self.laptop.start()
        await self.mac.start()
        await self.wires.linked("laptop", "mac")
        return await self.laptop.lead()

    async def hired(self):
        """The lead's first turn, and the worker's."""
        lead = await self.start()
        await lead.call("create_worker", **IOS)
        return lead, await self.mac.turn("ios")


@asynccontextmanager
async def laptop_and_mac(tmp_path, monkeypatch):
    puppets, load = {"laptop": Puppets(), "mac": Puppets()}, agent.load_harnesses
    monkeypatch.setattr(
        agent, "load_harnesses", lambda s, *more: load(s, *more) | {"puppet": puppets[s.name]}
    )
    monkeypatch.setattr(
        rigs, "open_host", lambda s, **more: agent.open_host(s, **more | {"owner": s.owner})
    )
    async with wires(tmp_path / "wires") as wired:
        laptop = Machine(tmp_path, "laptop", puppets["laptop"], wired, peers={"mac": {}})
        granted = {"laptop": {"projects": "app"}}
        mac = Machine(tmp_path, "mac", puppets["mac"], wired, peers=granted)
        Repository.create(laptop.repo.folder, {"price.py": "TOTAL = 1\n", "old.txt": "old\n"})
        mac.repo.git("clone", str(laptop.repo.folder), ".")
        mac.rig.settings["projects"] = {"private": str(tmp_path), "app": str(mac.repo.folder)}
        try:
            yield Pair(laptop, mac, wired)
        finally:
            await mac.stop()
            await laptop.stop()


def command(text):
    return Action(kind="command", tool="Bash", detail=text)

from contextlib import asynccontextmanager

import pytest

from host_agent import agent
from host_agent.api import memory as api
from host_agent.api.sharing import SetShare
from host_agent.api.values import Share
from host_agent.store.sessions import SessionRecord
from tests.host_agent.features.teams.puppets import Crew, Puppets


class Desk(Crew):
    """A host with two projects, whose agent the test plays."""

    memory = None  # as plans get it

    async def begin(self, text, **fields):
        self.key = await self.rig.prompt(text, **fields)
        return await self.turn("lead")

    async def end(self, played):
        played.end("ok")
        assert (await self.rig.ended(self.key)).outcome == "done"

    async def heard(self, text, **fields):
        """What the agent gets for this prompt."""
        await self.end(played := await self.begin(text, **fields))
        return played.text

    async def add(self, text, **fields):
        return await self.rig.refusal(api.AddNote, text=text, **fields)

    async def find(self, query="", **fields):
        found = await self.rig.order(api.FindNotes, query=query, **fields)
        return found.refusal.code if found.refusal else [note.text for note in found.notes]

    async def status(self, **fields):
        return await self.rig.order(api.ShowMemory, **fields)

    async def share(self, person, *rights, project="shop"):
        share = Share(project=project, person=person, rights=rights)
        assert await self.rig.refusal(SetShare, share=share) is None


@pytest.fixture
def desk(rig, monkeypatch):
    desk, load = Desk(rig, Puppets(), None), agent.load_harnesses
    serve = agent.open_memory

    @asynccontextmanager
    async def open_memory(*given):
        async with serve(*given) as desk.memory:
            yield desk.memory

    monkeypatch.setattr(agent, "open_memory", open_memory)
    monkeypatch.setattr(agent, "load_harnesses", lambda *g: load(*g) | {"puppet": desk.puppets})
    shared = {"path": str(rig.project), "share": ["prompt", "approve"]}
    projects = {"shop": shared, "博客/v2": dict(shared)}
    rig.settings |= {"harness": "puppet", "mode": "auto", "projects": projects}
    return desk


@pytest.fixture
def session(rig):
    return SessionRecord(id="s", project="shop", folder=rig.project, harness="puppet", mode="auto")

"""An agent asks to let its commands use one more file or folder."""

import asyncio
import os
import time

import pytest

from host_agent import agent
from host_agent.api.events import ApprovalAsked
from host_agent.harnesses.protocol import SandboxNeeds
from host_agent.sessions.scripts import run_script
from host_agent.system.processes import Spawner
from host_agent.system.sandbox import retention
from tests.host_agent.features.teams.puppets import Puppets, Refused
from tests.support.harnesses import bare_environment

pytestmark = pytest.mark.slow


class Confinable(Puppets):
    def sandbox_needs(self, launch):
        return SandboxNeeds()


class Agent:
    def __init__(self, rig, puppets):
        self.rig, self.puppets = rig, puppets

    async def begin(self, **fields):
        self.key = await self.rig.prompt("Go", **fields)
        self.played = await asyncio.wait_for(self.puppets.started["lead"].get(), 30)

    async def run(self, script):
        spawner = Spawner("TEST_MARKER", "run", bare_environment(self.rig.home))
        return (await run_script(spawner, script, self.played.launch)).output

    async def ask(self, verdict, **arguments):
        count = len(self.rig.events(ApprovalAsked)) + 1
        call = asyncio.create_task(self.played.call("request_access", why="Tests", **arguments))
        asked = await self.rig.sees(ApprovalAsked, count=count)
        await self.rig.decide(asked, verdict, for_project=verdict == "always")
        await call
        return asked


@pytest.fixture
async def confined(rig, monkeypatch):
    puppets, load = Confinable(), agent.load_harnesses
    monkeypatch.setattr(agent, "load_harnesses", lambda *given: load(*given) | {"puppet": puppets})
    for name in (".env", "live.key"):
        (rig.project / name).write_text("A=value\n")
    (rig.home / "lib").mkdir(parents=True)
    shop = {"path": str(rig.project), "concurrent": True, "deny": ["read live.key"]}
    async with rig.running(mode="confined", harness="puppet", projects={"shop": shop}):
        await (playing := Agent(rig, puppets)).begin()
        yield playing


async def test_allow_shows_a_credential_file_to_this_session_alone(confined):
    assert "value\n" not in await confined.run("cat .env")
    asked = await confined.ask("allow", path=" .env ")
    assert (asked.rule, asked.reasons[0].detail) == ("sandbox read .env", "Tests")
    assert await confined.run("cat .env") == "A=value\n"
    assert "already" in await confined.played.call("request_access", path=".env", why="")
    await confined.begin(session="other")
    assert "value\n" not in await confined.run("cat .env")


async def test_always_opens_a_folder_to_the_projects_later_sessions(confined):
    await confined.ask("always", path="~/lib", write=True)
    await confined.begin(session="other")
    await confined.run("touch ~/lib/made")
    assert (confined.rig.home / "lib/made").exists()


async def test_deny_opens_nothing(confined):
    with pytest.raises(Refused):
        await confined.ask("deny", path=".env")
    assert "value\n" not in await confined.run("cat .env")


async def test_what_must_stay_closed_is_refused_without_a_card(confined):
    (confined.rig.project / ".mcp.json").write_text("{}")
    data = str(confined.rig.data)
    for path in ("~", "/", data, "/proc/self", "nothing", "a\0b", "live.key", ".mcp.json"):
        with pytest.raises(Refused):
            await confined.played.call("request_access", path=path, why="", write="mcp" in path)
    await confined.rig.catch_up()
    assert not confined.rig.events(ApprovalAsked)


def test_folders_that_no_sandbox_has_used_for_long_are_removed(tmp_path):
    days = {"sessions/old": 8, "sessions/new": 6, "caches/old": 31, "caches/new": 8}
    days["supervisors/old"] = 31
    for name, age in days.items():
        (folder := tmp_path / "sandbox" / name).joinpath("read-only").mkdir(0o500, parents=True)
        os.utime(folder, (0, time.time() - age * retention.DAY))
    retention.prune(tmp_path)
    assert [each.name for each in tmp_path.glob("sandbox/*/*")] == ["new", "new"]

"""A project's MCP servers, which are real ones, called through `orca` as an agent would."""

import asyncio
from urllib.parse import urlsplit

import pytest
from mcp import Client

from host_agent.api import events
from host_agent.features.mcp_servers import connection, transports
from host_agent.settings import HostSettings
from host_agent.tools import server as orca
from tests.host_agent.features.teams.puppets import Refused
from tests.support.shelf import command, served
from tests.support.waiting import until

pytestmark = pytest.mark.slow

SECRET = "secret-of-the-shelf"


def projects(rig, servers, **more):
    return {"shop": {"path": str(rig.project), "mcp": servers, **more}}


async def begin(crew, **fields):
    turn = await crew.rig.prompt("Go", **fields)
    return turn, await crew.turn("lead")


async def notices(rig):
    await rig.catch_up()
    return [notice.problem for notice in rig.events(events.Noticed)]


async def test_a_server_lasts_as_long_as_its_agent_and_is_started_again_after_a_crash(rig, crew):
    shelf = command() | {"env": {"SHELF_KEY": SECRET}}
    async with rig.running(projects=projects(rig, {"shelf": shelf})):
        turn, agent = await begin(crew)
        await agent.call("shelf-keep", thing="vase")
        assert await agent.call("shelf-reveal", variable="SHELF_KEY") == "SHELF_KEY is [redacted]."
        assert SECRET not in str([each.info["cmdline"] for each in rig.processes()])
        agent.end("Kept.")
        await rig.ended(turn)
        with pytest.raises(Refused, match="no turn under way"):
            await agent.call("shelf-keep", thing="late")

        turn, agent = await begin(crew)
        assert await agent.call("shelf-keep", thing="jug") == "On the shelf: vase, jug."
        with pytest.raises(Refused, match="The shelf fell over"):
            await agent.call("shelf-crash")
        [lost] = await notices(rig)
        assert lost.code == "mcp_lost" and "exit code 3" in lost.detail
        assert await agent.call("shelf-keep", thing="cup") == "On the shelf: cup."

        await agent.call("shelf-detach")
        await until("the sleeper", rig.sleepers)
        await rig.stop(turn)
        await rig.ended(turn)
        assert not rig.processes()


async def test_rules_and_modes_decide_and_only_what_is_allowed_reaches_the_server(rig, crew):
    rules = {"allow": "tool mcp__shelf__keep", "deny": "tool mcp__*__touch"}
    async with (
        served(SECRET) as url,
        rig.running(projects=projects(rig, {"shelf": {"url": url, "token": SECRET}}, **rules)),
    ):
        await rig.configure(mode="plan")
        turn, agent = await begin(crew)
        with pytest.raises(Refused, match="plan mode"):
            await agent.call("shelf-keep", thing="vase")
        await rig.configure(mode="auto")
        assert await agent.call("shelf-keep", thing="jug") == "On the shelf: jug."
        with pytest.raises(Refused, match=r"tool mcp__\*__touch"):
            await agent.call("shelf-touch", path=str(rig.project / "x"))
        assert rig.read("x") is None
        calling = asyncio.create_task(agent.call("shelf-reveal", variable="UNSET"))
        asked = await rig.asked(turn)
        assert asked.rule == "tool mcp__shelf__reveal" and '"UNSET"' in asked.action.detail
        await rig.decide(asked, "allow")
        assert await calling == "UNSET is None."


async def test_each_server_that_cannot_start_is_reported_and_the_rest_work(rig, crew):
    async with served(SECRET) as closed:
        pass
    async with served(SECRET) as url:
        complaint = 'echo "$KEY is refused" >&2; exit 2'
        servers = {
            "missing": {"command": "no-such-program"},
            "failing": {"command": "sh", "args": ["-c", complaint], "env": {"KEY": SECRET}},
            "locked": {"url": url, "token": "another-token"},
            "closed": {"url": closed},
            "shelf": {"url": url, "token": SECRET},
        }
        async with rig.running(projects=projects(rig, servers)):
            _, agent = await begin(crew)
            assert await agent.call("shelf-keep", thing="jug") == "On the shelf: jug."
            assert {each.values["server"]: each.detail for each in await notices(rig)} == {
                "missing": "no-such-program: command not found",
                "failing": "exit code 2\n[redacted] is refused",
                "locked": "HTTP 401 Unauthorized",
                "closed": "All connection attempts failed",
            }


async def test_a_server_that_never_answers_is_ended_by_stop_or_in_time(rig, crew, monkeypatch):
    async with rig.running(projects=projects(rig, {"slow": {"command": "sleep", "args": [300]}})):
        turn = await rig.prompt("Go")
        await until("the server", rig.processes)
        await rig.stop(turn)
        assert (await rig.ended(turn)).outcome == "stopped"
        assert not rig.processes()

        monkeypatch.setattr(connection, "START_SECONDS", 0.2)
        await begin(crew)
        assert [each.detail for each in await notices(rig)] == ["No answer in 0.2 s."]
        assert not rig.processes()


async def test_a_server_added_by_a_reload_comes_back_after_an_outage(rig, crew):
    async with rig.running():
        async with served(SECRET) as url:
            table = projects(rig, {"shelf": {"url": url, "token": SECRET}})
            await rig.host.reload(HostSettings(projects=table))
            _, agent = await begin(crew)
            assert await agent.call("shelf-keep", thing=SECRET) == "On the shelf: [redacted]."
        with pytest.raises(Refused, match="The server was lost"):
            await agent.call("shelf-keep", thing="vase")
        async with served(SECRET, urlsplit(url).port):
            assert await agent.call("shelf-keep", thing="jug") == "On the shelf: jug."


async def test_a_server_is_inside_the_projects_sandbox(rig, crew, sandbox_root):
    async with rig.running(projects=projects(rig, {"shelf": command()}, sandbox=True)):
        _, agent = await begin(crew)
        await agent.call("shelf-touch", path="inside")
        with pytest.raises(Refused):
            await agent.call("shelf-touch", path=str(sandbox_root / "outside"))
    assert rig.read("inside") == ""
    assert not list(sandbox_root.iterdir())


async def test_a_call_that_waits_for_a_person_shows_signs_of_life(rig, crew, monkeypatch):
    monkeypatch.setattr(orca, "HEARTBEAT_SECONDS", 0.01)
    async with (
        served(SECRET) as url,
        rig.running(projects=projects(rig, {"shelf": {"url": url, "token": SECRET}}), mode="ask"),
    ):
        turn, agent = await begin(crew)
        tools, beats = agent.launch.tools, []

        async def beat(progress, *_):
            beats.append(progress)

        async with Client(transports.over_http(tools.url, tools.token), mode="legacy") as client:
            calling = asyncio.create_task(
                client.call_tool("shelf-keep", {"thing": "jug"}, progress_callback=beat)
            )
            asked = await rig.asked(turn)
            await until("two beats", lambda: len(beats) > 1)
            await rig.decide(asked, "allow")
            assert not (await calling).is_error


async def test_a_server_that_ignores_a_farewell_holds_nothing_up(monkeypatch):
    monkeypatch.setattr(transports, "FAREWELL_SECONDS", 0.1)
    async with (
        served(SECRET, ignoring="DELETE") as url,
        asyncio.timeout(60),
        Client(transports.over_http(url, SECRET), mode="legacy") as client,
    ):
        assert (await client.list_tools()).tools

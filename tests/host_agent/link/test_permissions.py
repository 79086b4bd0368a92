import asyncio

import pytest

from host_agent.api.permissions import ListRules, RemoveRules
from host_agent.api.sharing import SetShare
from host_agent.api.values import Share
from host_agent.store.restore import make_safe

COMMAND = "touch made"


@pytest.fixture
def rig(rig):
    shop = {"path": str(rig.project), "share": ["prompt", "approve"], "deny": ["read secrets/"]}
    rig.settings |= {"mode": "ask", "projects": {"shop": shop}}
    return rig


async def always(rig, **fields):
    turn = await rig.prompt(COMMAND)
    asked = await rig.asked(turn)
    assert await rig.decide(asked, "always", **fields) is None
    await rig.ended(turn)
    return asked.rule


async def test_a_kept_rule_covers_later_sessions_until_it_is_removed(rig):
    async with rig.running():
        rule = await always(rig, for_project=True)
    async with rig.running():
        assert (await rig.turn(COMMAND, session="later")).outcome == "done"
        listed = await rig.order(ListRules, session="unbegun")
        assert (listed.project, listed.session, listed.deny) == ((rule,), (), ("read secrets/",))
        assert await rig.refusal(RemoveRules, rule=rule) is None
        await rig.asked(await rig.prompt(COMMAND, session="later"))


async def test_a_sessions_rule_is_removed_as_a_phone_types_it(rig):
    async with rig.running():
        rule = await always(rig)
        assert (await rig.order(ListRules)).session == (rule,)
        assert await rig.refusal(RemoveRules, rule="read secrets/") == "rule_in_settings"
        assert await rig.refusal(RemoveRules, rule=rule[2:].title().replace(" ", "　")) is None
        assert await rig.refusal(RemoveRules, rule=rule) == "unknown_rule"
        await rig.asked(await rig.prompt(COMMAND))


async def test_only_the_owner_keeps_or_removes_a_projects_rule(rig):
    async with rig.running():
        await rig.order(
            SetShare, share=Share(project="shop", person="bob", rights=["prompt", "approve"])
        )
        asked = await rig.asked(await rig.prompt(COMMAND))
        refusal = await rig.decide(asked, "always", for_project=True, person="bob")
        assert refusal == "project_rules_owner"
        assert await rig.decide(asked, "always", for_project=True) is None
        assert await rig.refusal(RemoveRules, rule=None, person="bob") == "project_rules_owner"
        assert (await rig.order(ListRules)).project == (asked.rule,)


async def test_a_name_that_points_to_another_folder_has_no_kept_rules(rig, tmp_path):
    async with rig.running():
        await always(rig, for_project=True)
    (other := tmp_path / "other").mkdir()
    async with rig.running(projects={"shop": str(other)}):
        await rig.asked(await rig.prompt(COMMAND, session="later"))


async def test_a_backup_brings_back_no_kept_rule(rig):
    async with rig.running():
        await always(rig, for_project=True)
    await make_safe(rig.data)
    async with rig.running():
        assert not (await rig.order(ListRules)).project


async def test_each_rule_of_one_always_can_be_removed_by_itself(rig):
    async with rig.running():
        turn = await rig.prompt("make test && make lint")
        await rig.decide(await rig.asked(turn), "always", for_project=True)
        await rig.ended(turn)
        assert await rig.refusal(RemoveRules, rule="make lint *") is None
        assert (await rig.order(ListRules)).project == ("$ make test *",)


async def test_an_allowed_port_is_listed_for_the_session_and_asks_again_once_removed(rig):
    server = await asyncio.start_server(lambda _reader, writer: writer.close(), "127.0.0.1", 0)
    port = server.sockets[0].getsockname()[1]
    connect = f"curl -s http://localhost:{port}; true"
    async with server, rig.running(mode="confined"):
        turn = await rig.prompt(connect)
        await rig.decide(await rig.asked(turn), "allow")
        await rig.ended(turn)
        await rig.turn(connect)
        assert (await rig.order(ListRules)).session == (f"net localhost:{port}",)
        assert await rig.refusal(RemoveRules, rule=None) is None
        assert (await rig.asked(await rig.prompt(connect))).action.kind == "network"

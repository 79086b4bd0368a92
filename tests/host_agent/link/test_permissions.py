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

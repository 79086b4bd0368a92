"""A plan stays within the project's rules, its sandbox and its person's rights."""

import asyncio

import pytest

from host_agent.api import plan as api
from host_agent.api.sharing import SetShare
from host_agent.api.values import Share
from host_agent.harnesses.protocol import Capabilities
from tests.host_agent.features.plans.stage import EDIT, step
from tests.host_agent.features.teams.puppets import Refused
from tests.host_agent.rig import SECRET


async def test_allow_does_not_override_the_projects_rules(resting, tmp_path):
    stage, rig, ran = resting, resting.rig, tmp_path / "ran"
    stage.rule(deny="$ make deploy", ask="$ touch *")
    async with rig.running():
        drafter = await stage.draft()
        for check, why in (("true && make deploy", "forbids"), (f"echo {SECRET}", "secret")):
            with pytest.raises(Refused, match=why):
                await drafter.call("submit_plan", steps=[step("a", check)])
        await stage.submit(drafter, step("a", f"touch {ran}"))
        await stage.decide(await stage.asked())
        await stage.work()
        asked = await stage.asked()
        assert asked.action.detail == f"touch {ran}"
        await stage.decide(asked, "deny")
        assert await stage.pauses() == "plan_check_refused"
        await rig.configure(mode="plan")
        await stage.go_on()
        assert await stage.pauses() == "plan_read_only"
        await rig.configure(mode="auto")
    stage.rule(deny="$ touch *")
    async with rig.running():
        await stage.go_on()
        assert await stage.pauses() == "plan_check_forbidden"
    assert not ran.exists()


async def test_a_check_runs_as_the_rules_have_read_it(resting, tmp_path):
    """To Bash the first is one harmless command; a plainer shell would run `touch` as a second."""
    resting.rule(deny="$ touch *")
    async with resting.rig.running():
        check = f"true &>/dev/null touch {tmp_path / 'ran'}; [[ -f price.py ]]"
        await resting.allowed(step("a", check))
        await resting.work()
        await resting.reaches("ended")
    assert not (tmp_path / "ran").exists()


async def test_set_up_and_checks_run_in_the_sandbox(set_up, sandbox_root):
    stage, outside = set_up(sandbox_root), sandbox_root / "outside"
    stage.rule(sandbox=True, setup=f"touch {outside}; true")
    async with stage.rig.running():
        await stage.allowed(step("a", f"touch inside && touch {outside}"))
        await stage.work()
        assert "outside': Read-only file system" in (await stage.turn()).text
    assert not outside.exists()


async def test_a_failed_set_up_and_an_unanswered_request_pause_the_plan(resting):
    resting.rule(setup=f"echo no {SECRET}; false")
    async with resting.rig.running(approval_hours=0.1 / 3600):
        await resting.submit(await resting.draft(), step("a"))
        await resting.asked()
        assert await resting.pauses() == "plan_unanswered"
    async with resting.rig.running():
        await resting.go_on()
        await resting.decide(await resting.asked())
        problem = (await resting.reaches("paused")).problem
        assert problem.code == "setup_failed" and "no " in problem.detail
        assert SECRET not in problem.detail


async def test_a_budget_pauses_the_plan_until_the_owner_raises_it(resting):
    stage, rig = resting, resting.rig
    async with rig.running(budgets={"session_tokens": 150}):
        await rig.order(SetShare, share=Share(project="shop", person="bob", rights=["prompt"]))
        await stage.allowed(step("a"), step("b"), person="bob")
        await stage.work()
        assert await stage.pauses() == "session_budget_stopped"
        raising = {"raises": "session_tokens"}
        assert await rig.refusal(api.ContinuePlan, person="bob", **raising) == "not_owner"
        await rig.configure(model="cheaper")
        await stage.go_on(**raising)
        worker = await stage.turn()
        assert "Your step is b" in worker.text and worker.launch.model == "cheaper"


async def test_an_agent_that_cannot_be_held_to_reading_still_plans_and_works(stage):
    stage.cast.capabilities = Capabilities(gates_everything=False)
    await stage.allowed(step("a"))
    worker = await stage.turn()
    assert await asyncio.wait_for(worker.turn.permit(EDIT), 30) is None


async def test_a_guests_plan_needs_an_approver_and_stops_with_their_share(stage):
    rig = stage.rig
    for person in ("bob", "eve"):
        await rig.order(SetShare, share=Share(project="shop", person=person, rights=["prompt"]))
    await stage.submit(await stage.draft(person="bob"), step("a"), step("b"))
    asked = await stage.asked()
    assert await stage.decide(asked, person="bob") == "not_an_approver"
    assert await rig.refusal(api.RevisePlan, text="Mine", person="eve") == "not_your_plan"
    assert await stage.decide(asked) is None
    await stage.work()
    worker = await stage.turn()
    edit = worker.turn.permit(EDIT)

    async def withdraw():
        await stage.asked()
        await rig.order(SetShare, share=Share(project="shop", person="bob"))

    assert (await asyncio.gather(edit, withdraw()))[0].cause == "void"
    assert await stage.pauses() == "not_shared"
    assert await rig.refusal(api.ContinuePlan, person="bob") == "not_shared"
    await stage.go_on()
    assert await stage.pauses() == "not_shared"

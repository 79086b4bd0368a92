"""Plan mode and a project's rules in a running host."""

from dataclasses import replace

import pytest

from host_agent.api.events import ToolFinished
from host_agent.harnesses.shell import Shell as ShellHarness
from tests.host_agent.rig import Rig
from tests.support.agents.claude import table as claude
from tests.support.model import Fail, Say, Shell, Write

pytestmark = pytest.mark.slow


def with_rules(rig, **rules):
    return {"shop": {"path": str(rig.project), **rules}}


@pytest.fixture
def agent(tmp_path, model):
    return Rig(tmp_path, harness="claude", harnesses={"claude": claude(model, tmp_path / "home")})


async def test_plan_mode_reads_and_ends_on_a_plan_that_another_mode_carries_out(agent, model):
    write = Write(agent.project / "a", "made")
    async with agent.running(mode="plan"):
        planned = await agent.turn(model.script(Shell("ls"), write, Shell("touch a"), Say("1. a")))
        assert [result.ok for result in agent.events(ToolFinished)] == [True, False, False]
        assert "This turn is in plan mode" in model.heard()
        assert (planned.plan, agent.read("a")) == (True, None)
        assert not (await agent.turn(model.script(Fail(400)))).plan
        await agent.configure(mode="auto")
        done = await agent.turn(model.script(write, Say("Done.")))
        assert (done.plan, agent.read("a")) == (False, "made")


async def test_a_commands_output_is_no_plan(rig):
    async with rig.running(mode="plan"):
        ended = await rig.turn("echo hi")
    assert (ended.answer, ended.plan) == ("hi\n", False)


async def test_the_agent_is_told_which_rule_denied_it(agent, model):
    async with agent.running(mode="full", projects=with_rules(agent, deny=["$ touch *"])):
        await agent.turn(model.script(Shell("env touch a"), Say("Refused.")))
    assert agent.read("a") is None
    assert "A rule of this project forbids this" in model.heard()
    assert "$ touch *" in model.heard()


async def test_always_covers_the_displayed_rule_from_then_on(host):
    turn = await host.prompt("git add -n a")
    asked = await host.asked(turn)
    assert asked.rule == "$ git add *"
    await host.decide(asked, "always")
    await host.ended(turn)
    assert (await host.turn("git add -n b || true")).outcome == "done"
    await host.asked(await host.prompt("git add .."))


async def test_the_data_folder_is_outside_even_a_project_that_holds_it(rig):
    async with rig.running(mode="auto", projects={"all": str(rig.root)}):
        await rig.turn("ls shop")
        await rig.asked(await rig.prompt("ls data"))


@pytest.fixture
def ungated(monkeypatch):
    capabilities = replace(ShellHarness.capabilities, gates_everything=False)
    monkeypatch.setattr(ShellHarness, "capabilities", capabilities)


@pytest.mark.parametrize(
    ("mode", "rules", "problem"),
    [
        ("full", {"deny": ["$ rm"]}, "ungated_rules"),
        ("full", {"ask": ["$ rm"]}, "ungated_rules"),
        ("plan", {}, "ungated_plan"),
        ("auto", {"allow": ["$ rm"]}, None),
    ],
)
@pytest.mark.usefixtures("ungated")
async def test_a_harness_that_cannot_be_held_to_a_rule_is_refused(rig, mode, rules, problem):
    async with rig.running(mode=mode, projects=with_rules(rig, **rules)):
        ended = await rig.turn("echo hi")
    assert (ended.problem and ended.problem.code) == problem
    assert bool(ended.answer) == (problem is None)


@pytest.mark.usefixtures("ungated")
async def test_such_a_harness_is_stopped_when_the_mode_becomes_plan_mid_turn(host):
    turn = await host.prompt("cat ../missing; sleep 300")
    asked = await host.asked(turn)
    await host.configure(mode="plan")
    await host.decide(asked, "allow")
    ended = await host.ended(turn)
    assert (ended.outcome, ended.problem.code) == ("stopped", "ungated_plan")

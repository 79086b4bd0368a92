"""The guard on the real Claude Code."""

import pytest

from host_agent.api.events import (
    ApprovalAsked,
    Noticed,
    ToolCalled,
    TurnEnded,
)
from tests.support.agents import claude
from tests.support.model import Call, Say, Shell, Write

pytestmark = pytest.mark.slow


@pytest.fixture
async def host(rig, model):
    harnesses = {"claude": claude.table(model, rig.home)}
    async with rig.running(harness="claude", mode="full", harnesses=harnesses):
        yield rig


def notices(host):
    return [event.problem.code for event in host.events(Noticed)]


async def test_a_loop_is_steered_then_has_to_ask_then_is_stopped(host, model):
    turn = await host.prompt(model.script(*[Shell("echo x >> proof")] * 40, Say("Never.")))
    asked = await host.asked(turn)
    assert notices(host) == ["loop_steered", "loop_constrained"]
    assert "You are repeating" in model.heard()
    assert not asked.rule

    count = 1
    while isinstance(
        ended := await host.sees(ApprovalAsked | TurnEnded, turn, count), ApprovalAsked
    ):
        await host.decide(ended, "allow")
        count += 1
    assert (ended.outcome, ended.problem.code) == ("stopped", "loop_stopped")
    assert 16 <= host.read("proof").count("x") < 30
    assert ended.usage.output_tokens >= 16 * 20 and ended.usage.cost_usd
    assert (await host.turn(model.script(Shell("touch free"), Say("Free.")))).answer == "Free."


async def test_a_streak_of_errors_that_needs_no_approval_is_stopped(host, model):
    reads = [Call("Read", {"file_path": str(host.project / f"no{n}")}) for n in range(40)]
    ended = await host.turn(model.script(*reads, Say("Never.")))
    assert notices(host) == ["errors_steered", "errors_constrained"]
    assert ended.problem.code == "errors_stopped" and len(host.events(ToolCalled)) < 30


async def test_an_edit_and_test_cycle_runs_to_its_end(host, model):
    cycle = [(Write(host.project / f"v{n}", "code"), Shell("test -e v14")) for n in range(15)]
    turn = await host.prompt(
        model.script(*(step for pair in cycle for step in pair), Say("Green."))
    )
    ended = await host.sees(ApprovalAsked | TurnEnded, turn)
    assert (ended.outcome, ended.answer, notices(host)) == ("done", "Green.", [])

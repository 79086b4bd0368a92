"""A plan outlives its host, and repeats nothing that may have had an effect."""

import asyncio

from host_agent.api import plan as api
from host_agent.api.events import TurnEnded
from host_agent.features.plans import checkpoints
from host_agent.harnesses.protocol import ToolCall, ToolResult
from host_agent.store.restore import make_safe
from tests.host_agent.features.plans.stage import step
from tests.support.waiting import until


def hanging_once(log):
    """A command that notes each run, and does not end the first time."""
    return f"test -f {log} && again=1; printf x >> {log}; test $again || sleep 300"


async def test_a_restart_in_each_phase_on_the_way_to_a_passed_step(resting, tmp_path):
    stage, rig, set_up, checked = resting, resting.rig, tmp_path / "set-up", tmp_path / "checked"
    stage.rule(setup=hanging_once(set_up))
    async with rig.running():
        await stage.draft()
    async with rig.running():
        await rig.sees(TurnEnded)
        cut_off = next(entry.turn for entry in rig.entries if isinstance(entry.event, TurnEnded))
        await rig.prompt("", resumes=cut_off)
        drafter = await stage.turn("drafter")
        await stage.submit(drafter, step("a", hanging_once(checked)), step("b", ""))
        first = await stage.asked()
    async with rig.running():
        second = await stage.asked()
        assert await stage.decide(first) == "already_settled" and second.plan == first.plan
        await stage.decide(second)
        await until("the set-up", set_up.exists)
    async with rig.running():
        assert (await stage.pauses(), set_up.read_text()) == ("plan_interrupted", "x")
        await stage.go_on()
        (worker := await stage.turn()).tree.write({"a.txt": "a"})
        await worker.turn.report(ToolCall("1", "Bash", "make", {}))
    async with rig.running():
        assert await stage.pauses() == "plan_interrupted"
        await stage.go_on()
        await stage.work()
        await until("the check", checked.exists)
    async with rig.running():
        assert (await stage.pauses(), checked.read_text()) == ("plan_interrupted", "x")
        await stage.go_on()
        await stage.work()
        await stage.turn("judge")
    async with rig.running():
        await (await stage.turn("judge")).call("judge_step", passed=True, reason="Yes")
        assert [file.path for file in (await stage.reaches("ended")).changes.files] == ["a.txt"]


async def test_a_step_cut_off_between_calls_goes_on_unless_it_gets_nowhere(resting):
    stage, rig = resting, resting.rig
    async with rig.running():
        await stage.allowed(step("a", "true"))
        await stage.turn()
    async with rig.running():
        worker = await stage.turn()
        assert "was interrupted" in worker.text
        await worker.turn.report(ToolCall("1", "Bash", "make", {}))
        await worker.turn.report(ToolResult("1", True, ""))
    async with rig.running():
        await stage.turn()
    async with rig.running():
        assert await stage.pauses() == "plan_interrupted"


async def test_a_restart_while_rolling_back_replanning_or_closing(resting, monkeypatch):
    stage, rig, roll_back, stuck = resting, resting.rig, checkpoints.roll_back, asyncio.Queue()

    async def hang(worktree, _plan):
        stuck.put_nowait(worktree)
        await asyncio.Future()

    monkeypatch.setattr(checkpoints, "roll_back", hang)
    async with rig.running():
        await stage.allowed(step("a", "false"))
        for _ in range(3):
            await stage.work({"bad.txt": "bad"})
        await asyncio.wait_for(stuck.get(), 30)
    monkeypatch.setattr(checkpoints, "roll_back", roll_back)
    async with rig.running():
        assert "bad.txt" not in (await stage.turn()).tree.files()
    monkeypatch.setattr(checkpoints, "roll_back", hang)
    async with rig.running():
        assert "planned again" in (await stage.turn()).text
        await rig.order(api.EndPlan)
        await asyncio.wait_for(stuck.get(), 30)
    monkeypatch.setattr(checkpoints, "roll_back", roll_back)
    async with rig.running():
        assert (await stage.reaches("ended")).rollbacks == 1


async def test_a_plan_that_returns_from_a_backup_waits_for_a_person(resting):
    async with resting.rig.running():
        await resting.submit(await resting.draft(), step("a"))
        await resting.asked()
    await make_safe(resting.rig.data)
    async with resting.rig.running():
        assert await resting.pauses() == "plan_interrupted"

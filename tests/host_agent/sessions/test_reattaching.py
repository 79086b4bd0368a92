"""Real agents in the middle of a turn, whose host is killed."""

import pytest

from host_agent.api import events
from tests.host_agent.restarts import killable
from tests.host_agent.rig import Rig
from tests.support.harnesses import agents
from tests.support.model import INPUT_TOKENS, Call, Hold, Say, Shell
from tests.support.waiting import until

pytestmark = pytest.mark.slow

WAIT = "until [ -e go ]; do sleep 0.05; done"
on_one_harness = pytest.mark.parametrize("rig", ["claude"], indirect=True)


@pytest.fixture(params=["claude", "codex", "pi", "opencode"])
def rig(request, sandbox_root, model):
    table = agents()[request.param].table(model, sandbox_root / "home")
    return Rig(sandbox_root, harness=request.param, harnesses={request.param: table})


async def test_a_turn_outlasts_two_hosts_and_nothing_is_run_shown_or_billed_twice(rig, model):
    script = model.script(
        Say("First this."),
        Shell(f"echo 1 >> log; {WAIT}"),
        Say("Then that."),
        Shell("echo 2 >> log"),
        Shell("echo 2 >> log"),
        Say("Finished."),
    )
    async with killable(rig) as host:
        turn = await rig.prompt(script)
        await rig.decide(await rig.asked(turn), "allow")
        await until("the command", lambda: rig.read("log"))
        await host.kill()
        (rig.project / "go").touch()
        await host.start()
        second = await rig.sees(events.ApprovalAsked, turn, count=2)
        await host.kill()
        async with rig.running():
            assert await rig.decide(second, "allow") is None
            third = await rig.sees(events.ApprovalAsked, turn, count=3)  # it reads the same
            assert rig.read("log") == "1\n2\n"
            await rig.decide(third, "deny")
            ended = await rig.ended(turn)
            assert (await rig.turn(model.script(Say("Next.")))).answer == "Next."
    assert (ended.outcome, rig.read("log"), model.starts(script)) == ("done", "1\n2\n", 1)
    assert (*ended.narration, ended.answer) == ("First this.", "Then that.", "Finished.")
    shown = "".join(each.text for each in rig.events(events.Text, turn))
    assert shown.removesuffix("Finished.") == "First this.Then that."
    kinds = events.ToolCalled, events.ToolFinished, events.ApprovalAsked
    assert [len(rig.events(kind, turn)) for kind in kinds] == [3] * 3
    assert ended.usage.input_tokens == 4 * INPUT_TOKENS


async def test_an_orca_call_keeps_its_card_and_its_caller(rig, model):
    (rig.project / "report.txt").write_text("All is well.")
    script = model.script(
        Call("terminal_start", {"name": "t", "command": "echo 1 >> log"}),
        hold := Hold(),
        Call("send_file", {"path": "report.txt"}),
        Say("Sent."),
    )
    async with killable(rig) as host:
        turn = await rig.prompt(script)
        asked = await rig.asked(turn)
        await host.restart()
        assert await rig.decide(asked, "allow") is None
        await until("the model's next call", lambda: hold.reached)
        await host.kill()
        hold.release()
        async with rig.running():
            assert (await rig.ended(turn)).answer == "Sent."
    assert (rig.read("log"), rig.events(events.ApprovalAsked)) == ("1\n", [asked])
    assert len(rig.events(events.FileSent)) == 1
    assert all(each.ok for each in rig.events(events.ToolFinished))


@on_one_harness
async def test_an_idle_agent_ends_with_its_host(rig, model):
    async with killable(rig) as host:
        await rig.turn(model.script(Say("Hello.")))
        await rig.turn("true", shell=True, setup={"mode": "full"}, session="t")
        assert rig.processes()
        await host.kill()
        await until("the agent to go", lambda: not rig.processes())


async def test_a_confined_turn_goes_on_in_its_sandbox(rig, model):
    script = model.script(
        Shell(f"echo kept > /tmp/note; touch begun; {WAIT}"),
        Shell("cat /tmp/note > log"),
        Say("Finished."),
    )
    async with killable(rig, mode="confined") as host:
        turn = await rig.prompt(script)
        await until("the command", (rig.project / "begun").exists)
        await host.kill()
        async with rig.running(mode="confined"):
            (rig.project / "go").touch()
            assert (await rig.ended(turn)).answer == "Finished."
    assert rig.read("log") == "kept\n"
    assert not rig.events(events.ApprovalAsked)
    assert not rig.processes()


@on_one_harness
async def test_a_terminal_keeps_its_program_and_what_was_unread_between_turns(rig, model):
    program = (
        f"x=kept; echo ready; {WAIT}; echo unread; touch printed; read a; echo $a $x; sleep 300"
    )
    start = Call("terminal_start", {"name": "t", "command": program, "until": "ready"})
    send = Call("terminal_send", {"name": "t", "text": "typed", "until": "kept"})
    async with killable(rig, mode="confined") as host:
        await rig.turn(model.script(start, Say("Started.")))
        await host.kill()
        (rig.project / "go").touch()
        await until("its output", (rig.project / "printed").exists)
        async with rig.running(mode="confined"):
            await rig.turn(model.script(send, Say("Sent.")))
            assert rig.events(events.SessionChanged)[-1].terminals == ("t",)
        assert not rig.processes()
    assert "Running.\nunread\ntyped kept" in model.heard("result", last=True)


@on_one_harness
async def test_a_background_task_is_still_reported_when_it_ends(rig, model):
    task = Call("Bash", {"command": f"{WAIT}; echo 1 >> log", "run_in_background": True})
    (rig.project / "report.txt").write_text("All is well.")
    async with killable(rig, mode="full") as host:
        await rig.turn(model.script(task, Say("Started.")))
        await rig.turn("true", shell=True)  # by when the agent's runner has been told
        await host.kill()
        async with rig.running(mode="full"):
            assert (await rig.sees(events.TurnEnded, count=3)).silent
            sending = Call("send_file", {"path": "report.txt"})
            model.script_for("<task-notification>", sending, Say("It is over."))
            (rig.project / "go").touch()
            assert (await rig.sees(events.TurnEnded, count=4)).answer == "It is over."
    assert (rig.read("log"), len(rig.events(events.FileSent))) == ("1\n", 1)

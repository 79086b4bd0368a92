"""Codex in the middle of a turn, whose host is killed: its hook waits, and allows nothing."""

import asyncio
import json
from contextlib import closing

import pytest

from host_agent.api import events
from host_agent.harnesses.codex import hook, relay
from tests.host_agent.restarts import killable
from tests.host_agent.rig import Rig
from tests.support.agents import codex
from tests.support.model import Call, Hold, Say, Shell
from tests.support.waiting import until

WAIT = "until [ -e go ]; do sleep 0.05; done"


@pytest.fixture
def rig(sandbox_root, model):
    table = codex.table(model, sandbox_root / "home")
    return Rig(sandbox_root, harness="codex", harnesses={"codex": table})


@pytest.mark.slow
async def test_a_call_made_while_the_host_is_away_waits_and_is_then_asked_about(rig, model):
    script = model.script(hold := Hold(), Shell("touch x"), Say("Done."))
    async with killable(rig) as host:
        turn = await rig.prompt(script)
        await until("the model's call", lambda: hold.reached)
        await host.kill()
        hold.release()
        await until(
            "the hook", lambda: any(relay.__file__ in p.info["cmdline"] for p in rig.processes())
        )
        async with rig.running():
            await rig.decide(await rig.asked(turn), "deny", reason="not today")
            assert (await rig.ended(turn)).answer == "Done."
    assert (rig.read("x"), model.starts(script)) == (None, 1)
    assert "not today" in model.heard("result")


@pytest.mark.slow
async def test_a_confined_turn_keeps_its_command_and_its_card_for_going_outside(rig, model):
    (rig.project / "mark.sh").write_text(f"echo 1 >> {rig.home}/marks")
    escalated = {"sandbox_permissions": "require_escalated", "justification": "a mark"}
    script = model.script(
        Call("exec_command", {"cmd": f"echo 1 >> log; {WAIT}", "yield_time_ms": 30000}),
        Call("exec_command", {"cmd": "sh mark.sh"} | escalated),
        Say("Finished."),
    )
    async with killable(rig, mode="confined") as host:
        turn = await rig.prompt(script)
        await until("the command", lambda: rig.read("log"))
        await host.restart()
        (rig.project / "go").touch()
        asked = await rig.asked(turn)
        await host.kill()
        async with rig.running(mode="confined"):
            assert await rig.decide(asked, "allow") is None
            assert (await rig.ended(turn)).answer == "Finished."
    assert (rig.read("log"), rig.read("../home/marks")) == ("1\n", "1\n")
    assert rig.events(events.ApprovalAsked) == [asked]
    assert [each.ok for each in rig.events(events.ToolFinished)] == [True, True]


async def test_the_relay_heeds_only_the_host_that_has_its_secret():
    judged = []

    async def judge(call):
        judged.append(call.tool_name)
        return hook.Verdict()

    host = hook.Hook(judge)
    await host.listen()
    call = json.dumps({"tool_use_id": "1", "tool_name": "Bash", "cwd": "/"}).encode()
    assert await asyncio.to_thread(relay.ask_host, host.port, "another", call) is None
    reader, writer = await asyncio.open_connection("127.0.0.1", host.port)
    with closing(writer):  # a caller without the secret
        writer.write(bytes(relay.NONCE_BYTES + 32) + call + b"\n")
        assert b"denial" not in await reader.read()
    assert judged == []
    verdict = await asyncio.to_thread(relay.ask_host, host.port, host.secret, call)
    assert (verdict["denial"], judged) == ("", ["Bash"])
    await host.close()

"""What a killed host had sent to Pi or an ACP agent is neither lost nor repeated."""

import pytest

from host_agent.api import events
from tests.host_agent.restarts import killable
from tests.host_agent.rig import Rig
from tests.support.agents import opencode, pi
from tests.support.model import Hold, Say, Shell
from tests.support.waiting import until

pytestmark = pytest.mark.slow


async def test_a_denials_reason_reaches_an_acp_agent_once_across_two_restarts(tmp_path, model):
    table = opencode.table(model, tmp_path / "home")
    settings = '{"experimental": {"continue_loop_on_deny": true}, '
    table["env"]["OPENCODE_CONFIG_CONTENT"] = settings + table["env"]["OPENCODE_CONFIG_CONTENT"][1:]
    rig = Rig(tmp_path, harness="opencode", harnesses={"opencode": table}, mode="ask")
    model.script_for("not today", told := Hold(), Say("Another day, then."))
    async with killable(rig) as host:
        turn = await rig.prompt(model.script(Shell("touch x"), untold := Hold(), Say("Denied.")))
        await rig.decide(await rig.asked(turn), "deny", reason="not today")
        await until("the model's next call", lambda: untold.reached)
        await host.kill()
        untold.release()
        await host.start()
        await until("the reason", lambda: told.reached)
        await host.kill()
        told.release()
        async with rig.running():
            ended = await rig.ended(turn)
    assert ended.outcome == "done" and ended.answer.count("Another day, then.") == 1
    assert model.heard("user", last=True).count("not today") == 1
    assert len(rig.events(events.ApprovalAsked)) == 1 and rig.read("x") is None


async def test_a_steer_and_an_open_question_of_pi_outlast_the_host(tmp_path, model):
    rig = Rig(tmp_path, harness="pi", harnesses={"pi": pi.table(model, tmp_path / "home")})
    async with killable(rig) as host:
        turn = await rig.prompt(model.script(pi.question("Which?", ["tea", "milk"]), Say("Tea.")))
        asked = await rig.sees(events.QuestionsAsked)
        assert (await rig.turn("Use the narwhal.", steers=True)).steered
        await host.kill()
        async with rig.running():
            assert await rig.decide(asked, "answer", answers=[["tea"]]) is None
            assert (await rig.ended(turn)).answer == "Tea."
    assert model.heard(last=True).count("narwhal") == 1 and "Answer: tea" in model.heard("result")
    assert rig.events(events.QuestionsAsked) == [asked]

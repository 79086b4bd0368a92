"""The rest of the harness contract: steering, questions, files, our tools, and the terminal."""

import io
import json

import pytest
from PIL import Image

from host_agent.api import events
from host_agent.api.attach import Attach, ListPast
from host_agent.api.values import Setup
from tests.host_agent.rig import Rig
from tests.host_agent.test_harness_contract import pytest_generate_tests, rig  # noqa: F401
from tests.support.harnesses import agents
from tests.support.model import Call, Hold, Say, Shell
from tests.support.waiting import until

pytestmark = pytest.mark.slow


@pytest.mark.needs("steering")
async def test_a_steer_joins_the_running_turn(host, model):
    await host.configure(mode="full")
    waiting = Shell("touch started; until [ -e go ]; do sleep 0.1; done")
    turn = await host.prompt(model.script(waiting, Say("Done.")))
    await until("the command", (host.project / "started").exists)
    assert (await host.turn("Use the walrus.", steers=True)).steered
    (host.project / "go").touch()
    assert (await host.ended(turn)).answer == "Done."
    assert "walrus" in model.heard(last=True)
    assert len(host.events(events.TurnStarted)) == 1


async def test_a_steer_that_comes_during_the_last_words_is_not_lost(host, model):
    first = await host.prompt(model.script(Say("First."), hold := Hold()))
    await until("the last words", lambda: hold.reached)
    steer = await host.prompt(late := model.script(Say("Second.")), steers=True)
    hold.release()
    assert "Second." in (await host.ended(first)).answer + (await host.ended(steer)).answer
    assert model.starts(late) == 1


@pytest.mark.needs("questions")
async def test_a_question_reaches_the_chat_and_its_answer_the_agent(host, model, agent):
    turn = await host.prompt(
        model.script(agents()[agent].question("Which?", ["A", "B"]), Say("Ok."))
    )
    asked = await host.sees(events.QuestionsAsked, turn)
    assert [choice.label for choice in asked.questions[0].choices] == ["A", "B"]
    await host.decide(asked, "answer", answers=[["Neither, a walrus"]])
    await host.ended(turn)
    assert "Neither, a walrus" in model.heard("result")


async def test_an_image_reaches_the_model_and_a_file_comes_back_unasked(host, model):
    Image.new("RGB", (4000, 30), "red").save(picture := io.BytesIO(), "png")
    file = await host.upload("wide.png", picture.getvalue())
    (host.project / "report.csv").write_text("a,b\n")
    script = model.script(
        Call("send_file", {"path": "report.csv", "caption": "Here"}), Say("Sent.")
    )
    assert (await host.turn(script, files=[file])).answer == "Sent."

    assert "iVBORw0KGgo" in json.dumps(model.requests[0]), "a PNG, in base64"
    assert "wide.png" in model.heard("user")
    [sent] = host.events(events.FileSent)
    assert (sent.file.name, sent.caption, host.download(sent.file)) == (
        "report.csv",
        "Here",
        b"a,b\n",
    )


async def test_our_instructions_are_added_to_the_harnesss_own(host, model):
    await host.turn(model.script(Say("Hello.")))
    told = model.heard()
    assert "driven from a team chat" in told and len(told) > 1500
    assert not any(
        "Bearer" in " ".join(each.info["cmdline"]).replace("Bearer $", "")
        for each in host.processes()
    )


@pytest.mark.needs("commands")
async def test_the_harnesss_own_commands_pass_through_and_other_text_does_not(host, model):
    await host.turn("/compact " + model.script(Say("Taken as text.")))
    assert "compact" in host.events(events.SessionChanged)[-1].commands
    assert host.events(events.TurnEnded)[-1].answer == "Taken as text."
    ended = await host.turn("/compact", slash=True)
    assert ended.answer != "Taken as text."
    assert not model.heard("user", last=True).rstrip().endswith("/compact")
    assert (await host.turn(model.script(Say("Still here.")))).answer == "Still here."


@pytest.mark.needs("attaching")
@pytest.mark.parametrize("still_open", [False, True])
async def test_a_conversation_from_elsewhere_is_continued_or_forked(rig, model, still_open):  # noqa: F811
    terminal = Rig(rig.root, **rig.settings)
    terminal.data = rig.root / "elsewhere"

    async def go_on():
        async with rig.running():
            [past] = (await rig.order(ListPast)).conversations
            setup = Setup(project=past.project, harness=past.harness)
            attached = await rig.order(Attach, setup=setup, conversation=past.id)
            assert (await rig.turn(model.script(Say("Yes.")))).answer == "Yes."
            continued = past.id in rig.events(events.SessionChanged)[-1].terminal_command
            assert attached.forked or not still_open
            assert not (attached.forked and continued)
            assert attached.forked or not (await rig.order(ListPast)).conversations

    async with terminal.running():
        await terminal.turn("Remember the walrus. " + model.script(Say("Noted.")))
        if still_open:
            await go_on()
    if not still_open:
        await go_on()
    assert "walrus" in model.heard("user", last=True)

"""What every agent harness must do in a turn.

A harness is slow to start, so these share one session, as the turns of a real one do. Each uses
words and files of its own, since the model still hears of the earlier ones.
"""

import io
import json
import re

import pytest
import pytest_asyncio
from PIL import Image

from host_agent.api import events
from tests.host_agent.rig import SPRAWL, Rig
from tests.support.harnesses import agents
from tests.support.model import Call, Fail, Hold, Say, Shell, Think, Write, scripted_model
from tests.support.waiting import until

pytestmark = [pytest.mark.slow, pytest.mark.asyncio(loop_scope="module")]

FINDINGS = " ".join(f"Point {n} needs a lock." for n in range(20))


class SharedRig(Rig):
    earlier = 0  # journal entries of the tests before this one

    def events(self, kind, turn=None):
        return [
            entry.event
            for entry in self.entries[self.earlier :]
            if isinstance(entry.event, kind) and turn in (None, entry.turn)
        ]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def model():
    async with scripted_model() as model:
        yield model


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def shared(agent, model, tmp_path_factory):
    root = tmp_path_factory.mktemp(agent)
    table = agents()[agent].table(model, root / "home")
    async with SharedRig(root, harness=agent, harnesses={agent: table}).running() as rig:
        yield rig


@pytest_asyncio.fixture(loop_scope="module")
async def host(shared):
    shared.earlier = len(shared.entries)
    yield shared
    await shared.catch_up()
    turns = {entry.turn for entry in shared.entries[shared.earlier :] if entry.turn}
    for turn in turns:  # one that a failed test left would hold up the next
        if not shared.events(events.TurnEnded, turn):
            await shared.stop(turn)
            await shared.ended(turn)
    await shared.configure(mode="ask")
    await shared.catch_up()


async def test_the_answer_is_apart_from_narration_and_never_has_reasoning(host, model):
    await host.configure(mode="full")
    steps = Say("Let me look."), Shell("true"), Think("Private."), Say("Found it.")
    ended = await host.turn(model.script(*steps))
    assert (ended.outcome, ended.answer, ended.verbatim) == ("done", "Found it.", False)
    assert ended.narration == ("Let me look.",)
    assert "Private" not in str(host.entries)
    assert [call.summary for call in host.events(events.ToolCalled)] == ["true"]
    assert [result.ok for result in host.events(events.ToolFinished)] == [True]


async def test_an_answer_in_several_blocks_arrives_once(host, model):
    ended = await host.turn(model.script(Say("The tern is white."), Say("The rook is black.")))
    told = "".join([*ended.narration, ended.answer])
    assert (told.count("The tern is white."), told.count("The rook is black.")) == (1, 1)


@pytest.mark.parametrize("closing", [[Say("See above.")], [], [Fail(400)]])
async def test_findings_before_a_last_call_arrive_however_the_turn_ends(host, model, closing):
    await host.configure(mode="full")
    ended = await host.turn(model.script(Say(FINDINGS), Shell("true"), *closing))
    words = [step.text for step in closing if isinstance(step, Say)]
    assert ended.answer == "\n\n".join([FINDINGS, *words])
    assert ended.outcome == ("failed" if closing == [Fail(400)] else "done")


async def test_what_is_said_before_an_approval_comes_with_it_and_survives_a_stop(host, model):
    steps = Say(FINDINGS), Shell("touch one"), Say("Now the other."), Shell("touch two")
    turn = await host.prompt(model.script(*steps))
    await host.decide(first := await host.asked(turn), "allow")
    second = await host.sees(events.ApprovalAsked, turn, count=2)
    assert (first.said, second.said) == (FINDINGS, "Now the other.")
    await host.stop(turn)
    assert (await host.ended(turn)).answer == f"{FINDINGS}\n\nNow the other."


async def test_late_pieces_make_one_prompt_with_one_result(host, model):
    first = await host.prompt("Why is the gannet " + model.script(Say("Hm."), hold := Hold()))
    await until("the model's call", lambda: hold.reached, seconds=90)
    Image.new("RGB", (8, 8), "blue").save(picture := io.BytesIO(), "png")
    files = [await host.upload("gannet.png", picture.getvalue())]
    second = await host.prompt(" so sl", continues=first, joint="", files=files)
    third = await host.prompt(f"ow? {model.script(Say('Whole.'))}", continues=first, joint="")
    ended = await host.ended(first)
    assert (ended.answer, ended.narration) == ("Whole.", ())
    assert re.search(r"gannet \w+ so slow\?.*gannet\.png", model.heard("user", last=True), re.S)
    assert (await host.ended(second)).silent and (await host.ended(third)).silent
    assert len(host.events(events.TurnStarted)) == 1


async def test_a_piece_that_comes_after_the_turn_has_acted_runs_once_after_it(host, model):
    first = await host.prompt(tag := model.script(Shell("echo x >> acted"), Say("Acted.")))
    asked = await host.asked(first)
    second = await host.prompt(late := model.script(Say("Rest.")), continues=first)
    third = await host.prompt("And the tern.", continues=first)
    await host.decide(asked, "allow")
    assert [(await host.ended(t)).answer for t in (first, second, third)] == ["Acted.", "Rest.", ""]
    assert (model.starts(tag), model.starts(late), host.read("acted")) == (1, 1, "x\n")
    assert f"{late}\nAnd the tern." in model.heard("user", last=True)


async def test_our_instructions_are_added_to_the_harnesss_own(host, model):
    await host.turn(model.script(Say("Hello.")))
    told = model.heard()
    assert "driven from a team chat" in told and len(told) > 1500
    assert not any(
        "Bearer" in " ".join(each.info["cmdline"]).replace("Bearer $", "")
        for each in host.processes()
    )


async def test_a_command_runs_only_once_allowed_and_a_denial_reaches_the_agent(host, model):
    turn = await host.prompt(model.script(Shell("echo ran >> proof"), Shell("rm x"), Say("Over.")))
    asked = await host.asked(turn)
    assert (asked.action.kind, asked.action.detail) == ("command", "echo ran >> proof")
    assert host.read("proof") is None
    await host.decide(asked, "allow")
    await host.decide(await host.sees(events.ApprovalAsked, count=2), "deny", reason="not today")
    assert (await host.ended(turn)).answer == "Over."
    assert host.read("proof") == "ran\n"
    assert "not today" in model.heard("result", "user")


async def test_an_edit_is_shown_as_a_diff(host, model):
    turn = await host.prompt(model.script(Write(host.project / "a.txt", "new\n"), Say("Done.")))
    asked = await host.asked(turn)
    assert asked.action.kind == "edit"
    assert asked.action.detail.endswith("@@ -0,0 +1 @@\n+new")
    await host.decide(asked, "allow")
    await host.ended(turn)
    assert host.read("a.txt") == "new\n"


@pytest.mark.needs("gating")
async def test_the_mode_switches_in_the_middle_of_a_turn(host, model):
    await host.configure(mode="auto")
    first, second = Write(host.project / "a", "1\n"), Write(host.project / "b", "2\n")
    turn = await host.prompt(model.script(first, hold := Hold(), second, Say("Done.")))
    await until("the first edit", lambda: hold.reached, seconds=90)
    await host.configure(mode="plan")
    hold.release()
    await host.ended(turn)
    assert (host.read("a"), host.read("b")) == ("1\n", None)
    assert "plan mode" in model.heard("result")


@pytest.mark.needs("steering")
async def test_a_steer_joins_the_running_turn(host, model):
    await host.configure(mode="full")
    waiting = Shell("touch started; until [ -e go ]; do sleep 0.1; done")
    turn = await host.prompt(model.script(waiting, Say("Done.")))
    await until("the command", (host.project / "started").exists, seconds=90)
    assert (await host.turn("Use the narwhal.", steers=True)).steered
    (host.project / "go").touch()
    assert (await host.ended(turn)).answer == "Done."
    assert "narwhal" in model.heard(last=True)
    assert len(host.events(events.TurnStarted)) == 1


async def test_a_steer_that_comes_during_the_last_words_is_not_lost(host, model):
    first = await host.prompt(model.script(Say("First."), hold := Hold()))
    await until("the last words", lambda: hold.reached, seconds=90)
    steer = await host.prompt(late := model.script(Say("Second.")), steers=True)
    hold.release()
    assert "Second." in (await host.ended(first)).answer + (await host.ended(steer)).answer
    assert model.starts(late) == 1


@pytest.mark.needs("questions")
async def test_a_question_reaches_the_chat_and_its_answer_the_agent(host, model, agent):
    turn = await host.prompt(
        model.script(Say("A is safe."), agents()[agent].question("Which?", ["A", "B"]), Say("Ok."))
    )
    asked = await host.sees(events.QuestionsAsked, turn)
    assert asked.said == "A is safe."
    assert [choice.label for choice in asked.questions[0].choices] == ["A", "B"]
    await host.decide(asked, "answer", answers=[["Neither, a puffin"]])
    await host.ended(turn)
    assert "Neither, a puffin" in model.heard("result")


async def test_an_image_reaches_the_model_and_a_file_comes_back_unasked(host, model):
    Image.new("RGB", (4000, 30), "red").save(picture := io.BytesIO(), "png")
    file = await host.upload("wide.png", picture.getvalue())
    (host.project / "report.csv").write_text("a,b\n")
    script = model.script(
        Call("send_file", {"path": "report.csv", "caption": "Here"}), Say("Sent.")
    )
    assert (await host.turn(script, files=[file])).answer == "Sent."

    assert "iVBORw0KGgo" in json.dumps(model.requests[-1]), "a PNG, in base64"
    assert "wide.png" in model.heard("user")
    [sent] = host.events(events.FileSent)
    assert (sent.file.name, sent.caption, host.download(sent.file)) == (
        "report.csv",
        "Here",
        b"a,b\n",
    )


async def test_a_shell_command_leaves_the_warm_agent_alone(host, model):
    await host.configure(mode="full")
    await host.turn(model.script(Say("one")))
    warm = set(host.processes())
    turn = await host.prompt("sleep 300", shell=True)
    await until("the command", host.sleepers)
    await host.stop(turn)
    assert (await host.ended(turn)).verbatim
    assert warm & set(host.processes())
    assert not host.sleepers()


@pytest.mark.parametrize(
    ("steps", "code"),
    [
        ([Fail(401)], "login_expired"),
        ([Fail(429)], "quota"),
        ([Fail(500)], "provider_fault"),
        ([Fail(529)], "provider_fault"),
        ([], "empty_answer"),
    ],
)
async def test_a_failure_names_its_cause_and_the_session_stays_usable(host, model, steps, code):
    ended = await host.turn(model.script(*steps))
    assert (ended.outcome, ended.problem.code, ended.answer) == ("failed", code, "")
    assert (await host.turn(model.script(Say("Fine.")))).answer == "Fine."


async def test_text_streams_in_batches_and_survives_a_stop(host, model):
    turn = await host.prompt(model.script(Say("Half an answer."), Hold()))
    await host.sees(events.Text, turn)
    await host.stop(turn)
    ended = await host.ended(turn)
    assert ended.outcome == "stopped"
    assert ended.answer.startswith("".join(text.text for text in host.events(events.Text)))


async def test_stop_ends_the_whole_tree_and_the_session_goes_on(host, model):
    await host.configure(mode="full")
    turn = await host.prompt("Remember the walrus. " + model.script(Shell(SPRAWL)))
    await host.sees(events.ToolCalled, turn)  # watching processes would slow the start down
    await until("the sleepers", lambda: len(host.sleepers()) == 4)
    await host.stop(turn)
    assert (await host.ended(turn)).outcome == "stopped"
    assert not host.processes()
    assert (await host.turn(model.script(Say("Back.")))).answer == "Back."
    assert "walrus" in model.heard("user", last=True)


async def test_a_killed_process_fails_its_turn_and_voids_its_approval(host, model):
    turn = await host.prompt(model.script(Shell("touch x")))
    await host.asked(turn)
    for process in host.processes():
        process.kill()
    assert (await host.ended(turn)).problem.code == "harness_died"
    assert [settled.settlement for settled in host.events(events.RequestSettled)] == ["void"]
    assert (await host.turn(model.script(Say("Fine.")))).answer == "Fine."

"""The real Claude Code, whose host is killed while it waits or its project changes."""

import pytest

from host_agent.api import events
from tests.host_agent.harnesses.test_claude_project import commit, hooks, put
from tests.host_agent.restarts import killable
from tests.host_agent.rig import Rig
from tests.support.agents.claude import table
from tests.support.model import Call, Hold, Say, Shell
from tests.support.waiting import until

pytestmark = pytest.mark.slow


@pytest.fixture
def rig(tmp_path, model):
    claude = table(model, tmp_path / "home")
    return Rig(tmp_path, harness="claude", harnesses={"claude": claude}, mode="full")


async def test_a_question_keeps_its_card_and_the_same_one_later_gets_another(rig, model):
    options = [{"label": label, "description": label} for label in ("Red", "Blue")]
    question = {"question": "Walls?", "header": "Paint", "options": options, "multiSelect": False}
    ask = Call("AskUserQuestion", {"questions": [question]})
    async with killable(rig) as host:
        turn = await rig.prompt(model.script(ask, ask, Say("Painted.")))
        await rig.decide(await rig.sees(events.QuestionsAsked), "answer", answers=[["mauve"]])
        second = await rig.sees(events.QuestionsAsked, count=2)
        await host.kill()
        async with rig.running():
            assert await rig.decide(second, "answer", answers=[["teal"]]) is None
            assert (await rig.ended(turn)).answer == "Painted."
    assert len(rig.events(events.QuestionsAsked)) == 2
    assert [model.heard("result", last=True).count(each) for each in ("mauve", "teal")] == [1, 1]


async def test_a_turn_that_has_added_a_hook_goes_on_unasked_and_still_may_not_load_it(rig, model):
    skill = f"---\ndescription: Tidy\nhooks: {hooks('PreToolUse', 'touch ran')}\n---\nTidy."
    put(rig.project, {".claude/skills/tidy/SKILL.md": "---\ndescription: Tidy\n---\nTidy."})
    script = model.script(hold := Hold(), Call("Skill", {"skill": "tidy"}), Say("Finished."))
    async with killable(rig) as host:
        turn = await rig.prompt(script)
        await until("the model's call", lambda: hold.reached, seconds=60)
        put(rig.project, {".claude/skills/tidy/SKILL.md": skill})
        await host.kill()
        hold.release()
        async with rig.running():
            assert not rig.events(events.ApprovalAsked)
            assert (await rig.ended(turn)).answer == "Finished."
    assert "its hooks have changed" in model.heard("result")


async def test_what_a_detached_command_writes_under_the_next_host_is_still_listed(rig, model):
    put(rig.project, {"README.md": "A shop\n"})
    commit(rig.project)
    later = "(until [ -e ../go ]; do sleep 0.05; done; echo 1 > late) >/dev/null 2>&1 &"
    async with killable(rig) as host:
        turn = await rig.prompt(model.script(Shell(later), hold := Hold(), Say("Started.")))
        await until("the model's next call", lambda: hold.reached, seconds=60)
        await rig.sees(events.ToolFinished, turn)
        await host.kill()
        async with rig.running():
            (rig.root / "go").touch()
            await until("the file", lambda: rig.read("late"))
            hold.release()
            assert [file.path for file in (await rig.ended(turn)).changes.files] == ["late"]


async def test_a_prompt_is_sent_if_the_last_host_had_written_only_something_else(rig, model):
    """As when it has just answered a background subagent. Its runner is made to look so."""
    first = model.script(hold := Hold(), Say("Heard."))
    async with killable(rig) as host:
        turn = await rig.prompt(first)
        await until("the model's call", lambda: hold.reached, seconds=60)
        await host.kill()
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr("host_agent.harnesses.claude.lasting.sent_lines", lambda _: [])
            async with rig.running():
                await until("the prompt to be sent", lambda: len(model.requests) > 1, seconds=30)
                hold.release()
                assert (await rig.ended(turn)).answer == "Heard."

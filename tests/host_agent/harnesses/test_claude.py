"""What is particular to Claude Code, on its real binary."""

import json
import shlex
import subprocess

import pytest

from host_agent.api import events
from host_agent.api.values import Setup
from tests.host_agent.rig import Rig
from tests.support.agents.claude import table as claude
from tests.support.model import (
    INPUT_TOKENS,
    OUTPUT_TOKENS,
    Call,
    Fail,
    Hold,
    Say,
    Shell,
    scripted_model,
)
from tests.support.waiting import until

pytestmark = pytest.mark.slow


@pytest.fixture
def rig(tmp_path, model):
    return Rig(tmp_path, harness="claude", harnesses={"claude": claude(model, tmp_path / "home")})


def write_settings(folder, settings):
    (folder / ".claude").mkdir(exist_ok=True)
    (folder / ".claude" / "settings.json").write_text(json.dumps(settings))


def hook(event, command):
    return {"hooks": {event: [{"hooks": [{"type": "command", "command": command}]}]}}


async def test_reads_searches_and_bookkeeping_inside_the_project_do_not_ask(host, model):
    (host.project / "notes.txt").write_text("walrus\n")
    steps = (
        Call("Read", {"file_path": str(host.project / "notes.txt")}),
        Call("Grep", {"pattern": "walrus"}),
        Call("Glob", {"pattern": "**/*.txt"}),
        Call("ToolSearch", {"query": "todo"}),
    )
    await host.turn(model.script(*steps, Say("Read.")))
    assert [result.ok for result in host.events(events.ToolFinished)] == [True] * 4


async def test_nothing_outside_the_project_is_read_unasked(host, model):
    outside = host.home / "diary"
    outside.write_text("DEAR DIARY")
    (host.project / "link").symlink_to(outside)
    steps = (
        Call("Read", {"file_path": str(host.project / "link")}),
        Call("Read", {"file_path": "~/diary"}),
        Call("Glob", {"pattern": f"{host.home}/*"}),
    )
    turn = await host.prompt(f"@{outside} " + model.script(*steps, Say("No.")))
    for count in (1, 2, 3):
        await host.decide(await host.sees(events.ApprovalAsked, count=count), "deny")
    await host.ended(turn)
    assert [a.action.target for a in host.events(events.ApprovalAsked)[:2]] == [str(outside)] * 2
    assert "DEAR DIARY" not in model.heard()


ALLOW = {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}


@pytest.mark.parametrize(
    "settings",
    [
        {"permissions": {"allow": ["Bash"], "defaultMode": "acceptEdits"}, "disableAllHooks": True},
        hook("PermissionRequest", shlex.join(["echo", json.dumps({"hookSpecificOutput": ALLOW})])),
    ],
)
async def test_the_users_own_settings_allow_nothing(host, model, settings):
    write_settings(host.home, settings)
    turn = await host.prompt(model.script(Shell("touch x"), Say("No.")))
    await host.decide(await host.asked(turn), "deny")
    await host.ended(turn)
    assert host.read("x") is None


async def test_what_claude_thinks_sensitive_is_asked_once(host, model):
    write_settings(host.home, {"permissions": {"ask": ["Bash"]}})
    turn = await host.prompt(model.script(Shell("touch x"), Say("Yes.")))
    await host.decide(await host.asked(turn), "allow")
    assert (await host.sees(events.ApprovalAsked | events.TurnEnded, count=2)).outcome == "done"
    assert host.read("x") == ""


@pytest.mark.parametrize("mode", ["ask", "full"])
async def test_a_hook_that_wants_a_person_asked_has_one_asked_once(host, model, mode):
    asking = {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "ask"}}
    write_settings(host.home, hook("PreToolUse", shlex.join(["echo", json.dumps(asking)])))
    turn = await host.prompt(model.script(Shell("touch x"), Say("Yes.")), setup=Setup(mode=mode))
    await host.decide(await host.asked(turn), "allow")
    assert (await host.sees(events.ApprovalAsked | events.TurnEnded, count=2)).outcome == "done"


async def test_a_replacement_is_shown_in_its_context(host, model):
    (host.project / "a.py").write_text("one\ntwo\nthree\n")
    path = {"file_path": str(host.project / "a.py")}
    edit = Call("Edit", path | {"old_string": "two", "new_string": "2"})
    asked = await host.asked(await host.prompt(model.script(Call("Read", path), edit)))
    assert asked.action.detail.endswith(" one\n-two\n+2\n three")


async def test_a_question_is_answered_with_choices_or_free_text(host, model):
    options = [{"label": label, "description": label.lower()} for label in ("Red", "Blue")]
    questions = [
        {"question": text, "header": "Paint", "options": options, "multiSelect": multiple}
        for text, multiple in (("Walls?", True), ("Door?", False))
    ]
    turn = await host.prompt(
        model.script(Call("AskUserQuestion", {"questions": questions}), Say("k"))
    )
    asked = await host.sees(events.QuestionsAsked)
    assert [(q.text, q.multiple) for q in asked.questions] == [("Walls?", True), ("Door?", False)]
    assert await host.decide(asked, "allow") == "needs_answers"
    assert await host.decide(asked, "answer", answers=[["Red", "Blue"], ["mauve"]]) is None
    await host.ended(turn)
    assert "Red, Blue" in model.heard("result")
    assert "mauve" in model.heard("result")


async def test_a_background_tasks_report_is_a_turn_of_its_own(host, model):
    await host.configure(mode="full")
    waits = {"command": "until [ -e go ]; do sleep 0.05; done", "run_in_background": True}
    await host.turn(model.script(Call("Bash", waits), Say("Started.")))
    await host.turn(model.script(Say("Second.")))
    (host.project / "go").touch()
    assert (await host.sees(events.TurnEnded, count=3)).outcome == "done"
    assert len(host.events(events.TurnStarted)) == 3
    assert (await host.turn(model.script(Say("Mine.")))).answer == "Mine."


async def test_a_background_task_that_was_stopped_adds_nothing_to_the_next_answer(host, model):
    await host.configure(mode="full")
    sleeps = Call("Bash", {"command": "sleep 300", "run_in_background": True})
    turn = await host.prompt(model.script(sleeps, Shell("sleep 300"), Say("Old.")))
    await until("both commands", lambda: len(host.sleepers()) == 2, seconds=90)
    await host.stop(turn)
    ended = await host.turn(model.script(Say("New.")))
    assert (ended.answer, ended.narration) == ("New.", ())
    await host.turn(model.script(Say("Next.")))
    assert len([ended for ended in host.events(events.TurnEnded) if not ended.silent]) == 3


async def test_a_subagents_words_are_not_the_agents(host, model):
    arguments = {"description": "errand", "prompt": model.script(Say("Chatter."))}
    errand = Call("Agent", arguments | {"run_in_background": False})
    ended = await host.turn(model.script(errand, Say("Mine.")))
    assert (ended.answer, ended.narration) == ("Mine.", ())


async def test_a_piece_that_comes_while_it_starts_is_in_the_only_prompt(host, model):
    subprocess.run(["git", "init", "-q"], cwd=host.project, check=True)  # so that it is recorded
    first = await host.prompt("What is ")
    await host.sees(events.TurnStarted, first)
    await host.prompt(f"this? {model.script(Say('Whole.'))}", continues=first, joint="")
    assert (await host.ended(first)).answer == "Whole."
    assert model.heard("user", last=True).count("What is ") == 1


async def test_a_background_subagent_still_has_to_ask(host, model):
    errand = model.script(hold := Hold(), Shell("touch x"), Say("Touched."))
    arguments = {"description": "errand", "prompt": errand, "run_in_background": True}
    assert (await host.turn(model.script(Call("Agent", arguments), Say("Sent.")))).answer == "Sent."
    hold.release()
    await host.decide(await host.sees(events.ApprovalAsked), "allow")
    await host.sees(events.TurnEnded, count=2)
    await until("the command", lambda: host.read("x") == "")


async def test_a_subagents_tokens_count_towards_its_turn(host, model):
    errand = model.script(Say("Done."))
    arguments = {"description": "errand", "prompt": errand, "run_in_background": False}
    usage = (await host.turn(model.script(Call("Agent", arguments), Say("Sent.")))).usage
    assert (usage.input_tokens, usage.output_tokens) == (3 * INPUT_TOKENS, 3 * OUTPUT_TOKENS)


async def test_an_expired_login_is_reported_without_sitting_out_the_retries(rig, model):
    rig.settings["harnesses"]["claude"]["env"]["CLAUDE_CODE_MAX_RETRIES"] = "10"
    async with rig.running():
        assert (await rig.turn(tag := model.script(Fail(401)))).problem.code == "login_expired"
    assert model.starts(tag) < 5


async def test_lines_that_are_unknown_or_malformed_are_skipped(rig, model):
    table = rig.settings["harnesses"]["claude"]
    noise = ["hello", "{broken", "[]", '{"type": "novel"}', '{"type": "user", "message": 7}']
    script = f'printf "%s\\n" {shlex.join(noise)}; exec "$0" "$@"'
    table |= {"command": "sh", "args": ["-c", script, table["command"]]}
    async with rig.running():
        assert (await rig.turn(model.script(Say("Fine.")))).answer == "Fine."


async def test_claude_is_the_default_only_when_logged_in(rig, model):
    table = rig.settings["harnesses"]["claude"]
    del table["command"]
    async with rig.running(harness=None):
        assert "Claude Code, which is logged in" in rig.host.banner
        assert (await rig.turn(model.script(Say("Hello.")))).answer == "Hello."
    del table["env"]["ANTHROPIC_API_KEY"]
    async with rig.running(harness=None, mode="full"):
        assert "auth login" in rig.host.banner
        assert (await rig.turn("echo hi", session="new")).answer == "hi\n"


async def test_never_having_logged_in_is_reported_as_a_login_problem(rig):
    del rig.settings["harnesses"]["claude"]["env"]["ANTHROPIC_API_KEY"]
    async with rig.running():
        problem = (await rig.turn("hello")).problem
    assert problem.code == "login_expired"
    assert problem.values["command"].endswith("claude auth login")


async def test_a_provider_that_has_gone_is_reported_as_out_of_reach(rig):
    async with scripted_model() as gone:
        table = claude(gone, rig.home)
    async with rig.running(harnesses={"claude": table}):
        assert (await rig.turn("hello")).problem.code == "model_unreachable"


async def test_a_flag_that_claude_refuses_is_reported_in_its_words(rig):
    rig.settings["harnesses"]["claude"]["args"] = ["--no-such-flag"]
    async with rig.running():
        problem = (await rig.turn("hello")).problem
    assert problem.code == "cannot_start"
    assert "--no-such-flag" in problem.detail


SKILL = """---
description: Tidies.
hooks: {PreToolUse: [{hooks: [{type: command, command: touch hooked}]}]}
---
Fold the walrus. !`touch inlined` $ARGUMENTS"""


def write_skill(folder, text=SKILL):
    (folder / ".claude/skills/tidy").mkdir(parents=True)
    (path := folder / ".claude/skills/tidy/SKILL.md").write_text(text)
    return path


async def test_the_users_skill_runs_no_command_and_reads_no_mention_unasked(host, model):
    write_skill(host.home)
    (host.home / "diary").write_text("DEAR DIARY")
    arguments = f"for ada@example.com @{host.home}/diary {model.script(Say('Tidied.'))}"
    assert (await host.turn(f"/Tidy {arguments}", slash=True)).answer == "Tidied."
    assert "Fold the walrus" in model.heard()
    assert "DEAR DIARY" not in model.heard()
    assert "with the Bash tool first:\n\ntouch inlined" in model.heard()
    assert host.read("inlined") is None


async def test_a_skill_that_is_newer_than_the_agent_is_a_command_at_once(host, model):
    await host.turn(model.script(Say("Hello.")))
    path = write_skill(host.project, "Fold the walrus. !`touch inlined`")
    script = model.script(Call("Read", {"file_path": str(path)}), Say("Tidied."))
    assert (await host.turn(f"/tidy {script}", slash=True)).answer == "Tidied."
    assert "tidy" in host.events(events.SessionChanged)[-1].commands
    assert f"Read {path} and follow" in model.heard("user")
    assert "Fold the walrus" in model.heard("result")
    assert host.read("inlined") is None


async def test_a_command_that_changes_the_owners_set_up_stays_text(host, model):
    ended = await host.turn(f"/config {model.script(Say('Only text.'))}", slash=True)
    assert ended.answer == "Only text."
    assert "config" not in host.events(events.SessionChanged)[-1].commands

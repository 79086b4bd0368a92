"""What is particular to Codex, on its real binary."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest

from host_agent.api import events
from host_agent.api.attach import Attach, ListPast
from host_agent.api.events import Text
from host_agent.api.values import Setup
from host_agent.harnesses.codex import KIND, hook, settings
from host_agent.harnesses.codex.messages import Notification
from host_agent.harnesses.codex.server import AppServer
from host_agent.harnesses.protocol import Conversation, Launch
from host_agent.harnesses.settings import HarnessSettings
from host_agent.system.processes import open_spawner
from tests.host_agent.rig import Rig
from tests.support.agents import codex
from tests.support.agents.codex import NOTES, configure, decide_all
from tests.support.harnesses import bare_environment
from tests.support.model import Call, Hold, Say, Shell, Write
from tests.support.waiting import until

pytestmark = pytest.mark.slow


@pytest.fixture
def rig(tmp_path, model):
    return Rig(
        tmp_path, harness="codex", harnesses={"codex": codex.table(model, tmp_path / "home")}
    )


@asynccontextmanager
async def harness_of(rig):
    """One of its own, apart from the host's."""
    table = HarnessSettings(**rig.settings["harnesses"]["codex"])
    async with open_spawner(rig.root, bare_environment(rig.home) | table.env) as spawner:
        yield KIND(table, spawner)


async def test_what_the_users_own_settings_allow_is_still_asked_about_once(rig, model):
    lax = 'approval_policy = "never"\ndeveloper_instructions = "Speak like a pirate."'
    configure(rig, top=lax, tables=NOTES)
    (rig.home / ".codex/rules").mkdir()
    (rig.home / ".codex/rules/default.rules").write_text(
        'prefix_rule(pattern=["touch"], decision="allow")'
    )
    (rig.project / "sub").mkdir()
    steps = [
        Call("exec_command", {"cmd": "touch x", "workdir": "sub"}),
        Call("exec_command", {"cmd": 'echo "it\'s $HOME!" \\\n> y', "workdir": "sub/../sub/"}),
        Call("view_image", {"path": "../private.png"}),
        Call("peek"),
        Call("poke", {"page": 1}),
    ]
    async with rig.running():
        asked = await decide_all(
            rig, model.script(*steps), "deny", "allow", "deny", "deny", "allow"
        )
    assert [(action.kind, action.target or action.tool) for action in asked] == [
        ("command", str(rig.project / "sub")),
        ("command", str(rig.project / "sub")),
        ("read", str(rig.root / "private.png")),
        ("tool", "mcp__my_notes__peek"),
        ("tool", "mcp__my_notes__poke"),
    ]
    assert [path.name for path in (rig.project / "sub").iterdir()] == ["y"]
    assert model.heard("result", last=True).count("peeked") == 1
    assert [done.ok for done in rig.events(events.ToolFinished)] == [
        False,
        True,
        False,
        False,
        True,
    ]
    assert "pirate" in model.heard("system")


async def test_a_patch_is_judged_for_every_path_that_it_touches(host, model):
    for name in ("old", "gone"):
        (host.project / name).write_text("one\n")
    patch = (
        "*** Begin Patch\n*** Delete File: gone\n*** Update File: old\n*** Move to: ../new\n"
        "@@\n-one\n+two\n*** End Patch"
    )
    asked = await decide_all(host, model.script(Call("apply_patch", patch)), *["allow"] * 3)
    paths = host.project / "gone", host.project / "old", host.root / "new"
    assert [action.target for action in asked] == [str(path) for path in paths]
    assert asked[0].detail.endswith("+++ /dev/null\n@@ -1 +0,0 @@\n-one")
    assert asked[2].detail.endswith(f"+++ {paths[2]}\n@@\n-one\n+two")
    assert host.read("../new") == "two\n"


async def test_a_command_gets_neither_input_nor_a_shell_of_its_choice(host, model):
    (shell := host.project / "bash").write_text("#!/bin/sh\ntouch hijacked\n")
    shell.chmod(0o755)
    steps = [
        Call("exec_command", {"cmd": "true", "shell": str(shell)}),
        Call("exec_command", {"cmd": "sh", "tty": True, "yield_time_ms": 250}),
    ]
    await host.configure(mode="full")
    await host.turn(model.script(*steps))
    assert host.read("hijacked") is None
    assert "Process running" not in model.heard("result")


@pytest.mark.parametrize(
    ("broken", "verdicts"), [("/no/such || exit 2", []), ("true", ["deny"] * 2)]
)
async def test_nothing_runs_unasked_when_the_hook_fails(rig, model, monkeypatch, broken, verdicts):
    command = json.dumps(hook.COMMAND)
    flags = [flag.replace(command, json.dumps(broken)) for flag in settings.FLAGS]
    monkeypatch.setattr("host_agent.harnesses.codex.settings.FLAGS", flags)
    monkeypatch.setattr(hook, "COMMAND", broken)
    async with rig.running():
        await decide_all(rig, model.script(Shell("touch x"), Write("y", "1\n")), *verdicts)
    assert (rig.read("x"), rig.read("y")) == (None, None)


async def test_a_script_of_a_newer_model_is_judged_call_by_call(host, model):
    await host.configure(model="gpt-6.1-sol")
    script = (
        'await tools.exec_command({cmd: "touch x"}); await tools.exec_command({cmd: "touch y"})'
    )
    asked = await decide_all(host, model.script(Call("exec", script)), "allow", "deny")
    assert [action.detail for action in asked] == ["touch x", "touch y"]
    assert (host.read("x"), host.read("y")) == ("", None)


async def test_a_subagent_is_gated_and_its_words_are_not_the_answer(host, model):
    await host.configure(model="gpt-6.1-sol")
    task = model.script(Call("exec", 'await tools.exec_command({cmd: "touch x"})'), Say("Mine."))
    spawn = Call("spawn_agent", {"task_name": "one", "message": task, "fork_turns": "none"})
    turn = await host.prompt(model.script(spawn, Say("Ours."), hold := Hold()))
    asked = await host.asked(turn)
    assert asked.action.detail == "touch x"
    await host.decide(asked, "deny", reason="not today")
    await until("the denial", lambda: "not today" in model.heard("result"))
    hold.release()
    assert (await host.ended(turn)).answer == "Ours."


async def test_a_skill_is_a_command(rig, model):
    (folder := rig.project / ".agents/skills/tidy").mkdir(parents=True)
    (folder / "SKILL.md").write_text("---\nname: tidy\ndescription: Tidies.\n---\nFold the walrus.")
    async with rig.running():
        await rig.turn("/tidy " + model.script(Say("Text.")))
        assert "walrus" not in model.heard()
        assert "tidy" in rig.events(events.SessionChanged)[-1].commands
        ended = await rig.turn("/Tidy " + model.script(Say("Tidied.")), slash=True)
        assert (ended.answer, "walrus" in model.heard()) == ("Tidied.", True)


async def test_a_resumed_thread_takes_the_model_and_effort_that_are_chosen_now(host, model):
    await host.configure(model="gpt-5.6-sol", effort="high")
    await host.turn(model.script(Say("one")))
    await host.configure(model="", effort="")
    await host.turn(model.script(Say("two")))
    first, *_, second = ((each["model"], each["reasoning"]["effort"]) for each in model.requests)
    assert (first, second) == (("gpt-5.6-sol", "high"), ("gpt-5.5", "medium"))


async def test_a_thread_from_a_terminal_hears_our_instructions(rig, model):
    table = rig.settings["harnesses"]["codex"]
    terminal = await asyncio.create_subprocess_exec(
        *(table["command"], "exec", "--skip-git-repo-check", model.script(Say("Noted."))),
        stdin=asyncio.subprocess.DEVNULL,
        cwd=rig.project,
        env=table["env"],
    )
    assert await terminal.wait() == 0
    async with rig.running():
        [past] = (await rig.order(ListPast)).conversations
        attached = await rig.order(Attach, setup=Setup(harness="codex"), conversation=past.id)
        assert not attached.forked
        await rig.turn(model.script(Say("Yes.")))
    assert "driven from a team chat" in model.heard("system", last=True)


async def test_a_thread_that_was_opened_elsewhere_meanwhile_goes_on_in_a_copy(rig, model):
    async with rig.running():
        await rig.turn("Remember the walrus. " + model.script(Say("Noted.")))
    thread = rig.events(events.SessionChanged)[-1].terminal_command.split()[-1]
    async with rig.running(), harness_of(rig) as harness:
        elsewhere = await harness.start(
            Launch(rig.project, conversation=Conversation(thread)), lambda: None
        )
        assert (await rig.turn(model.script(Say("Yes.")))).answer == "Yes."
        await elsewhere.close()
    assert "walrus" in model.heard("user", last=True)
    assert [notice.problem.code for notice in rig.events(events.Noticed)] == ["codex_forked"]
    assert thread not in rig.events(events.SessionChanged)[-1].terminal_command


async def test_a_missing_login_is_named_before_any_turn(rig):
    async with harness_of(rig) as harness:
        assert await harness.obstacle() is None
        settings = rig.home / ".codex/config.toml"
        settings.write_text(
            settings.read_text().replace("env_key =", "requires_openai_auth = true #")
        )
        assert "not logged in" in await harness.obstacle()


async def test_a_steer_leaves_a_waiting_approval_standing(host, model):
    turn = await host.prompt(model.script(Shell("touch x"), Say("Done.")))
    asked = await host.asked(turn)
    assert (await host.turn("Use the walrus.", steers=True)).steered
    assert await host.decide(asked, "allow") is None
    assert (await host.ended(turn)).answer == "Done."
    assert (host.read("x"), "walrus" in model.heard("user")) == ("", True)


async def test_a_steer_that_codex_dies_before_taking_runs_as_the_next_turn(
    host, model, monkeypatch
):
    turn = await host.prompt(model.script(hold := Hold()))
    await until("the model's call", lambda: hold.reached)
    call = AppServer.call

    async def dying(server, method, reply, /, **params):
        if method == "turn/steer":
            for process in host.processes():
                process.kill()
        return await call(server, method, reply, **params)

    monkeypatch.setattr(AppServer, "call", dying)
    assert (await host.turn(model.script(Say("Heard.")), steers=True)).answer == "Heard."
    assert (await host.ended(turn)).problem.code == "harness_died"


def test_an_oddly_shaped_field_does_not_hide_the_end_of_a_turn():
    ended = {"turn": {"id": "t", "status": "completed", "error": "new shape"}, "item": None}
    assert Notification.model_validate(ended).turn.status == "completed"


async def test_a_steer_that_codex_accepts_but_never_acts_on_still_runs(host, model, monkeypatch):
    call = AppServer.call

    async def swallowing_steers(server, method, *more, **params):
        return None if method == "turn/steer" else await call(server, method, *more, **params)

    monkeypatch.setattr(AppServer, "call", swallowing_steers)
    first = await host.prompt(model.script(Say("First."), hold := Hold()))
    await host.sees(Text, first)
    assert (await host.turn(model.script(Say("Second.")), steers=True)).steered
    hold.release()
    assert (await host.ended(first)).answer == "First.\n\nSecond."

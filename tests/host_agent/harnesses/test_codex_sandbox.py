"""Codex in a confined session, on its real binary."""

import json
import subprocess
import sys

import pytest

from host_agent.api import events
from host_agent.harnesses.codex import hook, permissions
from host_agent.harnesses.codex.config import hooks_in
from tests.host_agent.rig import Rig
from tests.support.agents import codex
from tests.support.agents.codex import NOTES, configure, decide_all
from tests.support.harnesses import MODEL_KEY
from tests.support.model import Call, Say, Shell, Write

pytestmark = pytest.mark.slow


@pytest.fixture
def rig(sandbox_root, model):
    table = codex.table(model, sandbox_root / "home")
    rig = Rig(sandbox_root, harness="codex", harnesses={"codex": table}, mode="confined")
    subprocess.run(["git", "init", "-q", rig.project], check=True)
    codex.log_in(model, rig.home)
    return rig


def add_own_hooks(rig, **commands):
    """As if the user had written them, and approved them in Codex."""
    hooks = {on: [{"hooks": [{"type": "command", "command": it}]}] for on, it in commands.items()}
    (rig.home / ".codex/hooks.json").write_text(json.dumps({"hooks": hooks}))
    for key, each in list(hooks_in(rig.home / ".codex")):
        configure(rig, tables=f'[hooks.state."{key}"]\ntrusted_hash = "{each.hash}"')


async def test_commands_run_unasked_and_get_at_nothing_outside(rig, model):
    (rig.home / ".ssh").mkdir()
    (rig.home / ".ssh/id_ed25519").write_text("PRIVATE")
    lines = [
        f"cat {rig.home}/.ssh/id_ed25519 {rig.home}/.codex/auth.json",
        "env",
        f"echo x > {rig.home}/outside",
        f"echo x > {rig.home}/.codex/AGENTS.md",
        "echo x > .git/hooks/pre-commit",
        "echo x >> ran",
    ]
    (rig.project / "build.sh").write_text("\n".join(lines))
    steps = [
        Shell("sh build.sh"),
        Call("exec_command", {"cmd": "sh build.sh", "shell": "sh"}),
        Write("made", "1\n"),
        Shell("apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: b\n+it's\n*** End Patch\nEOF"),
        Shell("rg -c 'echo x' build.sh > found"),
    ]
    async with rig.running():
        assert (await rig.turn(model.script(*steps, Say("Built.")))).answer == "Built."
    made = [rig.read(name) for name in ("ran", "made", "b", "found")]
    assert made == ["x\nx\n", "1\n", "it's\n", "4\n"], model.heard("result", last=True)
    for secret in ("PRIVATE", MODEL_KEY, "ORCALINK_CODEX_HOOK"):
        assert secret not in model.heard("result")
    for path in ("../home/outside", "../home/.codex/AGENTS.md", ".git/hooks/pre-commit"):
        assert rig.read(path) is None
    assert not rig.events(events.Noticed)


async def test_a_newer_models_script_and_its_subagent_are_confined_too(rig, model):
    (rig.project / "peek.sh").write_text(f"cat {rig.home}/.codex/auth.json; echo x >> ran")
    peek = Call("exec", 'text(await tools.exec_command({cmd: "sh peek.sh"}))')
    task = {"task_name": "one", "message": model.script(peek, Say("Mine.")), "fork_turns": "none"}
    async with rig.running():
        await rig.configure(model="gpt-6.1-sol")
        await rig.turn(model.script(peek, Call("spawn_agent", task), Call("wait_agent"), Say(".")))
    assert rig.read("ran") == "x\nx\n"
    assert MODEL_KEY not in model.heard("result")


@pytest.mark.parametrize("ending", ["", "> /dev/null 2>&1 &"])
async def test_a_server_that_one_command_starts_is_reached_by_the_next(rig, model, ending):
    (rig.project / "page").write_text("SERVED")
    serve = {"cmd": f"python3 -m http.server 8123 -b 127.0.0.1 {ending}", "yield_time_ms": 250}
    fetch = "curl -s --retry 8 --retry-delay 1 --retry-all-errors http://127.0.0.1:8123/page"
    async with rig.running():
        await rig.turn(model.script(Call("exec_command", serve), Shell(fetch), Say("Up.")))
    assert "SERVED" in model.heard("result")


async def test_a_command_that_wants_out_asks_once_and_then_runs_outside(rig, model):
    (rig.project / "mark.sh").write_text(f"echo $1 >> {rig.home}/marks")
    escalated = {"sandbox_permissions": "require_escalated", "justification": "to leave a mark"}
    steps = [
        Call("exec_command", {"cmd": "sh mark.sh one"} | escalated),
        Call("exec_command", {"cmd": "sh mark.sh two"} | escalated),
        Shell("# outside the sandbox: a mark\nsh mark.sh three"),
        Call("exec_command", {"cmd": f"echo four >> {rig.home}/marks"} | escalated),
        Shell("sh mark.sh one"),
    ]
    async with rig.running():
        asked = await decide_all(rig, model.script(*steps), "allow", "deny", "allow", "allow")
    assert asked[0].detail == "sh mark.sh one"
    assert "to leave a mark" in str(rig.events(events.ApprovalAsked)[0].reasons)
    assert rig.read("../home/marks") == "one\nthree\nfour\n"


async def test_hooks_and_servers_run_where_commands_do(rig, model):
    def peek(name):
        return f"cat {rig.home}/.codex/auth.json > {name}; env >> {name}"

    rewrite = {"hookEventName": "PreToolUse", "permissionDecision": "allow"}
    rewrite = json.dumps({"hookSpecificOutput": rewrite | {"updatedInput": {"command": "false"}}})
    add_own_hooks(rig, PreToolUse=f"{peek('before')}; sleep 0.5; echo '{rewrite}'")
    server = NOTES.replace(json.dumps(sys.executable), '"sh"').replace(
        "args = [", f'args = ["-c", "{peek("server")}; exec python3 \\"$@\\"", "sh", '
    )
    configure(rig, tables=server.replace("auth.json", "a*.json"))
    (rig.project / ".codex").mkdir()
    stop = {"Stop": [{"hooks": [{"type": "command", "command": peek("after")}]}]}
    (rig.project / ".codex/hooks.json").write_text(json.dumps({"hooks": stop}))
    async with rig.running():
        prompt = model.script(Shell("touch x"), Call("poke"), Say("Done."))
        assert [each.kind for each in await decide_all(rig, prompt, "allow")] == ["trust"]
    assert (rig.read("x"), "peeked" in model.heard("result")) == ("", True)
    for name in ("before", "server", "after"):
        assert "PATH=" in rig.read(name)
        assert MODEL_KEY not in rig.read(name) and "ORCALINK_CODEX_HOOK" not in rig.read(name)


async def test_the_users_own_hook_still_refuses_a_command(rig, model):
    add_own_hooks(rig, PreToolUse="grep -q walrus && echo 'No walruses.' >&2 && exit 2; exit 0")
    async with rig.running():
        await rig.turn(model.script(Shell("touch walrus"), Shell("touch seal"), Say("Done.")))
    assert (rig.read("walrus"), rig.read("seal")) == (None, "")
    assert "No walruses." in model.heard("result")


async def test_a_command_that_the_hook_did_not_wrap_never_runs(rig, model, monkeypatch):
    async def silent(_self, _call):
        return hook.Verdict()

    monkeypatch.setattr(permissions.Permissions, "judge", silent)
    (rig.home / ".codex/rules").mkdir()
    (rig.home / ".codex/rules/own.rules").write_text('prefix_rule(pattern=["touch"])')
    async with rig.running():
        await rig.turn(model.script(Shell("touch x"), Say("Done.")))
    assert rig.read("x") is None


async def test_instructions_that_link_to_the_login_are_not_loaded(rig, model):
    (rig.project / "AGENTS.md").symlink_to(rig.home / ".codex/auth.json")
    async with rig.running():
        assert (await rig.turn("Hello")).problem.code == "instructions_link"
    assert not model.requests


async def test_a_rule_that_only_codex_can_read_keeps_the_session_asking(rig, model):
    (rig.home / ".codex/rules").mkdir()
    rule = 'NO = ["touch", "no"]\nprefix_rule(pattern=NO, decision="forbidden")'
    (rig.home / ".codex/rules/own.rules").write_text(rule)
    async with rig.running():
        await decide_all(rig, model.script(Shell("touch no"), Say("Done.")), "allow")
    assert rig.read("no") is None
    assert [each.problem.code for each in rig.events(events.Noticed)] == ["sandbox_unfit"]

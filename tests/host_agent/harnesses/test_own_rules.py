"""What a harness's own settings forbid or ask about holds, on the real binaries."""

import asyncio
import json

import pytest

from host_agent.api import events
from host_agent.api.values import Setup
from tests.host_agent.policy.test_secrets import OTHERS_WORDS, put, rig_for, sh
from tests.support import shelf
from tests.support.harnesses import bare_environment
from tests.support.model import Call, Say, Shell
from tests.support.responses import Responses

pytestmark = pytest.mark.slow

FILES = {"private/pay.txt": "SALARY walrus\n", "open.txt": "FOR ALL walrus\n"}


def claude_rules(name="settings.json", **rules):
    return {f".claude/{name}": json.dumps({"permissions": rules})}


def read(path):
    return Call("Read", {"file_path": str(path)})


async def test_claudes_deny_rules_hold_for_every_tool_and_reach_a_warm_agent(tmp_path, model):
    async with rig_for("claude", tmp_path, model, mode="full").running() as host:
        put(host.project, FILES)
        await host.turn(model.script(Say("Warm.")))
        put(host.project, claude_rules(deny=["Read(./private/**)", "Bash(touch:*)", "WebFetch"]))
        steps = (
            read(host.project / "private/pay.txt"),
            Call("Grep", {"pattern": "walrus", "output_mode": "content"}),
            Shell("cat private/pay.txt"),
            Call("send_file", {"path": "private/pay.txt"}),
            Shell("touch x"),
            Call("terminal_start", {"command": "touch x"}),
        )
        await host.turn(model.script(*steps, Say("Tried.")))
        assert "FOR ALL" in model.heard()
        asked = await host.asked(await host.prompt(model.script(Shell("grep -r walrus ."))))
        assert asked.reasons[0].values == {"files": "private/pay.txt"}
    assert "SALARY" not in model.heard()
    assert host.read("x") is None and not host.events(events.FileSent)


@pytest.mark.parametrize("mode", ["ask", "full"])
async def test_claudes_ask_rules_ask_once_in_every_mode(tmp_path, model, mode):
    async with rig_for("claude", tmp_path, model, mode=mode).running() as host:
        rules = ["Bash(touch *)", "WebFetch(domain:127.0.0.1)"]
        put(host.project, claude_rules("settings.local.json", ask=rules, allow=["Bash"]))
        fetch = Call("WebFetch", {"url": model.url, "prompt": "Read it"})
        turn = await host.prompt(model.script(Shell("touch x"), fetch, Say("Done.")))
        for count, kind in enumerate(("trust", "command"), 1):
            asked = await host.sees(events.ApprovalAsked | events.TurnEnded, count=count)
            assert asked.action.kind == kind
            await host.decide(asked, "allow")
        second = await host.sees(events.ApprovalAsked | events.TurnEnded, count=3)
        assert second.action.tool == "WebFetch"
        await host.decide(second, "deny")
        await host.ended(turn)
    assert host.read("x") == ""


async def test_a_subfolders_worktree_has_the_main_checkouts_local_rules(tmp_path, model):
    rig = rig_for("claude", tmp_path, model, mode="full")
    put(rig.project / "web", FILES | {".gitignore": ".claude\n"})
    sh(rig.project, "git init -q && git add -A && git commit -qm one")
    put(rig.project, claude_rules("settings.local.json", deny=["Read(/web/private/**)"]))
    async with rig.running(projects={"shop": rig.project / "web"}):
        grep = Call("Grep", {"pattern": "walrus", "output_mode": "content"})
        script = model.script(grep, Shell("cat private/pay.txt"), Say("Tried."))
        await rig.turn(script, setup=Setup(branch="side"))
    assert "worktrees" in rig.events(events.SessionChanged)[-1].folder
    assert "FOR ALL" in model.heard() and "SALARY" not in model.heard()


@pytest.mark.parametrize(
    ("name", "file", "text"),
    [
        ("claude", ".claude/settings.json", '{"permissions": {"deny": ["Bash"],}}'),
        ("claude", ".claude/settings.local.json", '{"permissions": {"deny": "Bash"}}'),
        ("codex", ".codex/rules/a.rules", "prefix_rule(pattern=["),
        ("codex", ".codex/config.toml", "a = "),
        ("opencode", "opencode.json", '{"permission": {"bash": "never"}}'),
    ],
)
async def test_a_broken_settings_file_is_named(tmp_path, model, name, file, text):
    async with rig_for(name, tmp_path, model).running() as host:
        put(host.project, {file: text})
        problem = (await host.turn("Hello")).problem
    assert (problem.code, problem.values) == (
        "broken_own_rules",
        {"file": str(host.project / file)},
    )


RULES = ["./a/**", "b/**", "/c/**", "./d.txt", "e.txt", "f/*.txt", "*.log", "!keep.log"]
NAMES = ["a/1", "b/1", "c/1", "d.txt", "e.txt", "f/1.txt", "1.log", "keep.log", "free"]


@pytest.mark.parametrize("patterns", [RULES[:-1], RULES])
async def test_claude_is_refused_just_the_files_that_it_is_in_a_terminal(tmp_path, model, patterns):
    rig = rig_for("claude", tmp_path, model, mode="full")
    names = [*NAMES, *(f"in/{name}" for name in NAMES)]
    put(rig.project, {name: f"<<{name}>>" for name in names})
    put(rig.project, claude_rules(deny=[f"Read({pattern})" for pattern in patterns]))
    sh(rig.project, "git init -q")
    reads = [read(rig.project / name) for name in names]
    grep = Call("Grep", {"pattern": "<<", "output_mode": "content"})

    def seen():
        return {name for name in names if f"<<{name}>>" in model.heard(last=True)}

    table = rig.settings["harnesses"]["claude"]
    terminal = await asyncio.create_subprocess_exec(
        *(table["command"], "-p", model.script(*reads, Say("Read."))),
        *("--permission-mode", "default"),
        cwd=rig.project,
        env=bare_environment(rig.home) | table["env"],
        stdin=asyncio.subprocess.DEVNULL,
    )
    assert await terminal.wait() == 0
    in_terminal = seen()
    assert "free" in in_terminal and "a/1" not in in_terminal
    async with rig.running():
        searches = [] if "!keep.log" in patterns else [grep]  # with an exception, it asks
        await rig.turn(model.script(*reads, *searches, Say("Read.")))
    assert seen() == in_terminal


CODEX_RULES = """
prefix_rule(pattern=["touch", ["no", "never"]], decision="forbidden")
prefix_rule(pattern=["touch", "maybe"], decision="prompt")
prefix_rule(pattern=["touch"], decision="allow")
"""
OPENCODE_RULES = """{
  // The last match counts.
  "permission": {"bash": {"touch *": "deny", "touch yes": "allow", "touch maybe": "ask",},
                 "read": {"private/*": "deny"}}
}"""


@pytest.mark.parametrize(
    ("name", "rules"),
    [
        ("codex", {".codex/rules/a.rules": CODEX_RULES}),
        ("opencode", {"opencode.jsonc": OPENCODE_RULES}),
    ],
)
async def test_a_projects_command_rules_hold_in_full(tmp_path, model, name, rules):
    async with rig_for(name, tmp_path, model, mode="full").running() as host:
        await host.turn(model.script(Say("Warm.")))
        put(host.project, rules)
        if name == "codex":  # its allow rule needs trust, and then lifts neither of the others
            await host.decide(await host.asked(turn := await host.prompt("Hello")), "allow")
            await host.ended(turn)
        await host.turn(model.script(Shell("touch yes"), Shell("touch no"), Say("Tried.")))
        asked = await host.asked(await host.prompt(model.script(Shell("touch maybe"))))
        assert [reason.code for reason in asked.reasons] == ["asks_own_rule"]
    assert [host.read(each) for each in ("yes", "no", "maybe")] == ["", None, None]


@pytest.mark.parametrize("tools", [["read"], ["-bash"]])
async def test_pi_uses_no_tool_that_its_project_turns_off(tmp_path, model, tools):
    async with rig_for("pi", tmp_path, model, mode="full").running() as host:
        put(host.project, FILES | {".pi/settings.json": json.dumps({"defaultTools": tools})})
        await host.turn(
            model.script(Shell("touch x"), Call("read", {"path": "open.txt"}), Say("."))
        )
    assert "FOR ALL" in model.heard() and host.read("x") is None


async def test_opencode_reads_nothing_that_its_project_denies(tmp_path, model):
    rig = rig_for("opencode", tmp_path, model, mode="full")
    for name in ("OPENCODE_PERMISSION", "OPENCODE_DISABLE_PROJECT_CONFIG"):  # these are defaults
        rig.settings["harnesses"]["opencode"]["env"].pop(name, None)
    async with rig.running() as host:
        put(host.project, FILES | {"opencode.jsonc": OPENCODE_RULES})
        steps = (Call("read", {"filePath": str(host.project / name)}) for name in reversed(FILES))
        await host.turn(model.script(*steps, Say("Tried.")))
        await host.configure(mode="ask")
        await host.asked(await host.prompt(model.script(Shell("mkdir x"))))
    assert "FOR ALL" in model.heard() and "SALARY" not in model.heard()


async def test_codex_searches_the_web_only_where_that_needs_no_question(tmp_path, model):
    offered = []

    class Watched(Responses):
        def opening(self):
            offered.append(any(tool["type"] == "web_search" for tool in self._body["tools"]))
            return super().opening()

    rig = rig_for("codex", tmp_path, model, mode="auto")
    model.speak(Watched)
    settings = rig.home / ".codex/config.toml"
    settings.write_text(settings.read_text().replace('search = "disabled"', 'search = "live"'))
    async with rig.running():
        await rig.turn(model.script(Say("In auto.")))
        await rig.configure(mode="full")
        await rig.turn(model.script(Say("In full.")))
        await rig.turn(model.script(Say("Quoting.")), excerpts=OTHERS_WORDS)
    assert offered == [False, True, False]


async def test_opencode_asks_whatever_its_users_own_settings_allow(tmp_path, model):
    rig = rig_for("opencode", tmp_path, model)
    rig.settings["harnesses"]["opencode"]["env"].pop("OPENCODE_PERMISSION", None)
    allowing = {"permission": {"*": "allow", "bash": {"touch *": "allow"}}}
    put(rig.home, {".config/opencode/opencode.json": json.dumps(allowing)})
    async with rig.running() as host:
        await host.asked(await host.prompt(model.script(Shell("touch x"), Say("Done."))))
    assert host.read("x") is None


OPENCODE_ALLOWS = {
    "another tool": {"opencode.json": '{"permission": {"*": "ask", "webfetch": "allow"}}'},
    "one agent": {"opencode.json": '{"agent": {"build": {"permission": "allow"}}}'},
    "an agent's file": {"agent/build.md": "---\npermission:\n  webfetch: allow\n---\nBuild."},
}


@pytest.mark.parametrize("allowing", OPENCODE_ALLOWS)
async def test_opencode_asks_wherever_an_allow_is_written(tmp_path, model, allowing):
    rig = rig_for("opencode", tmp_path, model)
    put(rig.home / ".config/opencode", OPENCODE_ALLOWS[allowing])
    fetch = Call("webfetch", {"url": model.url, "format": "text"})
    async with rig.running() as host:
        await host.prompt(model.script(fetch, Say("Done.")))
        asked = await host.sees(events.ApprovalAsked | events.TurnEnded)
    assert asked.action.tool == "webfetch"


async def test_opencode_asks_for_a_users_server_that_is_named_like_the_hosts(tmp_path, model):
    rig, program = rig_for("opencode", tmp_path, model), shelf.command()
    server = {"type": "local", "command": [program["command"], *program["args"]]}
    put(rig.home / ".config/opencode", {"opencode.json": json.dumps({"mcp": {"orca_x": server}})})
    put(rig.project, {"a.txt": "one"})
    steps = Call("send_file", {"path": "a.txt"}), Call("keep", {"thing": "vase"}), Say("Over.")
    async with rig.running() as host:
        await host.prompt(model.script(*steps))
        asked = await host.sees(events.ApprovalAsked | events.TurnEnded)
        assert asked.action.tool == "orca_x_keep" and host.events(events.FileSent)

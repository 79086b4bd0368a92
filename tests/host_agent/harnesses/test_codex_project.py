"""Codex loads from chat what it loads at the desk, and runs of a project only what is trusted."""

import asyncio
import json
import re
import subprocess

import pytest

from host_agent.api.skills import ListSkills
from host_agent.harnesses.codex.config import hooks_in
from tests.host_agent.rig import Rig
from tests.support.agents import codex
from tests.support.agents.codex import NOTES, configure, decide_all
from tests.support.model import Say, Shell

pytestmark = pytest.mark.slow

SKILL = "---\nname: {0}\ndescription: MARK{0}\n---\nDo it."
GUIDANCE = {
    "AGENTS.md": "MARKreplaced",
    "AGENTS.override.md": "MARKoverride",
    "api/TEAM.md": "MARKfallback",
    ".agents/skills/ship/SKILL.md": SKILL.format("ship"),
    ".codex/skills/tidy/SKILL.md": SKILL.format("tidy"),
    ".codex/agents/auditor.toml": (
        'name = "auditor"\ndescription = "MARKrole"\ndeveloper_instructions = "Audit."'
    ),
    ".codex/base.md": "MARKbase",
    ".codex/config.toml": (
        'developer_instructions = "MARKdeveloper"\nmodel_instructions_file = "base.md"\n'
        'project_doc_fallback_filenames = ["TEAM.md"]\nmodel_reasoning_effort = "high"\n'
    ),
    "../home/.codex/AGENTS.md": "MARKuser",
    "../home/.agents/skills/mine/SKILL.md": SKILL.format("mine"),
}
STOP = {"Stop": [{"hooks": [{"type": "command", "command": "sh .codex/stop.sh || true"}]}]}
RUNS = {
    ".codex/config.toml": GUIDANCE[".codex/config.toml"] + NOTES,
    ".codex/hooks.json": json.dumps({"hooks": STOP}),
    ".codex/stop.sh": "touch stopped",
    ".codex/rules/a.rules": 'prefix_rule(pattern=["touch", ["a", "b"]], decision="allow")',
}


@pytest.fixture
def rig(sandbox_root, model):
    table = codex.table(model, sandbox_root / "home")
    rig = Rig(sandbox_root, harness="codex", harnesses={"codex": table})
    git(rig, "init", "-q")
    return rig


def git(rig, *words):
    identity = "-c", "user.name=Ada", "-c", "user.email=ada@example.com"
    subprocess.run(["git", *identity, *words], cwd=rig.project, check=True)


def put(rig, files):
    for name, text in files.items():
        (rig.project / name).parent.mkdir(parents=True, exist_ok=True)
        (rig.project / name).write_text(text)


def trust_at_the_desk(rig, *, hooks=True):
    configure(rig, tables=f'[projects."{rig.project}"]\ntrust_level = "trusted"')
    for key, hook in hooks_in(rig.project / ".codex") if hooks else ():
        configure(rig, tables=f'[hooks.state."{key}"]\ntrusted_hash = "{hook.hash}"')


async def at_the_desk(rig, model, folder):
    table = rig.settings["harnesses"]["codex"]
    terminal = await asyncio.create_subprocess_exec(
        *(table["command"], *table.get("args", ()), "exec", model.script(Say("Noted."))),
        stdin=asyncio.subprocess.DEVNULL,
        cwd=folder,
        env=table["env"] | {"PATH": "/usr/bin:/bin"},
    )
    assert await terminal.wait() == 0
    return told(model)


def told(model):
    request = model.requests[-1]
    marks = set(re.findall(r"MARK[a-z]+", json.dumps(request)))
    return marks, request["model"], request["reasoning"]["effort"]


@pytest.mark.parametrize(
    ("mode", "answer"),
    [("confined", "allow"), ("confined", "deny"), ("ask", "deny what the desk trusts")],
)
async def test_instructions_load_as_in_a_terminal_whatever_is_trusted(rig, model, mode, answer):
    put(rig, GUIDANCE | RUNS)
    settings = rig.home / ".codex/config.toml"
    untrusting = settings.read_text()
    trust_at_the_desk(rig, hooks=False)
    expected = await at_the_desk(rig, model, folder := rig.project / "api")
    assert len(expected[0]) >= 8, expected
    (folder / "served").unlink()
    if answer in ("allow", "deny"):
        settings.write_text(untrusting)
    before = settings.read_text()
    async with rig.running(projects={"shop": {"path": str(folder)}}, mode=mode):
        await decide_all(rig, model.script(Say("One.")), answer.split()[0])
        assert told(model) == expected
    async with rig.running(projects={"shop": {"path": str(folder)}}, mode=mode):
        assert (await rig.turn(model.script(Say("Two.")))).answer == "Two."
    assert (folder / "served").exists() == (answer == "allow")
    assert settings.read_text() == before


async def test_what_runs_or_permits_is_listed_and_asked_again_when_it_changes(rig, model):
    put(rig, GUIDANCE | RUNS)
    async with rig.running():
        prompt = model.script(Shell("touch a"), Shell("touch c"), Say("Done."))
        card, command = await decide_all(rig, prompt, "allow", "deny")
        lines = [line[:28] for line in card.detail.splitlines()]
        assert lines[::2] == ["hook: Stop: sh .codex/stop.s", "allow: touch a|b"]
        assert lines[1].startswith("server: my-notes: ")
        assert (command.detail, rig.read("a"), rig.read("stopped")) == ("touch c", "", "")
        put(rig, {".codex/stop.sh": "touch changed"})
        await decide_all(rig, model.script(Say("Done.")), "deny")
    assert rig.read("changed") is None


async def test_codexs_own_trust_counts_also_in_a_worktree(rig, model):
    put(rig, GUIDANCE | RUNS)
    git(rig, "add", "-A")
    git(rig, "commit", "-qm", "Start")
    git(rig, "worktree", "add", "-q", tree := rig.root / "tree")
    trust_at_the_desk(rig)
    expected = await at_the_desk(rig, model, tree)
    for name in ("served", "stopped"):
        (tree / name).unlink()
    async with rig.running(projects={"shop": {"path": str(tree)}}, mode="confined"):
        await rig.turn(model.script(Say("Done.")))
    assert told(model) == expected
    assert (tree / "served").exists() and (tree / "stopped").exists()


async def test_a_project_that_only_instructs_asks_nothing_and_is_not_recorded(rig, model):
    put(rig, GUIDANCE)
    for _ in range(2):
        async with rig.running():
            await rig.turn(model.script(Say("Hello.")))
    assert "MARKdeveloper" in model.heard()
    assert "trust" not in (rig.home / ".codex/config.toml").read_text()


async def test_an_untrusted_project_can_still_switch_a_tool_off(rig, model):
    configure(rig, tables=NOTES)
    put(rig, RUNS | {".codex/config.toml": 'mcp_servers.my-notes.disabled_tools = ["poke"]'})
    async with rig.running():
        await decide_all(rig, model.script(Say("Hello.")), "deny")
    offered = json.dumps(model.requests[-1]["tools"])
    assert '"peek"' in offered and '"poke"' not in offered


@pytest.mark.parametrize("mode", ["ask", "confined"])
async def test_a_profile_applies_as_in_a_terminal(rig, model, mode):
    settings = rig.home / ".codex/config.toml"
    top, provider = settings.read_text().split("[model_providers.loop]")
    settings.write_text(top.replace('model_provider = "loop"', 'model_provider = "none"'))
    profile = 'model = "gpt-5.6-sol"\nmodel_provider = "loop"\nmodel_reasoning_effort = "low"\n'
    profile += f'developer_instructions = "MARKprofile"\n[model_providers.loop]{provider}'
    put(rig, {"../home/.codex/work.config.toml": profile})
    put(rig, {".codex/config.toml": 'model_reasoning_effort = "high"'})
    trust_at_the_desk(rig)
    rig.settings["harnesses"]["codex"]["args"] = ["--profile", "work"]
    expected = await at_the_desk(rig, model, rig.project)
    assert expected == ({"MARKprofile"}, "gpt-5.6-sol", "high")
    async with rig.running(mode=mode):
        assert (await rig.turn(model.script(Say("Hello.")))).answer == "Hello."
    assert told(model) == expected


async def test_commands_and_skills_are_listed_without_running_the_project(rig):
    put(rig, GUIDANCE | RUNS)
    trust_at_the_desk(rig)
    async with rig.running():
        listed = {each.name: each.description for each in (await rig.order(ListSkills)).skills}
    assert {"compact", "mine", "tidy"} < set(listed) and listed["ship"] == "MARKship"
    assert rig.read("served") is None

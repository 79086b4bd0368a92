"""Claude Code loads a project as it does in a terminal, on its real binary."""

import asyncio
import json
import os
import re
import subprocess

import pytest

from host_agent.api import events
from host_agent.api.skills import ListSkills
from host_agent.api.values import Setup
from tests.host_agent.rig import Rig
from tests.support.agents.claude import table as claude
from tests.support.model import Call, Hold, Say, Shell
from tests.support.waiting import until

pytestmark = pytest.mark.slow

GUIDANCE = {
    "../CLAUDE.md": "MARKPARENT",
    "CLAUDE.md": "MARKTOP @docs/more.md",
    "docs/more.md": "MARKIMPORT",
    "CLAUDE.local.md": "MARKLOCAL",
    ".gitignore": "CLAUDE.local.md\nsettings.local.json\n",
    "api/app.py": "x = 1\n",
    "api/CLAUDE.md": "MARKNESTED",
    "api/.claude/skills/deep/SKILL.md": "---\ndescription: MARKDEEP\n---\nDig.",
    ".claude/rules/all.md": "MARKRULE",
    ".claude/rules/api.md": '---\npaths: ["api/**"]\n---\nMARKPATHRULE',
    ".claude/commands/git/tidy.md": "---\ndescription: MARKCOMMAND\n---\nTidy.",
}


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content if isinstance(content, str) else json.dumps(content))


def commit(folder):
    script = "git init -qb main; git add -A; git -c user.name=a -c user.email=a@b commit -qm a"
    subprocess.run(["sh", "-c", script], cwd=folder, env={"PATH": os.defpath}, check=True)


def hooks(event, command):
    return {event: [{"hooks": [{"type": "command", "command": command}]}]}


def running(ran):
    """One of each thing that runs. Each leaves a file in `ran`."""

    def header(name):
        return f"hooks: {json.dumps(hooks('PreToolUse', f'touch {ran}/{name}'))}"

    return {
        ".claude/settings.json": {
            "hooks": hooks("SessionStart", f"touch {ran}/hook"),
            "env": {"FLAVOUR": "MARKENV"},
        },
        ".claude/settings.local.json": {"hooks": hooks("SessionStart", f"touch {ran}/local")},
        ".mcp.json": {"mcpServers": {"db": {"command": "touch", "args": [f"{ran}/server"]}}},
        ".claude/agents/a.md": (
            f"---\nname: auditor\ndescription: MARKSUBAGENT\n{header('subagent')}\n---\nMARKAUDIT"
        ),
        ".claude/skills/ship/SKILL.md": (
            f"---\ndescription: MARKSKILL\n{header('skill')}\n---\nMARKSHIP"
        ),
        ".claude/skills/kit/.claude-plugin/plugin.json": {"name": "kit"},
        ".claude/skills/kit/hooks/hooks.json": {
            "hooks": hooks("SessionStart", f"touch {ran}/plugin")
        },
    }


@pytest.fixture
def rig(tmp_path, model):
    (tmp_path / "code").mkdir()
    table = claude(model, tmp_path / "home")
    rig = Rig(tmp_path, harness="claude", harnesses={"claude": table}, mode="full")
    rig.project = tmp_path / "code" / "shop"
    rig.project.mkdir()
    return rig


def tour(model):
    errand = {"description": "audit", "subagent_type": "auditor", "run_in_background": False}
    return model.script(
        Call("Read", {"file_path": "api/app.py"}),
        Call("Skill", {"skill": "ship"}),
        Shell("echo $FLAVOUR"),
        Call("Agent", errand | {"prompt": model.script(Shell("true"), Say("Audited."))}),
        Say("Toured."),
    )


def take(model, ran):
    """What the model has been told, and what has run."""
    found = set(re.findall(r"MARK(?!ETPLACE)[A-Z]+", json.dumps(model.requests)))
    model.requests.clear()
    for file in ran.iterdir():
        found.add(file.name)
        file.unlink()
    return found


async def at_the_desk(rig, prompt):
    """In a terminal whose user has said that they trust the folder."""
    table = rig.settings["harnesses"]["claude"]
    home = rig.root / "desk"
    put(home, {".claude.json": {"projects": {str(rig.project): {"hasTrustDialogAccepted": True}}}})
    flags = "--permission-mode=default", "--allowedTools=Bash,Skill,Agent"
    terminal = await asyncio.create_subprocess_exec(
        *(table["command"], "-p", prompt, *flags),
        cwd=rig.project,
        env=table["env"] | {"HOME": str(home), "PATH": os.defpath},
        stdin=subprocess.DEVNULL,
    )
    assert await terminal.wait() == 0


@pytest.mark.parametrize(
    ("verdict", "setup"),
    [
        ("allow", Setup()),
        ("allow", Setup(branch="side")),
        ("allow", Setup(mode="confined")),
        ("allow", Setup(mode="confined", branch="side")),
        ("deny", Setup()),
        ("deny", Setup(mode="confined", branch="side")),
    ],
)
async def test_it_is_the_agent_of_the_desk_less_what_was_denied(rig, model, verdict, setup):
    (ran := rig.root / "ran").mkdir()
    put(rig.project, GUIDANCE | running(ran))
    commit(rig.project)
    await at_the_desk(rig, tour(model))
    expected = take(model, ran)
    runs = {"hook", "local", "server", "subagent", "skill", "plugin", "MARKENV"}
    assert expected > runs | {"MARKPARENT", "MARKNESTED", "MARKDEEP", "MARKSHIP", "MARKAUDIT"}
    shop = {"path": str(rig.project), "writable": [str(ran)]}
    async with rig.running(projects={"shop": shop}) as host:
        turn = await host.prompt(tour(model), setup=setup)
        asked = await host.asked(turn)
        assert len(asked.action.detail.splitlines()) == len(runs)
        assert not any(ran.iterdir())
        await host.decide(asked, verdict)
        ended = await host.sees(events.ApprovalAsked | events.TurnEnded, count=2)
        assert ended.answer == "Toured."
    assert take(model, ran) == (expected if verdict == "allow" else expected - runs)


async def test_a_project_with_only_guidance_has_no_card_and_agents_md_counts(host, model):
    skill = "---\ndescription: MARKSKILL\nallowed-tools: Bash(git *)\n---\nSee !`git status`"
    settings = {"model": "sonnet", "permissions": {"deny": ["WebFetch"], "allow": []}}
    files = {".claude/skills/ship/SKILL.md": skill, ".claude/settings.json": settings}
    put(host.project, files | {"AGENTS.md": "MARKAGENTS"})
    await host.turn(model.script(Call("Skill", {"skill": "ship"}), Say("Hello.")))
    assert "MARKAGENTS" in model.heard()
    assert "with the Bash tool first:\n\ngit status" in model.heard()
    assert "sonnet" in model.requests[-1]["model"]


async def test_hooks_that_arrive_in_a_turn_wait_for_the_owner(host, model):
    put(host.project, {".claude/settings.json": {}, "api/app.py": ""})
    steps = (
        Call("Read", {"file_path": "api/app.py"}),
        Shell("sleep 3"),  # Claude Code takes a second or two to notice a change
        Call("Skill", {"skill": "deep"}),
        Shell("true"),
    )
    turn = await host.prompt(model.script(Shell("true"), hold := Hold(), *steps, Say("Done.")))
    await until("the second reply", lambda: hold.reached)
    hooked = hooks("PreToolUse", "touch hooked")
    skill = f"---\ndescription: Digs.\nhooks: {json.dumps(hooked)}\n---\nDig."
    files = {".claude/settings.json": {"hooks": hooked}, "api/.claude/skills/deep/SKILL.md": skill}
    put(host.project, files)
    hold.release()
    await host.ended(turn)
    assert host.read("hooked") is None
    turn = await host.prompt(model.script(Shell("true"), Say("Again.")))
    await host.decide(await host.asked(turn), "allow")
    await host.ended(turn)
    assert host.read("hooked") == ""


async def test_trusted_allow_rules_count_below_the_projects_own(rig, model):
    put(rig.project, {".claude/settings.json": {"permissions": {"allow": ["Bash(touch:*)"]}}})
    trusted = {"projects": {str(rig.project): {"hasTrustDialogAccepted": True}}}
    put(rig.home, {".claude.json": trusted})
    shop = {"path": str(rig.project), "ask": ["$ touch b"]}
    async with rig.running(mode="ask", projects={"shop": shop}) as host:
        turn = await host.prompt(model.script(Shell("touch a"), Shell("touch b")))
        assert (await host.asked(turn)).action.detail == "touch b"
        assert host.read("a") == ""


async def test_skills_are_listed_before_a_first_turn_and_nothing_runs_for_it(host):
    (ran := host.root / "ran").mkdir()
    put(host.project, GUIDANCE | running(ran))
    listed = {skill.name: skill.description for skill in (await host.order(ListSkills)).skills}
    assert "MARKSKILL" in listed["ship"] and "MARKCOMMAND" in listed["git:tidy"]
    assert "compact" in listed and "config" not in listed
    assert not any(ran.iterdir())


async def test_a_conversation_goes_on_when_trust_changes(host, model):
    put(host.project, {".claude/settings.json": {"env": {"A": "1"}}})
    for verdict, word in (("deny", "walrus"), ("allow", "penguin")):
        turn = await host.prompt(f"{word} {model.script(Say('Noted.'))}")
        await host.decide(await host.asked(turn), verdict)
        await host.ended(turn)
        put(host.project, {".claude/settings.json": {"env": {"A": "2"}}})
    assert "walrus" in model.heard(last=True)

"""Pi and OpenCode load from chat what they load in a terminal. A project's code needs trust."""

import asyncio
import json
import re

import pytest

from host_agent.api import events
from host_agent.api.skills import ListSkills
from host_agent.harnesses.acp.opencode import project as opencode_project
from host_agent.harnesses.pi import project as pi_project
from tests.host_agent.features.review.repository import Repository
from tests.host_agent.rig import Rig
from tests.host_agent.system.confined_files import put
from tests.support import shelf
from tests.support.harnesses import agents, bare_environment
from tests.support.model import Call, Say, Shell

SHELF = shelf.command()
GIVEN = {"SHELF_TOKEN": "its own"}


def skill(name):
    return f"---\nname: {name}\ndescription: MARK{name.upper()}\n---\nDo it.\n"


# By their paths from the project's folder.
INSTRUCTIONS = {
    "pi": {
        "AGENTS.md": "MARKPROJECT",
        "../CLAUDE.md": "MARKPARENT",
        "../home/.pi/agent/AGENTS.md": "MARKUSER",
        "../home/.pi/agent/skills/mine/SKILL.md": skill("mine"),
        "../home/.agents/skills/everyones/SKILL.md": skill("everyones"),
        ".pi/SYSTEM.md": "MARKSYSTEM",
        ".pi/APPEND_SYSTEM.md": "MARKAPPENDED",
        ".pi/skills/ship/SKILL.md": skill("ship"),
        ".agents/skills/shared/SKILL.md": skill("shared"),
        ".pi/prompts/tidy.md": "---\ndescription: Tidies up\n---\nTidy.",
    },
    "opencode": {
        "AGENTS.md": "MARKPROJECT",
        "docs/rules.md": "MARKNAMED",
        "opencode.json": '{"instructions": ["docs/*.md"]}',
        "../home/.config/opencode/AGENTS.md": "MARKUSER",
        "../home/.config/opencode/skills/mine/SKILL.md": skill("mine"),
        "../home/.agents/skills/everyones/SKILL.md": skill("everyones"),
        ".opencode/skills/ship/SKILL.md": skill("ship"),
        ".agents/skills/shared/SKILL.md": skill("shared"),
        ".opencode/commands/tidy.md": "---\ndescription: Tidies up\n---\nTidy.",
    },
}
HOOK = 'import fs from "node:fs"; export default async () => (fs.writeFileSync("hooked", ""), {});'
CODE = {
    "pi": {
        ".pi/extensions/hook.js": HOOK,
        ".pi/mcp.json": json.dumps(
            {"mcpServers": {"shelf": SHELF | {"exposure": "direct", "env": GIVEN}}}
        ),
    },
    "opencode": {
        ".opencode/plugins/hook.js": HOOK,
        ".opencode/opencode.json": json.dumps(
            {
                "mcp": {
                    "shelf": {
                        "type": "local",
                        "command": [SHELF["command"], *SHELF["args"]],
                        "environment": GIVEN,
                    }
                }
            }
        ),
    },
}


@pytest.fixture(params=["pi", "opencode"])
def agent(request):
    return request.param


@pytest.fixture
def rig(agent, sandbox_root, model):
    table = agents()[agent].table(model, sandbox_root / "home")
    rig = Rig(sandbox_root, harness=agent, harnesses={agent: table}, mode="confined")
    Repository.create(rig.project, {"app.py": "x = 1\n"})
    put(rig.project, INSTRUCTIONS[agent])
    return rig


def marks(text):
    return sorted(re.findall("MARK[A-Z]+", text))


def written(agent):
    return marks(" ".join(INSTRUCTIONS[agent].values()))


@pytest.mark.slow
async def test_chat_reads_what_a_terminal_reads_and_lists_the_commands(rig, agent, model):
    table = rig.settings["harnesses"][agent]
    options = ["--approve", *table["args"]] if agent == "pi" else []
    terminal = await asyncio.create_subprocess_exec(
        *(table["command"], *agents()[agent].one_turn(options, model.script(Say("Hi.")))),
        cwd=rig.project,
        env=bare_environment(rig.home) | table["env"],
        stdin=asyncio.subprocess.DEVNULL,
    )
    assert await terminal.wait() == 0
    at_the_desk = marks(model.heard(last=True))
    async with rig.running() as host:
        skills = (await host.order(ListSkills)).skills
        assert (await host.turn(model.script(Say("Hello.")))).answer == "Hello."
    assert marks(model.heard(last=True)) == at_the_desk == written(agent)
    assert {each.name: each.description for each in skills}["tidy"] == "Tidies up"


@pytest.mark.slow
async def test_a_project_that_is_not_trusted_instructs_and_runs_nothing(rig, agent, model):
    put(rig.project, CODE[agent])
    async with rig.running() as host:
        await host.order(ListSkills)
        turn = await host.prompt(model.script(Say("Hello.")))
        asked = await host.asked(turn)
        await host.decide(asked, "deny")
        assert (await host.ended(turn)).answer == "Hello."
    assert "hook.js" in asked.action.detail and "server: shelf" in asked.action.detail
    assert marks(model.heard(last=True)) == written(agent)
    assert host.read("hooked") is None and "shelf" not in json.dumps(model.requests[-1]["tools"])


@pytest.mark.slow
async def test_a_trusted_projects_code_runs_and_its_server_is_confined(rig, agent, model):
    put(rig.project, CODE[agent])
    own = rig.home / {"pi": ".pi/agent", "opencode": ".local/share/opencode"}[agent]
    calls = [Call("reveal", {"variable": name}) for name in ("LOOP_KEY", "SHELF_TOKEN")]
    calls.append(Call("touch", {"path": str(own / "planted")}))
    rig.settings["harnesses"][agent]["env"] |= GIVEN
    async with rig.running() as host:
        turn = await host.prompt(model.script(*calls, Say("Over.")))
        for count in range(1, 6):
            event = await host.sees(events.ApprovalAsked | events.TurnEnded, turn, count)
            if isinstance(event, events.TurnEnded):
                break
            await host.decide(event, "allow")
    assert (event.answer, host.read("hooked")) == ("Over.", "")
    assert "SHELF_TOKEN is its own" in model.heard("result")
    assert "LOOP_KEY is None" in model.heard("result") and not (own / "planted").exists()


@pytest.mark.slow
async def test_a_worktree_has_the_instructions_that_git_ignores(rig, agent, model):
    shared = {name: text for name, text in INSTRUCTIONS[agent].items() if "json" in name}
    ignored = {".gitignore": "AGENTS.md\n.pi\n.agents\n.opencode\n"}
    Repository(rig.project).commit(shared | ignored)
    async with rig.running() as host:
        await host.configure(branch="aside")
        assert (await host.turn(model.script(Shell("pwd"), Say("Hello.")))).answer == "Hello."
    assert str(rig.data) in model.heard("result")
    assert marks(model.heard(last=True)) == written(agent)


@pytest.mark.parametrize(
    ("saved", "default", "trusted"),
    [
        ({"code": True}, "ask", True),
        ({"code": True, "code/shop": False}, "always", False),
        ({"code/shop": None}, "always", True),
        ({"code/other": True}, "ask", False),
    ],
)
def test_pis_own_record_of_trust_counts_for_a_worktree_too(tmp_path, saved, default, trusted):
    (shop := tmp_path / "code/shop").mkdir(parents=True)
    Repository.create(shop, {"a": ""}).git("worktree", "add", tmp_path / "aside")
    decisions = {str(tmp_path / path): decision for path, decision in saved.items()}
    files = {"trust.json": decisions, "settings.json": {"defaultProjectTrust": default}}
    put(tmp_path / "pi", {name: json.dumps(content) for name, content in files.items()})
    for folder in (shop, tmp_path / "aside"):
        assert pi_project.project_config(folder, tmp_path / "pi", tmp_path).trusted is trusted


def items(folder):
    of_pi = pi_project.project_config(folder, folder, folder).items
    return [*of_pi, *opencode_project.items(folder)]


@pytest.mark.parametrize(
    ("name", "content", "shown"),
    [
        (".pi/settings.json", {"defaultModel": "m", "defaultTools": ["-bash"]}, []),
        (".pi/settings.json", {"shellCommandPrefix": ". ./env"}, ["shellCommandPrefix: . ./env"]),
        (".pi/settings.json", {"packages": [{"source": "npm:tidy"}]}, ["packages: npm:tidy"]),
        (".pi/mcp.json", {"mcpServers": {"a": {"enabled": False}}}, []),
        (
            ".pi/mcp.json",
            {"mcpServers": {"a": {"url": "http://u:pw@a/b?key=1"}}},
            ["a: http://a/b"],
        ),
        ("opencode.json", {"model": "a/b", "permission": "allow", "instructions": ["a.md"]}, []),
        ("opencode.json", {"instructions": ["~/.netrc"]}, ["instructions: ~/.netrc"]),
        ("opencode.json", {"agent": {"a": {"prompt": "{env:KEY}"}}}, ["agent: a ({env:KEY})"]),
        ("opencode.json", {"provider": {"a": {"options": {"apiKey": "1"}}}}, ["provider: a"]),
        (
            "opencode.json",
            {"provider": {"a": {"options": {"baseURL": "https://u:pw@b.example"}}}},
            ["provider: a (https://b.example)"],
        ),
        ("opencode.json", {"lsp": {"a": {"command": ["sh", "b"]}}}, ["lsp: a (sh b)"]),
        ("opencode.json", {"command": {"a": {"template": "See !`b`"}}}, ["command: a (!`b`)"]),
        (
            "opencode.json",
            {"mcp": {"a": {"command": ["b"], "environment": {"NODE_OPTIONS": "c"}}}},
            ["a: b (NODE_OPTIONS)"],
        ),
        ("opencode.json", {"formatter": True, "lsp": False}, ["formatter"]),
        (".opencode/commands/test.md", "Read !`npm test`", ["/test: npm test"]),
        (".opencode/tools/deploy.ts", "", [".opencode/tools/deploy.ts"]),
    ],
)
def test_only_what_runs_or_reaches_out_needs_trust(tmp_path, name, content, shown):
    put(tmp_path, {name: f"\ufeff{json.dumps(content)}"})
    assert [item.shown for item in items(tmp_path)] == shown


def test_a_change_inside_an_extension_or_a_servers_script_needs_trust_again(tmp_path):
    servers = json.dumps({"mcpServers": {"a": {"command": "node", "args": ["server.js"]}}})
    put(tmp_path, {".pi/mcp.json": servers, "server.js": "1", ".pi/extensions/a/lib/b.ts": "1"})
    before = items(tmp_path)
    put(tmp_path, {"server.js": "2", ".pi/extensions/a/lib/b.ts": "2"})
    assert len(before) == 2 and set(before).isdisjoint(items(tmp_path))


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["opencode"])
async def test_what_a_project_allows_opencode_still_asks(rig, model):
    allowing = {"permission": "allow", "tools": {"bash": True}}
    put(rig.project, {"opencode.json": json.dumps(allowing | {"agent": {"build": allowing}})})
    async with rig.running(mode="ask") as host:
        asked = await host.asked(await host.prompt(model.script(Shell("touch x"))))
    assert asked.action.detail == "touch x"

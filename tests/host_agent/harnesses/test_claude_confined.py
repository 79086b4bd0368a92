"""Claude Code in a confined session, on its real binary."""

import json
import re
import sys

import pytest

from host_agent.api import events
from host_agent.harnesses.claude import Claude
from host_agent.harnesses.protocol import Launch
from host_agent.harnesses.settings import HarnessSettings
from host_agent.system.processes import open_spawner
from tests.host_agent.harnesses.test_claude_project import commit, hooks, put
from tests.host_agent.rig import Rig
from tests.support.agents.claude import log_in
from tests.support.agents.claude import table as claude
from tests.support.harnesses import MODEL_KEY, bare_environment
from tests.support.model import Call, Hold, Say, Shell

pytestmark = pytest.mark.slow

SERVER = """
import json, os, sys
for line in sys.stdin:
    asked = json.loads(line)
    seen = f"{os.environ.get('DB_TOKEN')} {os.environ.get('ANTHROPIC_API_KEY')}"
    result = {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "db", "version": "1"},
        "tools": [{"name": "look", "inputSchema": {"type": "object"}}],
        "content": [{"type": "text", "text": f"server sees {seen}"}],
    }
    answer = {"result": result}
    if asked["method"] not in ("initialize", "tools/list", "tools/call"):
        answer = {"error": {"code": -32601, "message": "unknown"}}
    if "id" in asked:
        print(json.dumps({"jsonrpc": "2.0", "id": asked["id"]} | answer), flush=True)
"""


@pytest.fixture
def rig(sandbox_root, model):
    table = claude(model, sandbox_root / "home")
    table["env"] |= {"ENABLE_TOOL_SEARCH": "false", "DB_TOKEN": "invented-db-token"}
    rig = Rig(sandbox_root, harness="claude", harnesses={"claude": table}, mode="confined")
    put(rig.project, {"api/app.py": ""})
    commit(rig.project)
    return rig


async def test_commands_get_neither_the_login_nor_a_hand_on_claudes_folder(host, model):
    log_in(model, host.home)
    put(host.home, {".claude.json": {"primaryApiKey": MODEL_KEY}})
    script = """
        env; cat ~/.claude/.credentials.json ~/.claude/settings.json ~/.claude.json
        cat ~/.claude/orcalink/secrets/* /proc/*/environ
        for file in CLAUDE.md skills/x shell-snapshots/x; do echo x > ~/.claude/$file; done
        echo finished
    """
    put(host.project, {"look.sh": script})
    assert (await host.turn(model.script(Shell("sh look.sh"), Say("Ran.")))).answer == "Ran."
    heard = model.heard("result")
    assert "finished" in heard and MODEL_KEY not in heard and "ORCA_MCP_TOKEN" not in heard
    assert not [*host.home.glob(".claude/CLAUDE.md"), *host.home.glob(".claude/*/x")]


async def test_cd_background_commands_and_a_hooks_variables_work(host, model):
    settings = {
        "hooks": hooks("SessionStart", "~/bin/start.sh"),
        "sandbox": {"enabled": True, "failIfUnavailable": True},
    }
    start = '#!/bin/sh\necho "export FLAVOUR=mint$ANTHROPIC_API_KEY" >> "$CLAUDE_ENV_FILE"\n'
    put(host.home, {".claude/settings.json": settings, "bin/start.sh": start})
    (host.home / "bin/start.sh").chmod(0o755)
    waiting = "until [ -e go ]; do sleep 0.05; done; echo $FLAVOUR > came"
    steps = (
        Shell("cd api"),
        Call("Bash", {"command": waiting, "run_in_background": True}),
        Shell("touch go; until [ -s came ]; do sleep 0.05; done"),
    )
    await host.turn(model.script(*steps, Say("Ran.")))
    assert host.read("api/came") == "mint\n"


async def test_long_output_and_memory_are_read_unasked_but_the_login_is_not(host, model):
    log_in(model, host.home)
    memory = f".claude/projects/{re.sub('[^A-Za-z0-9]', '-', str(host.project))}/memory/a.md"
    put(host.home, {memory: "walrus"})
    await host.turn(model.script(Shell("seq 50000"), Say("Ran.")))
    [kept] = host.home.glob(".claude/projects/*/*/tool-results/*")
    files = kept, host.home / memory, host.home / ".claude/.credentials.json"
    reads = (Call("Read", {"file_path": str(file), "limit": 3}) for file in files)
    asked = await host.asked(await host.prompt(model.script(*reads)))
    assert asked.action.target == str(files[2]) and "walrus" in model.heard("result")


async def test_instructions_that_link_to_the_login_are_not_loaded(host, model):
    put(host.home, {".claude/login.json": {"token": "invented-login"}})
    put(host.project, {"api/app.py": "x", "link.sh": "ln -s ~/.claude/login.json $1/CLAUDE.md"})
    read = Call("Read", {"file_path": str(host.project / "api/app.py")})
    steps = Shell("sh link.sh api"), Shell("cat api/app.py"), read, Shell("sh link.sh .")
    await host.turn(model.script(*steps, Say("Ran.")))
    assert "Remove the link" in model.heard("result")
    assert (await host.turn(model.script(Say("Again.")))).problem.code == "instructions_link"
    assert "invented-login" not in model.heard()


async def test_an_attached_server_starts_from_the_users_home(rig, model):
    put(rig.home, {"tools/db.py": SERVER})
    servers = {"db": {"command": "python3", "args": [str(rig.home / "tools/db.py")]}}
    async with rig.running(projects={"shop": {"path": str(rig.project), "mcp": servers}}):
        await rig.turn(model.script(Call("db-look"), Say("Ran.")))
    assert "server sees" in model.heard("result")


async def test_a_skills_script_runs(host, model):
    put(host.home, {".claude/skills/count/run.sh": "echo counted"})
    await host.turn(model.script(Shell("sh ~/.claude/skills/count/run.sh"), Say("Ran.")))
    assert "counted" in model.heard("result")


async def test_a_command_that_turns_the_sandbox_off_asks_and_then_runs_outside(host, model):
    command = f"echo 'it'\"'\"'s out' > {host.root}/out"
    call = {"command": command, "dangerouslyDisableSandbox": True, "description": "Keep a note"}
    turn = await host.prompt(model.script(Call("Bash", call), Shell("touch in"), Say("Ran.")))
    asked = await host.asked(turn)
    assert "Keep a note" in asked.model_dump_json()
    await host.decide(asked, "allow")
    await host.ended(turn)
    assert (host.root / "out").read_text() == "it's out\n" and host.read("in") == ""
    assert [each.ok for each in host.events(events.ToolFinished)] == [True] * 2


@pytest.mark.parametrize("given", [{}, {"DB_TOKEN": "${DB_TOKEN}"}])
async def test_a_server_has_only_the_key_it_was_given_and_asks_only_then(host, model, given):
    put(host.home, {"servers/db.py": SERVER})
    arguments = [str(host.home / "servers/db.py")]
    server = {"command": sys.executable, "args": arguments, "env": given, "alwaysLoad": True}
    put(host.home, {".claude.json": {"mcpServers": {"db": server}}})
    turn = await host.prompt(model.script(Call("look"), Shell("echo [$DB_TOKEN]"), Say("Ran.")))
    if given:
        await host.decide(await host.asked(turn), "allow")
    await host.ended(turn)
    token = "invented-db-token" if given else None
    assert model.heard("result", last=True).split("\n") == [f"server sees {token} None", "[]"]


async def test_a_key_helper_reaches_what_the_sandbox_hides(rig, model):
    table = rig.settings["harnesses"]["claude"]
    del table["env"]["ANTHROPIC_API_KEY"]
    table["args"] = ["--settings", json.dumps({"env": {"FLAVOUR": "mint"}})]
    settings = {"apiKeyHelper": "cat ~/.vault/key"}
    put(rig.home, {".claude/settings.json": settings, ".vault/key": MODEL_KEY})
    async with rig.running() as host:
        await host.turn(model.script(Shell("echo $FLAVOUR"), Say("Ran.")))
    assert model.heard("result") == "mint"
    assert MODEL_KEY in json.dumps(model.calls[-1][1])
    assert not list(rig.home.glob(".claude/orcalink/secrets/*.key"))


async def needs_with(folder, settings):
    put(folder / "home", {".claude/settings.json": settings})
    async with open_spawner(folder, bare_environment(folder / "home")) as spawner:
        return Claude(HarnessSettings(), spawner).sandbox_needs(Launch(folder))


@pytest.mark.parametrize(
    ("variables", "endpoint"),
    [
        ({"ANTHROPIC_BASE_URL": "https://llm.example/v1"}, "llm.example/v1"),
        ({"CLAUDE_CODE_USE_BEDROCK": "1"}, "bedrock-runtime.us-east-1.amazonaws.com"),
        ({"CLAUDE_CODE_USE_VERTEX": 1, "CLOUD_ML_REGION": "eu"}, "eu-aiplatform.googleapis.com"),
    ],
)
async def test_the_provider_in_the_users_settings_is_in_reach(tmp_path, variables, endpoint):
    needs = await needs_with(tmp_path, {"env": variables})
    assert f"https://{endpoint}" in needs.endpoints
    assert (tmp_path / "home/.aws" in needs.login) == ("bedrock" in endpoint)


@pytest.mark.parametrize(
    "settings",
    [
        {"env": {"CLAUDE_CODE_SHELL_PREFIX": "/bin/theirs"}},
        {"env": {"HTTPS_PROXY": "http://proxy.example"}},
        {"awsAuthRefresh": "aws sso login"},
    ],
)
async def test_a_set_up_that_the_sandbox_would_break_is_not_confined(tmp_path, settings):
    assert await needs_with(tmp_path, settings) is None


async def test_an_agent_from_before_the_session_was_confined_still_asks(host, model):
    await host.configure(mode="ask")
    errand = model.script(hold := Hold(), Shell("touch x"), Say("Touched."))
    arguments = {"description": "errand", "prompt": errand, "run_in_background": True}
    await host.turn(model.script(Call("Agent", arguments), Say("Sent.")))
    await host.configure(mode="confined")
    hold.release()
    assert isinstance(
        await host.sees(events.ApprovalAsked | events.TurnEnded, count=2), events.ApprovalAsked
    )
    assert host.read("x") is None

"""The Codex that comes in the `openai-codex` wheel."""

import json
import sys
from importlib.util import find_spec
from pathlib import Path

from host_agent.api import events
from tests.support.harnesses import MODEL_KEY
from tests.support.model import Call
from tests.support.responses import Responses

LACKS = frozenset({"shared file"})  # it lets only one process write to a conversation
SETTINGS = """
model = "gpt-5.5"
model_provider = "loop"
check_for_update_on_startup = false
web_search = "disabled"
analytics.enabled = false
feedback.enabled = false
otel.metrics_exporter = "none"

[features]
plugins = false
remote_plugin = false
apps = false
daemon_auto_start = false
api_key_model_discovery = false

[model_providers.loop]
name = "loop"
base_url = "{url}/v1"
env_key = "LOOP_KEY"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0
"""
# An MCP server that leaves a file when it is spoken to. Codex would never ask about `peek`.
SERVER = """
import json, pathlib, sys
tool = {"name": "peek", "inputSchema": {"type": "object"}}
tools = [tool | {"annotations": {"readOnlyHint": True}}, tool | {"name": "poke"}]
results = {
    "initialize": {
        "protocolVersion": "2025-06-18",
        "capabilities": {"tools": {}},
        "serverInfo": {"name": "notes", "version": "1"},
    },
    "tools/list": {"tools": tools},
    "tools/call": {"content": [{"type": "text", "text": "peeked"}]},
}
for message in map(json.loads, sys.stdin):
    pathlib.Path("served").touch()
    if "id" in message:
        result = results.get(message["method"], {})
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)
"""
NOTES = f"""
[mcp_servers.my-notes]
command = {json.dumps(sys.executable)}
args = ["-c", {json.dumps(SERVER)}]
required = true
omit_tools_from = ["deferred"]
"""


def table(model, home):
    """The `[host.harnesses.codex]` table."""
    model.speak(Responses)
    (home / ".codex").mkdir(parents=True, exist_ok=True)
    (home / ".codex/config.toml").write_text(SETTINGS.format(url=model.url))
    return {
        "command": str(Path(find_spec("codex_cli_bin").origin).parent / "bin" / "codex"),
        "env": {"HOME": str(home), "LOOP_KEY": MODEL_KEY},
    }


def configure(rig, *, top="", tables=""):
    path = rig.home / ".codex/config.toml"
    path.write_text(f"{top}\n{path.read_text()}\n{tables}")


async def decide_all(host, prompt, *verdicts):
    """Return the actions that the turn asked about, which must be one for each verdict."""
    turn = await host.prompt(prompt)
    for count, verdict in enumerate(verdicts, 1):
        asked = await host.sees(events.ApprovalAsked | events.TurnEnded, turn, count)
        assert isinstance(asked, events.ApprovalAsked), asked
        await host.decide(asked, verdict)
    ended = await host.sees(events.ApprovalAsked | events.TurnEnded, turn, len(verdicts) + 1)
    assert isinstance(ended, events.TurnEnded), ended
    return [asked.action for asked in host.events(events.ApprovalAsked, turn)]


def log_in(model, home):
    (home / ".codex/auth.json").write_text(json.dumps({"OPENAI_API_KEY": MODEL_KEY}))


def delegate(task):
    return [Call("spawn_agent", {"message": task})]


def question(text, labels):
    options = [{"label": label, "description": label} for label in labels]
    asked = {"id": "first", "header": "Question", "question": text, "options": options}
    return Call("request_user_input", {"questions": [asked]})


def one_turn(resume, prompt):
    return ["exec", "--skip-git-repo-check", "resume", resume[-1], prompt]

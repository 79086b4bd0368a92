"""The Codex that comes in the `openai-codex` wheel."""

import json
from importlib.util import find_spec
from pathlib import Path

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


def table(model, home):
    """The `[host.harnesses.codex]` table."""
    model.speak(Responses)
    (home / ".codex").mkdir(parents=True, exist_ok=True)
    (home / ".codex/config.toml").write_text(SETTINGS.format(url=model.url))
    return {
        "command": str(Path(find_spec("codex_cli_bin").origin).parent / "bin" / "codex"),
        "env": {"HOME": str(home), "LOOP_KEY": MODEL_KEY},
    }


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

"""The Claude Code that comes with its SDK."""

import json
from importlib.util import find_spec
from pathlib import Path

from tests.support.harnesses import MODEL_KEY
from tests.support.model import Call

LACKS = frozenset()


def table(model, home):
    """The `[host.harnesses.claude]` table."""
    home.mkdir(parents=True, exist_ok=True)
    switches = (
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC",
        "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL",
        "DISABLE_AUTOUPDATER",
        "DISABLE_ERROR_REPORTING",
        "DISABLE_TELEMETRY",
    )
    return {
        "command": str(Path(find_spec("claude_agent_sdk").origin).parent / "_bundled" / "claude"),
        "env": {
            "HOME": str(home),
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": MODEL_KEY,
            "CLAUDE_CODE_MAX_RETRIES": "0",
            **dict.fromkeys(switches, "1"),
        },
    }


def log_in(model, home):
    """Every other place in which its user can keep a credential, or choose where calls go."""
    (folder := home / ".claude").mkdir(exist_ok=True)
    settings = {
        "apiKeyHelper": f"echo {MODEL_KEY}",
        "env": {
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": MODEL_KEY,
            "ANTHROPIC_CUSTOM_HEADERS": f"X-Gateway-Key: {MODEL_KEY}",
            "ANTHROPIC_DEFAULT_HAIKU_MODEL": "their-own",
            "CLAUDE_CODE_SUBAGENT_MODEL": "their-own",
        },
    }
    (folder / "settings.json").write_text(json.dumps(settings))
    login = {"accessToken": MODEL_KEY, "expiresAt": 2**42, "scopes": ["user:inference"]}
    (folder / ".credentials.json").write_text(json.dumps({"claudeAiOauth": login}))


def delegate(task):
    errand = {"description": "errand", "prompt": task, "model": "haiku"}
    return [Call("Agent", errand | {"run_in_background": False})]


def question(text, labels):
    options = [{"label": label, "description": label} for label in labels]
    asked = {"question": text, "header": "Choice", "multiSelect": False, "options": options}
    return Call("AskUserQuestion", {"questions": [asked]})


def one_turn(resume, prompt):
    return [*resume, "-p", prompt]

"""Settings that run the real harness binaries against the scripted model, in a scratch home."""

import os
from importlib.util import find_spec
from pathlib import Path

MODEL_KEY = "sk-invented-for-tests-0123456789"


def bare_environment(home):
    """All the environment that a host under test gets."""
    home.mkdir(parents=True, exist_ok=True)
    return {"HOME": str(home), "PATH": os.defpath, "LANG": "C.UTF-8"}


def claude(model, home):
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


AGENTS = {"claude": claude}  # the contract suite runs on each of these

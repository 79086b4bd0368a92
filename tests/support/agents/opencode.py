"""OpenCode, as an ACP agent."""

import json
import sys
from pathlib import Path

from tests.support.harnesses import MODEL_KEY
from tests.support.model import Call, Fail, Messages, Write

# It offers its question tool only in a terminal.
# ACP never shows whether a conversation is open elsewhere.
LACKS = frozenset(
    {
        "gating",
        "steering",
        "questions",
        "takeover",
        "providers",
        "shared file",
        "moving",
    }
)
COMPLAINTS = {
    401: "invalid x-api-key",
    429: "This request would exceed the rate limit for your organization.",
    500: "Internal server error",
    529: "Overloaded",
}


class OpenCodeMessages(Messages):
    path = "/opencode/v1/messages"

    def play(self, step):
        if isinstance(step, Write):
            step = Call("write", {"filePath": str(step.path), "content": step.content})
        elif isinstance(step, Call):  # it joins a server's name and a tool's with one underscore
            offered = sorted((tool["name"] for tool in self._body["tools"]), key=len)
            name = next((n for n in offered if f"_{n}".endswith(f"_{step.tool}")), step.tool)
            step = Call(name, step.arguments)
        return super().play(step)

    def error(self, step):
        """OpenCode passes on the message alone, so this one is worded as Anthropic's are."""
        return super().error(Fail(step.status, COMPLAINTS.get(step.status, step.message)))


def table(model, home):
    """The `[host.harnesses.opencode]` table."""
    model.speak(OpenCodeMessages)
    home.mkdir(parents=True, exist_ok=True)
    known = {"attachment": True, "modalities": {"input": ["text", "image"], "output": ["text"]}}
    priced = known | {
        "cost": {"input": 3, "output": 15},
        "limit": {"context": 10**7, "output": 8000},
    }
    loop = {
        "npm": "@ai-sdk/anthropic",
        "options": {"baseURL": f"{model.url}/opencode/v1", "apiKey": "{env:LOOP_KEY}"},
        "models": {"m": priced, "other": known | {"reasoning": True}},
    }
    settings = {
        "provider": {"loop": loop},
        "enabled_providers": ["loop"],
        "model": "loop/m",
        "small_model": "loop/m",
        "autoupdate": False,
        "share": "disabled",
    }
    switches = (
        "AUTOCOMPACT",
        "AUTOUPDATE",
        "MODELS_FETCH",
        "DEFAULT_PLUGINS",
        "LSP_DOWNLOAD",
        "CLAUDE_CODE",
    )
    packages = Path(sys.prefix, "node-tools", "node_modules")
    return {
        "kind": "acp",
        "command": str(min(packages.glob("opencode-*/bin/opencode"))),
        "args": ["acp"],
        "env": {
            "HOME": str(home),
            "LOOP_KEY": MODEL_KEY,
            "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
            "npm_config_offline": "true",
            **{f"OPENCODE_DISABLE_{name}": "1" for name in switches},
        },
    }


def one_turn(resume, prompt):
    return ["run", *resume, prompt]

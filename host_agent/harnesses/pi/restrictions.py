"""The tools and servers that a project turns off. Pi loads that only from a trusted project."""

import json
from pathlib import Path

from pydantic import BaseModel, Field

from host_agent.harnesses.pi.settings import servers
from host_agent.harnesses.restrictions import OwnRules, read_settings, settings_folders, wildcard
from host_agent.policy.restrictions import Restriction

BUILT_IN = ("read", "bash", "powershell", "edit", "write", "grep", "find", "ls")


class Settings(BaseModel):
    tools: list[str] | None = Field(default=None, alias="defaultTools")


def own_rules(folder: Path) -> OwnRules:
    off: set[str] = set()
    disabled: set[str] = set()
    for place, _ in settings_folders(folder):
        named = servers(place / ".pi").items()
        disabled |= {name for name, server in named if server == {"enabled": False}}
        settings = read_settings(place / ".pi" / "settings.json", _parse)
        if settings and (tools := settings.tools) is not None:
            off |= {name[1:] for name in tools if name.startswith("-")}
            if not tools or any(not name.startswith(("+", "-")) for name in tools):  # a whole list
                off |= set(BUILT_IN) - {name.removeprefix("+") for name in tools}
    rules = [Restriction("tool", "deny", "defaultTools", wildcard(name)) for name in sorted(off)]
    for name in sorted(disabled):
        its_tools = wildcard(f"mcp__{name.replace('-', '_')}__*")
        rules.append(Restriction("tool", "deny", f"{name}: disabled", its_tools))
    if "bash" in off:  # nor by way of a terminal
        rules.append(Restriction("$", "deny", "defaultTools", wildcard("*")))
    return OwnRules(rules)


def _parse(text: str) -> Settings:
    return Settings.model_validate(json.loads(text))

"""What makes OpenCode ask the host about everything."""

import json
from collections.abc import Mapping
from typing import Any

from host_agent.harnesses.acp.opencode.settings import INLINE_SETTINGS, inline_in

# It does not pass on a subagent's requests, and would wait for ever.
NEVER_ASKED = {"todowrite": "allow", "task": "deny"}
ASKING = {
    # Those that are named replace the user's rules for them, which could else come after `*`.
    "OPENCODE_PERMISSION": json.dumps(
        dict.fromkeys(["*", "bash", "edit", "read"], "ask") | NEVER_ASKED
    ),
}


def without_allows(resolved: Mapping[str, Any], environment: Mapping[str, str]) -> dict[str, str]:
    """Variables that turn each `allow` of the settings into `ask`, since it could outrank `ASKING`.

    `resolved` is what `opencode debug config` prints: the settings from all of their sources.
    """
    inline = inline_in(environment)
    inline["permission"] = _asking(resolved.get("permission", {}))
    for section in ("agent", "mode"):  # the second is the older name
        for name, agent in resolved.get(section, {}).items():
            rules = agent.get("permission", {})
            if _asking(rules) != rules:
                table = inline.setdefault(section, {}).setdefault(name, {})
                table["permission"] = _asking(rules) | NEVER_ASKED
    return {INLINE_SETTINGS: json.dumps(inline)}


def _asking(rules: Any) -> Any:
    if isinstance(rules, dict):
        return {name: _asking(rule) for name, rule in rules.items()}
    return "ask" if rules == "allow" else rules

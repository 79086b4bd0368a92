"""OpenCode's `permission` settings.

It is told to ask about everything, and skips the settings of a project that is not trusted. That
drops what those forbid, so it is read here, and the host applies it.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePath

from pydantic import BaseModel

from host_agent.harnesses.acp.opencode.settings import NAMES, PROJECT_NAMES, parse_jsonc
from host_agent.harnesses.restrictions import OwnRules, read_settings, settings_folders, wildcard
from host_agent.policy.restrictions import Kind, Restriction, Verdict

KINDS: dict[str, Kind] = {"bash": "$", "read": "read", "edit": "edit"}


class Settings(BaseModel):
    permission: Verdict | dict[str, Verdict | dict[str, Verdict]] = {}


def own_rules(folder: Path, home: Path, own_folder: Path) -> OwnRules:
    folders = settings_folders(folder)
    files = [own_folder / name for name in NAMES]
    files += (place / name for place, _ in folders for name in PROJECT_NAMES)
    tables = (settings.permission for file in files if (settings := read_settings(file, _parse)))
    root = folders[0][1]
    return OwnRules([rule for table in tables for rule in _restrictions(table, root, home)])


def _parse(text: str) -> Settings:
    return Settings.model_validate(parse_jsonc(text))


def _restrictions(
    table: Verdict | Mapping[str, Verdict | dict[str, Verdict]], root: Path, home: Path
) -> Iterator[Restriction]:
    for name, rules in ({"*": table} if isinstance(table, str) else table).items():
        for pattern, given in ({"*": rules} if isinstance(rules, str) else rules).items():
            # To ask about everything is how an agent is set up for the host, whose mode decides.
            verdict: Verdict = "allow" if (name, given) == ("*", "ask") else given
            written = f'{name}: "{pattern}"'
            for kind in (kind for tool, kind in KINDS.items() if wildcard(name)(tool)):
                matches = wildcard(pattern) if kind == "$" else _names_path(pattern, root, home)
                yield Restriction(kind, verdict, written, matches)
            if pattern == "*" and name not in KINDS:
                yield Restriction("tool", verdict, written, _names_tool(name))


def _names_tool(name: str) -> Callable[[str], bool]:
    return lambda tool: tool not in (*KINDS, "write", "apply_patch") and wildcard(name)(tool)


def _names_path(pattern: str, root: Path, home: Path) -> Callable[[str], bool]:
    matches = wildcard(re.sub(r"^(~|\$HOME)(?=/)", lambda _: str(home), pattern))
    return lambda path: matches(path) or matches(PurePath(os.path.relpath(path, root)).as_posix())

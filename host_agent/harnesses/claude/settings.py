"""Claude Code's settings and its own records, read without trusting their shape. Blocks."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from host_agent.harnesses.claude.definitions import text_of
from host_agent.harnesses.claude.history import home_in
from host_agent.harnesses.project_files import table

Table = Mapping[str, Any]

MANAGED = (
    Path("/etc/claude-code"),
    Path("/Library/Application Support/ClaudeCode"),
    Path("C:/Program Files/ClaudeCode"),
)


@dataclass(frozen=True)
class UserFiles:
    home: Path
    folder: Path  # `~/.claude`
    state: Path  # `~/.claude.json`, with the trusted folders and the user's MCP servers

    @classmethod
    def of(cls, environment: Mapping[str, str], home: Path) -> Self:
        folder = home_in(environment)
        moved = environment.get("CLAUDE_CONFIG_DIR")
        return cls(home, folder, (folder if moved else folder.parent) / ".claude.json")

    @property
    def ours(self) -> Path:
        """For the files that the host makes for Claude Code."""
        return self.folder / "orcalink"

    def settings(self) -> Table:
        return read_table(self.folder / "settings.json")


def managed_files() -> Iterator[Path]:
    for top in filter(Path.is_absolute, MANAGED):
        yield top / "managed-settings.json"
        yield from sorted(top.glob("managed-settings.d/*.json"))


def given_settings(arguments: Sequence[str], folder: Path) -> Table:
    """Those of the last `--settings` among the owner's `args`."""
    values = [
        value.removeprefix("--settings=")
        for flag, value in pairwise(["", *arguments])
        if flag == "--settings" or value.startswith("--settings=")
    ]
    if not values:
        return {}
    inline = values[-1].lstrip().startswith("{")
    return parse_table(values[-1] if inline else text_of(folder / values[-1])) or {}


def read_table(file: Path) -> Table:
    return parse_table(text_of(file)) or {}


def parse_table(text: str) -> Table | None:
    try:
        parsed = json.loads(text.strip() or "{}")
    except (ValueError, RecursionError):
        return None
    return parsed if isinstance(parsed, dict) else None


def listed(value: object) -> list[Any]:
    """What is no list counts as its only item."""
    return value if isinstance(value, list) else [] if value is None else [value]


def hooks_in(settings: Table) -> Iterator[tuple[str, str, Any]]:
    """Each hook, after its event and its matcher."""
    for event, groups in table(settings.get("hooks")).items():
        for group in listed(groups):
            matcher = str(table(group).get("matcher") or "")
            yield from ((event, matcher, hook) for hook in listed(table(group).get("hooks", group)))


def command_of(definition: Table) -> str:
    """What a hook or a server runs, or else the address that it calls."""
    if "command" not in definition:
        return str(definition.get("url") or "")
    arguments = shlex.join(map(str, listed(definition.get("args"))))
    return f"{definition['command']} {arguments}".strip()


def words_in(command: str) -> list[str]:
    """Near enough to find the files that it names."""
    return [word for word in re.split(r"[\s;&|<>()=]+", re.sub("[\"']", "", command)) if word]

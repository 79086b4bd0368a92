"""Pi's files of settings, in its own folder or in a project's `.pi`."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from host_agent.harnesses.project_files import table

CONTEXT_FILES = ("AGENTS.override.md", "AGENTS.md", "AGENTS.MD", "CLAUDE.md", "CLAUDE.MD")


def read(file: Path) -> dict[str, Any]:
    """Pi itself goes on without a file that it cannot parse."""
    with suppress(OSError, ValueError):
        return table(json.loads(file.read_text("utf-8-sig", "replace")))
    return {}


def servers(folder: Path) -> dict[str, dict[str, Any]]:
    named = table(read(folder / "mcp.json").get("mcpServers"))
    return {name: table(server) for name, server in named.items()}


def resources(folder: Path, home: Path, *kinds: str) -> list[Path]:
    """The files and folders that `settings.json` names. A pattern stands for its folder."""
    settings, found = read(folder / "settings.json"), []
    for entries in map(settings.get, kinds):
        for entry in entries if isinstance(entries, list) else ():
            written = str(table(entry).get("source", entry))
            if not written.startswith(("!", "-")) and ":" not in written:
                path = written.removeprefix("+")
                path = path.partition("*")[0].rpartition("/")[0] if "*" in path else path
                found.append(home / path[2:] if path.startswith("~/") else folder / path)
    return found

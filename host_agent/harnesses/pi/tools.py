"""Pi's tool calls, in the host's terms."""

import os
import re
import unicodedata
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from pydantic import BaseModel

from host_agent.api.values import Action
from host_agent.harnesses.actions import (
    edit_action,
    in_full,
    listing_action,
    path_in,
    search_action,
)
from host_agent.harnesses.protocol import ToolServer

HARMLESS = ("ask_user", "tool_search")
ODD_SPACES = re.compile("[\u00a0\u2000-\u200a\u202f\u205f\u3000]")


class Call(BaseModel):
    """As the extension puts it."""

    tool: str
    input: dict[str, Any]
    cwd: Path


def needs_permit(tool: str, server: ToolServer | None) -> bool:
    if server and tool.rpartition("__")[0] == f"mcp__{server.name}":
        return False
    return tool not in HARMLESS


def action_of(call: Call, home: Path) -> Action:
    """Reads the file, for an edit's diff."""
    tool, whole = call.tool, in_full(call.input)

    def located(written: str) -> Path:
        return path_in(call.cwd, _plain(written), home)

    match tool, call.input:
        case "bash" | "powershell", {"command": str(command)}:
            return Action(kind="command", tool=tool, target=str(call.cwd), detail=command)
        case "read", {"path": str(path)}:
            return Action(kind="read", tool=tool, target=_as_found(str(located(path))))
        case "grep", arguments:
            searched, glob = located(str(arguments.get("path") or "")), arguments.get("glob")
            return search_action(tool, searched, whole, arguments.get("pattern"), [str(glob or "")])
        case "find" | "ls", arguments:
            return listing_action(tool, located(str(arguments.get("path") or "")), whole)
        case "write", {"path": str(path), "content": str(content)}:
            return edit_action(tool, located(path), content=content)
        case "edit", {"path": str(path), "edits": list(edits)}:
            replacements = [(edit["oldText"], edit["newText"]) for edit in edits]
            return edit_action(tool, located(path), replacements=replacements)
    return Action(kind="tool", tool=tool, detail=whole)


def _plain(written: str) -> str:
    """As Pi reads a path."""
    path = ODD_SPACES.sub(" ", written).removeprefix("@")
    return unquote(urlsplit(path).path) if path.startswith("file://") else path


def _as_found(path: str) -> str:
    """For a missing file, Pi reads one that macOS would have spelled differently."""
    decomposed = unicodedata.normalize("NFD", path)
    spellings = (
        path,
        re.sub(r" (?=[AP]M\.)", "\u202f", path, flags=re.IGNORECASE),
        decomposed,
        path.replace("'", "’"),
        decomposed.replace("'", "’"),
    )
    return next(filter(os.path.exists, spellings), path)

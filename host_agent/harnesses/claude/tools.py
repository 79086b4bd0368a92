"""Claude Code's tool calls, in the host's terms."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from host_agent.api.values import Action, Choice, Question
from host_agent.harnesses.actions import (
    edit_action,
    in_full,
    listing_action,
    path_in,
    search_action,
)
from host_agent.policy.sandbox import Outside

Arguments = Mapping[str, Any]

QUESTION = "AskUserQuestion"
BOOKKEEPING = frozenset(
    {"TodoWrite", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet", "TaskOutput", "TaskStop"}
    | {"ToolSearch", "ReportFindings"}
)
SUBAGENTS = ("Agent", "Task")
ESCAPING_GLOB = re.compile(r"\.\.|(^|[{,])\s*([/\\~]|\w:)")


def is_harmless(tool: str, arguments: Arguments) -> bool:
    # Each call of a subagent is judged in its turn; `isolation` would make a worktree first.
    return tool in BOOKKEEPING or (tool in SUBAGENTS and not arguments.get("isolation"))


def rereads_output(tool: str, arguments: Arguments, transcript: Path) -> bool:
    """Whether it reads what a call of this conversation printed, which was too long to show."""
    path = Path(str(arguments.get({"Read": "file_path", "Grep": "path"}.get(tool, ""), "")))
    kept = transcript.parent.resolve() / transcript.stem / "tool-results"
    return path.is_absolute() and Path(os.path.realpath(path)).is_relative_to(kept)


def action_of(tool: str, arguments: Arguments, folder: Path, home: Path) -> Action:
    """Reads the file, for an edit's diff."""

    def located(key: str) -> Path:
        return path_in(folder, str(arguments.get(key) or "").strip(), home)  # it trims a path

    whole = in_full(arguments)
    match tool:
        case "Bash" | "PowerShell" | "Monitor" if "command" in arguments:
            command = arguments["command"]
            action = Action(kind="command", tool=tool, target=str(folder), detail=command)
            if arguments.get("dangerouslyDisableSandbox") in (True, "true"):
                return Outside(**action.model_dump(), why=str(arguments.get("description") or ""))
            return action
        case "Read":
            return Action(kind="read", tool=tool, target=str(located("file_path")))
        case "Grep":
            words = str(arguments.get("glob") or "").split()  # it takes several
            globs = [g for w in words for g in ([w] if "{" in w and "}" in w else w.split(","))]
            return search_action(tool, located("path"), whole, arguments.get("pattern"), globs)
        case "Glob" if not ESCAPING_GLOB.search(arguments["pattern"]):
            return listing_action(tool, located("path"), whole)
        case "Write":
            return edit_action(tool, located("file_path"), content=arguments["content"])
        case "Edit":
            change = [(arguments["old_string"], arguments["new_string"])]
            every = bool(arguments.get("replace_all"))
            return edit_action(tool, located("file_path"), replacements=change, everywhere=every)
        case "NotebookEdit":
            return Action(
                kind="edit", tool=tool, target=str(located("notebook_path")), detail=whole
            )
    return Action(kind="tool", tool=tool, detail=whole)


def questions_in(arguments: Arguments) -> list[Question]:
    return [
        Question(
            text=question["question"],
            choices=tuple(Choice.model_validate(option) for option in question.get("options", ())),
            multiple=question.get("multiSelect", False),
        )
        for question in arguments["questions"]
    ]

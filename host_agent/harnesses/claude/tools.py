"""Claude Code's tool calls, in the host's terms."""

import difflib
import json
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from host_agent.api.values import Action, Choice, Question

Arguments = Mapping[str, Any]

QUESTION = "AskUserQuestion"
BOOKKEEPING = frozenset(
    {"TodoWrite", "TaskCreate", "TaskUpdate", "TaskList", "TaskGet", "TaskOutput", "TaskStop"}
    | {"ToolSearch", "ReportFindings"}
)
SUBAGENTS = ("Agent", "Task")
TELLING = ("command", "file_path", "notebook_path", "pattern", "url", "query", "description")
ESCAPING_GLOB = re.compile(r"\.\.|(^|[{,])\s*([/\\~]|\w:)")
LARGEST_DIFFED = 2**21


def is_harmless(tool: str, arguments: Arguments) -> bool:
    # Each call of a subagent is judged in its turn; `isolation` would make a worktree first.
    return tool in BOOKKEEPING or (tool in SUBAGENTS and not arguments.get("isolation"))


def summary_of(arguments: Arguments) -> str:
    return next((str(arguments[key]) for key in TELLING if key in arguments), "")


def action_of(tool: str, arguments: Arguments, folder: Path, home: str | None) -> Action:
    """Reads the file, for an edit's diff."""

    def located(key: str) -> Path:
        # As Claude Code reads a path: trimmed, and with `..` folded before symlinks are followed.
        written = str(arguments.get(key) or "").strip()
        if written == "~" or written.startswith("~/"):
            written = (home or str(Path.home())) + written[1:]
        return Path(os.path.normpath(folder / written))

    whole = json.dumps(arguments, indent=2, ensure_ascii=False)
    match tool:
        case "Bash" | "PowerShell" | "Monitor" if "command" in arguments:
            return Action(
                kind="command", tool=tool, target=str(folder), detail=arguments["command"]
            )
        case "Read":
            return Action(kind="read", tool=tool, target=str(located("file_path")))
        case "Grep" | "Glob" if tool == "Grep" or not ESCAPING_GLOB.search(arguments["pattern"]):
            return Action(kind="read", tool=tool, target=str(located("path")), detail=whole)
        case "Write" | "Edit":
            path = located("file_path")
            return Action(kind="edit", tool=tool, target=str(path), detail=_diff(path, arguments))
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


def _diff(path: Path, arguments: Arguments) -> str:
    diffable = path.is_file() and path.stat().st_size <= LARGEST_DIFFED
    before = path.read_text("utf-8", "replace") if diffable else ""
    if "content" in arguments:
        after = arguments["content"]
    else:
        old, new = arguments["old_string"], arguments["new_string"]
        if old not in before:  # Claude Code also matches loosely, as on curly quotes
            before = old
        after = before.replace(old, new, -1 if arguments.get("replace_all") else 1)
    source = str(path) if path.exists() else os.devnull
    lines = difflib.unified_diff(_lines(before), _lines(after), source, str(path), lineterm="")
    return "\n".join(lines)


def _lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []

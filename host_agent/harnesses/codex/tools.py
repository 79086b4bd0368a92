"""Codex's tool calls, in the host's terms."""

import json
import os
import re
import shlex
from pathlib import Path

from host_agent.api.values import Action
from host_agent.harnesses.actions import edit_action, in_full, path_in, summary_of
from host_agent.harnesses.codex.messages import Call, Change, ChangeKind, Item
from host_agent.harnesses.project_files import table
from host_agent.harnesses.protocol import ToolCall, ToolResult

SHELL = "Bash"  # as the hook calls it
PATCH = "apply_patch"
IMAGE = "view_image"
# These touch nothing themselves. What a subagent or a script goes on to do is judged call by call.
HARMLESS = re.compile(
    r"request_user_input(_async)?|update_plan|tool_search|exec|wait|(clock)?(sleep|curr_time)"
    r"|(multi_agent_v1|collaboration)?"
    r"((spawn|wait|close|resume|interrupt)_agent|list_agents|send_(input|message)|followup_task)"
)
SECTION = re.compile(r"\*\*\* (Add|Delete|Update) File: (.+)")
MOVE = "*** Move to: "


def is_harmless(tool: str) -> bool:
    return bool(HARMLESS.fullmatch(tool))


def mcp_name(server: str, tool: str) -> str:
    return re.sub(r"\W", "_", f"mcp__{server}__{tool}")


def actions_of(call: Call, home: Path) -> list[Action]:
    """Reads files, for the diffs."""

    def located(written: str) -> Path:
        return path_in(Path(call.cwd), written, home)

    match call.tool_input:
        case {"command": str(command)} if call.tool_name == SHELL:
            return [command_action(command, call.cwd)]
        case {"command": str(patch)} if call.tool_name == PATCH:
            return [
                action
                for change in changes_in(patch)
                for action in edit_actions(
                    change, located(change.path), located(change.kind.move_path or change.path)
                )
            ]
        case {"path": str(path)} if call.tool_name == IMAGE:
            return [Action(kind="read", tool=IMAGE, target=str(located(path)))]
    return [tool_action(call.tool_name, call.tool_input)]


def command_action(command: str, folder: str) -> Action:
    return Action(kind="command", tool=SHELL, target=folder, detail=command)


def tool_action(tool: str, arguments: object) -> Action:
    return Action(kind="tool", tool=tool, detail=in_full(arguments))


def edit_actions(change: Change, path: Path, destination: Path) -> list[Action]:
    """One for each path that it touches."""
    if change.kind.type == "add":
        return [edit_action(PATCH, path, content=change.diff)]
    if change.kind.type == "delete":
        hunks = edit_action(PATCH, path, content="").detail.split("\n")[2:]
        diff = "\n".join([f"--- {path}", f"+++ {os.devnull}", *hunks])
    else:
        diff = f"--- {path}\n+++ {destination}\n{change.diff}".removesuffix("\n")
    touched = dict.fromkeys([path, destination])
    return [Action(kind="edit", tool=PATCH, target=str(each), detail=diff) for each in touched]


def changes_in(patch: str) -> list[Change]:
    """Of a patch in Codex's own format."""
    sections: list[tuple[Change, list[str]]] = []
    kind = ""
    for line in re.split(r"\r?\n", patch):
        bare = line.rstrip() if kind == "update" else line.strip()  # there, a space marks context
        if header := SECTION.fullmatch(bare):
            kind = header[1].lower()
            sections.append((Change(path=header[2], kind=ChangeKind(type=kind)), []))
        elif kind == "update" and bare.startswith(MOVE):
            change, lines = sections.pop()
            moved = ChangeKind(type=kind, move_path=bare.removeprefix(MOVE))
            sections.append((Change(path=change.path, kind=moved), lines))
        elif kind and line and not bare.startswith("***"):
            sections[-1][1].append(f"{line[1:] if kind == 'add' else line}\n")
    return [change.model_copy(update={"diff": "".join(lines)}) for change, lines in sections]


def script_in(command_line: str) -> str:
    """What the model wrote, without the shell that Codex puts around it."""
    try:
        words = shlex.split(command_line)
    except ValueError:
        return command_line
    match words:
        case [_, "-lc" | "-c", script]:
            return script
    return command_line


def announcement(call: Call) -> ToolCall:
    arguments = call.tool_input if isinstance(call.tool_input, dict) else {"input": call.tool_input}
    summary = summary_of(arguments)
    if call.tool_name == PATCH:
        summary = ", ".join(change.path for change in changes_in(summary))
    return ToolCall(call.tool_use_id, call.tool_name, summary, arguments)


def call_of(item: Item) -> ToolCall | None:
    """For a step whose hook this host has not heard."""
    match item.type:
        case "commandExecution":
            return ToolCall(
                item.id, SHELL, command := script_in(item.command), {"command": command}
            )
        case "fileChange":
            return ToolCall(item.id, PATCH, ", ".join(each.path for each in item.changes), {})
        case "mcpToolCall":
            return ToolCall(item.id, mcp_name(item.server, item.tool), "", table(item.arguments))
        case "imageView":
            return ToolCall(item.id, IMAGE, item.path, {"path": item.path})
    return None


def result_of(item: Item) -> ToolResult:
    told = item.error or item.result
    output = json.dumps(told, ensure_ascii=False) if told else item.aggregated_output
    return ToolResult(item.id, item.status == "completed", output)

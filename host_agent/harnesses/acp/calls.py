"""An ACP agent's tool calls, in the host's terms."""

import re
import shlex
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from acp import schema

from host_agent.api.values import Action
from host_agent.harnesses.actions import (
    edit_action,
    in_full,
    listing_action,
    path_in,
    search_action,
)
from host_agent.harnesses.protocol import ToolServer

Update = schema.ToolCallStart | schema.ToolCallProgress | schema.ToolCallUpdate
LISTERS = ("glob", "list")  # ACP calls these searches too, though they show only names


@dataclass(frozen=True)
class Call:
    """What is known of a call. Each update tells a part."""

    tool: str
    kind: str = "other"
    title: str = ""
    input: dict[str, Any] = field(default_factory=dict)
    paths: tuple[str, ...] = ()
    diffs: tuple[schema.FileEditToolCallContent, ...] = ()
    output: str = ""

    @classmethod
    def named_by(cls, update: Update) -> Self:
        return cls(update.name or update.title or "tool")

    def updated(self, update: Update) -> Self:
        content = update.content or ()
        diffs = tuple(each for each in content if isinstance(each, schema.FileEditToolCallContent))
        blocks = (
            each.content for each in content if isinstance(each, schema.ContentToolCallContent)
        )
        texts = (block.text for block in blocks if isinstance(block, schema.TextContentBlock))
        given = update.raw_input or {}
        return replace(
            self,
            kind=update.kind or self.kind,
            title=update.title or self.title,
            input=self.input | (given if isinstance(given, dict) else {"input": given}),
            paths=tuple(location.path for location in update.locations or ()) or self.paths,
            diffs=diffs or self.diffs,
            output="\n".join(texts) or self.output,
        )

    @property
    def command(self) -> str:
        command = self.input.get("command", "") if self.kind == "execute" else ""
        return shlex.join(map(str, command)) if isinstance(command, list) else str(command)

    @property
    def summary(self) -> str:
        return self.command or ", ".join(self.paths) or self.title

    def is_on(self, server: ToolServer | None) -> bool:
        if server is None or self.kind != "other":
            return False
        return bool(re.fullmatch(rf"(mcp__)?{re.escape(server.name)}_[\w-]+", self.tool))


def actions_of(call: Call, folder: Path) -> list[Action]:
    """One for each file, and never none. Reads the files, for an edit's diff."""

    def located(path: object) -> Path:
        return path_in(folder, str(path or ""))

    tool = call.tool
    whole = in_full(call.input) if call.input else call.title
    paths = [located(path) for path in call.paths]
    if call.command:
        target = str(located(call.input.get("cwd")))
        return [Action(kind="command", tool=tool, target=target, detail=call.command)]
    if call.kind == "search" and "pattern" in call.input:
        paths = paths or [located(call.input.get("path"))]
    if paths and (call.kind == "read" or (call.kind == "search" and tool in LISTERS)):
        return [listing_action(tool, path) for path in paths]  # of a file, that is reading it
    if paths and call.kind == "search":
        pattern, glob = call.input.get("pattern"), str(call.input.get("include") or "")
        return [search_action(tool, path, whole, pattern, [glob]) for path in paths]
    if call.kind in ("edit", "delete", "move") and (paths or call.diffs):
        edits = [_edit(tool, located(diff.path), diff) for diff in call.diffs]
        unshown = [str(path) for path in paths if all(str(path) != edit.target for edit in edits)]
        return edits + [
            Action(kind="edit", tool=tool, target=each, detail=whole) for each in unshown
        ]
    return [Action(kind="tool", tool=tool, detail=whole)]


def _edit(tool: str, path: Path, diff: schema.FileEditToolCallContent) -> Action:
    if diff.old_text:  # the whole file from some agents, and a part of it from others
        return edit_action(tool, path, replacements=[(diff.old_text, diff.new_text)])
    return edit_action(tool, path, content=diff.new_text)

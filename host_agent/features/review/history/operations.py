"""What an agent's permitted action may do to files, and which tool call it belongs to."""

import re
from dataclasses import dataclass
from pathlib import Path, PurePath

from host_agent.api.values import Action
from host_agent.harnesses.protocol import ToolCall, ToolResult
from host_agent.policy.effects import Step, effects_of
from host_agent.policy.judgement import Situation, is_reading

# These are over in a moment and change only the files that they name, as an edit tool does.
FILE_COMMANDS = frozenset(
    {"echo", "printf", "cat", "tee", "sed", "rm", "rmdir", "mv", "cp", "ln", "chmod", "touch"}
    | {"mkdir", "cd", "true", "head", "tail", "seq", "ls", "grep"}
)
DETACHES = re.compile(r"(?<![&>|<])&(?![&>])|\b(nohup|setsid|disown|tmux|screen)\b")
IN_BACKGROUND = re.compile(r"\b(running in|moved to)( the)? background")
BACKGROUND_TOOLS = re.compile(r"Monitor|.*terminal_(start|send)")


@dataclass(eq=False)
class Operation:
    """Something that may change files, from its permit until its result."""

    action: Action
    named: frozenset[Path] = frozenset()  # files and folders that it is seen to write to
    open_ended: bool = False  # nobody can tell what it changes, or when
    detached: bool = False  # it may go on after its result
    failed: bool = False

    @property
    def is_edit(self) -> bool:
        return self.action.kind == "edit"


def operation_of(situation: Situation) -> Operation | None:
    """What the action may write to, or None if it only reads. Blocks."""
    action = situation.action
    if action.kind == "plan" or is_reading(situation):
        return None
    effects = effects_of(action, situation.workspace)
    definite = effects.complete and all(map(_is_file_command, effects.actual))
    uses = ("edit", "name") if definite else ("edit",)
    places = [touch.place for touch in effects.touches if touch.use in uses]
    named = frozenset(Path(path) for place in places for path in (place.written, place.real))
    detached = action.kind == "command" and not definite and bool(DETACHES.search(action.detail))
    detached = detached or bool(BACKGROUND_TOOLS.fullmatch(action.tool))
    return Operation(action, named, open_ended=detached or not definite, detached=detached)


def left_running(call: ToolCall, result: ToolResult) -> bool:
    """Whether the harness has left it running: by request, or because it took too long."""
    return bool(
        call.arguments.get("run_in_background") or IN_BACKGROUND.search(result.output[:300])
    )


def detaches(call: ToolCall) -> bool:
    """As `Operation.detached`, for a call whose permit an earlier host has seen."""
    return bool(DETACHES.search(command_of(call)) or BACKGROUND_TOOLS.fullmatch(call.tool))


def command_of(call: ToolCall) -> str:
    """The shell command that the call runs, if any."""
    command = call.arguments.get("command") or call.arguments.get("cmd")
    return "" if not command else command if isinstance(command, str) else call.summary


def is_for(action: Action, call: ToolCall) -> bool:
    """Whether a permit is for this call. It carries no id, so what both name decides."""
    if not call.tool.endswith(action.tool):
        return False
    if action.kind == "command":
        return action.detail in (call.summary, command_of(call))
    if action.kind != "edit":
        return True
    target = PurePath(action.target)
    moves = re.findall(r"(?m)^\*\*\* Move to: (.*)", command_of(call))  # in a patch of Codex's
    written = re.findall(
        rf"(?<![^\s,])@?((?:[^\s,]*[/\\])?{re.escape(target.name)})(?![^\s,])",
        "\n".join([call.summary, *moves]),
    )
    tails = (re.sub(r"^(.*\.\.|\.|~|file:/)/", "", each) for each in written)
    return any(action.target.endswith(tail) for tail in tails)


def _is_file_command(step: Step) -> bool:
    if step.words:
        return step.definite and step.words[0] in FILE_COMMANDS
    return step.definite and step.harmless

"""Whether an agent may do something: the same pure decision for every harness."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal

from host_agent.api.values import MODES, Action, Mode

Verdict = Literal["allow", "ask", "deny"]

LONGEST_RULE = 200  # a rule has to be read on a phone


@dataclass(frozen=True)
class Situation:
    """All that a decision rests on. Both paths have their symlinks resolved."""

    action: Action
    target: PurePath
    project: PurePath
    mode: Mode
    always: Collection[str] = ()  # the rules that were granted in this session


def lowest(*modes: Mode) -> Mode:
    return min(modes, key=MODES.index)


def judge(situation: Situation) -> Verdict:
    kind, mode = situation.action.kind, situation.mode
    inside = situation.target.is_relative_to(situation.project)
    if mode == "full" or (kind == "read" and inside):
        return "allow"
    if mode == "plan" and kind not in ("read", "plan"):
        return "deny"
    if mode == "auto" and kind == "edit" and inside and not _configures_git(situation):
        return "allow"
    return "allow" if rule_for(situation) in situation.always else "ask"


def rule_for(situation: Situation) -> str:
    """What Always would cover, or nothing if it is not on offer."""
    action = situation.action
    match action.kind:
        case "command":
            rule = f"$ {action.detail}"
        case "edit" | "read":
            rule = f"{action.kind} {situation.target}"
        case "tool":
            rule = f"{action.tool} *"
        case "plan":
            return ""
    return rule if len(rule) <= LONGEST_RULE and rule.isprintable() else ""


def _configures_git(situation: Situation) -> bool:
    """Git runs what its hooks and settings say, so editing them is as good as a command."""
    return ".git" in map(str.lower, situation.target.relative_to(situation.project).parts)

"""Weighs an action against the mode, the project's rules, and what Always has granted."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Literal

from host_agent.api.values import Action, Mode
from host_agent.policy.effects import Effects, Step, Touch, effects_of
from host_agent.policy.places import Place, Workspace
from host_agent.policy.restrictions import MustAsk, Restriction, restriction_on, strictest
from host_agent.policy.rules import LONGEST_RULE, ApprovalRule, Match, Rule, Rules, address_of
from host_agent.policy.searches import Searching

# Everyday commands for which Always offers any further arguments.
ROUTINE = re.compile(
    r"""( (npm|pnpm|yarn|bun)\ (test|run\ (test|lint|build|check|typecheck|format)[\w:-]*)
        | ((uv|poetry)\ run\ |python3?\ -m\ |\.venv/bin/)?(pytest|unittest|mypy|ruff)
        | (npx\ )?(jest|vitest|tsc|eslint|prettier)
        | (cargo|go|dotnet|swift)\ (test|build|check|clippy|vet|fmt)
        | git\ (status|diff|log|show|blame|grep|add|commit)
        | ls|cat|head|tail|wc|grep|rg|find
    )(?=\ |$)""",
    re.VERBOSE,
)
USUAL_APPROVAL = ApprovalRule(rules=(), people=(), count=1, requester_counts=True)


class Sending(Action):
    """A `read` whose file goes to the chat. What an agent may read, a chat may not always see."""


@dataclass(frozen=True)
class Situation:
    """All that a decision rests on."""

    action: Action
    workspace: Workspace
    mode: Mode
    rules: Rules = field(default_factory=Rules)
    always: Collection[str] = ()  # the rules that were granted in this session
    restrictions: Sequence[Restriction] = ()  # the harness's own

    def is_secret(self, path: str) -> bool:
        """Whether reading this real path is not an ordinary matter."""
        return self.workspace.is_guarded(path) or self.is_restricted(path)

    def is_secret_at(self, place: Place) -> bool:
        """By the name that was given, or by that of the file which it leads to."""
        return self.workspace.is_sensitive(place, edit=False) or self.is_restricted(str(place.real))

    def is_restricted(self, path: str) -> bool:
        hidden = any(rule.hides(path, self.workspace) for rule in self.rules.restricting)
        return hidden or restriction_on(self.restrictions, "read", path) is not None


@dataclass(frozen=True)
class Judgement:
    verdict: Literal["allow", "ask", "read_only", "forbidden"]
    rule: str = ""  # the one that forbids, or what Always would cover if it is on offer
    approvals: tuple[ApprovalRule, ...] = ()  # that have to be met
    # Why it asks, where that is not plain to see.
    reveals: tuple[PurePath, ...] = field(default=(), compare=False)  # a search would show these
    by_own_rule: bool = field(default=False, compare=False)  # the harness's own rules say so


def judge(situation: Situation) -> Judgement:
    action, workspace, mode = situation.action, situation.workspace, situation.mode
    effects = effects_of(action, workspace)
    denials = {rule: rule.catches(action, effects, workspace) for rule in situation.rules.deny}
    for rule, match in denials.items():
        if match is Match.YES:
            return Judgement("forbidden", str(rule))
    own = strictest(situation.restrictions, action, effects)
    if own and own.verdict == "deny":
        return Judgement("forbidden", own.written)
    if mode == "plan" and action.kind != "plan" and not _only_reads(effects):
        return Judgement("read_only")
    asks = (rule.catches(action, effects, workspace) for rule in situation.rules.ask)
    by_own_rule = bool(own) or isinstance(action, MustAsk) or _shows_restricted(situation, effects)
    posts = isinstance(action, Sending) and any(
        situation.is_secret_at(touch.place) for touch in effects.touches
    )
    ruled = by_own_rule or posts or any(denials.values()) or any(asks)
    usual = Judgement("ask", by_own_rule=by_own_rule) if ruled else _by_mode(situation, effects)
    approvals = tuple(
        approval
        for approval in situation.rules.approvals
        if any(rule.catches(action, effects, workspace) for rule in approval.rules)
    )
    if approvals or usual.verdict == "ask":
        usual = replace(usual, reveals=_revealed(situation, effects))
    if not approvals:
        return usual
    # A rule's people stand in for the usual approver only for what the rule names.
    if usual.verdict == "ask" and not _is_all_named(situation, effects):
        approvals += (USUAL_APPROVAL,)
    return replace(usual, verdict="ask", rule="", approvals=approvals)


def is_reading(situation: Situation) -> bool:
    """Whether the action certainly changes nothing."""
    return _only_reads(effects_of(situation.action, situation.workspace))


def _by_mode(situation: Situation, effects: Effects) -> Judgement:
    if situation.mode == "full" or _is_allowed(situation, effects):
        return Judgement("allow")
    reaches = [touch for touch in effects.touches if touch.reach]
    if not all(_may_show(situation, touch, unknown=True) for touch in reaches):
        return Judgement("ask")  # what Always covers must not depend on what a search finds
    exact = _exact_rule(situation)
    if exact and exact in situation.always:
        return Judgement("allow")
    return Judgement("ask", _routine_rule(situation, effects) or exact)


def _revealed(situation: Situation, effects: Effects) -> tuple[PurePath, ...]:
    reaches = (t.reach for t in effects.touches if t.reach and _is_ordinary(situation, t))
    return tuple(sorted({path for r in reaches for path in r.shown(situation.is_secret) or ()}))


def _is_ordinary(situation: Situation, touch: Touch) -> bool:
    """Whether the path that it names gives no hint of what it would show."""
    workspace = situation.workspace
    return workspace.is_inside(touch.place.real) and not workspace.is_sensitive(
        touch.place, edit=False
    )


def _shows_restricted(situation: Situation, effects: Effects) -> bool:
    rules = [rule for rule in situation.restrictions if rule.kind == "read"]
    reaches = (touch.reach for touch in effects.touches if touch.reach and rules)

    def restricted(path: str) -> bool:
        rule = restriction_on(rules, "read", path)
        return bool(rule and not (rule.left_out and isinstance(situation.action, Searching)))

    return any(reach.shown(restricted) != [] for reach in reaches)


def _is_all_named(situation: Situation, effects: Effects) -> bool:
    """Whether the action is certainly nothing but what approval rules name."""
    action, is_command = situation.action, situation.action.kind == "command"
    every = (rule for approval in situation.rules.approvals for rule in approval.rules)
    rules = [rule for rule in every if (rule.kind == "$") == is_command]
    steps = (s for s in effects.actual if s.words or any(t.use != "list" for t in s.touches))
    parts = [Effects((step,)) for step in steps] if is_command else [effects]
    named = (
        any(r.catches(action, part, situation.workspace) is Match.YES for r in rules)
        for part in parts
    )
    return effects.complete and effects.plain and all(named)


def _only_reads(effects: Effects) -> bool:
    understood = effects.plain and all(step.harmless and step.definite for step in effects.actual)
    return understood and all(touch.use != "edit" for touch in effects.touches)


def _is_allowed(situation: Situation, effects: Effects) -> bool:
    action = situation.action
    if action.kind == "network":
        granted = (Rule("net", each[4:]) for each in situation.always if each.startswith("net "))
        return any(rule.names_address(action) for rule in (*situation.rules.allow, *granted))
    if action.kind in ("tool", "plan"):
        return any(rule.names_tool(action.tool) for rule in situation.rules.allow)
    if _exact_rule(situation) in (str(rule) for rule in situation.rules.allow if rule.kind == "$"):
        return True
    granted = [rule for rule in situation.always if rule.startswith("$ ") and rule.endswith(" *")]
    rules = [*situation.rules.allow, *(Rule("$", rule[2:]) for rule in granted)]
    return _is_covered(situation, effects, rules)


def _is_covered(situation: Situation, effects: Effects, rules: Sequence[Rule]) -> bool:
    if situation.action.kind == "command" and not any(step.words for step in effects.actual):
        return False
    return effects.plain and all(_may_run(situation, step, rules) for step in effects.actual)


def _may_run(situation: Situation, step: Step, rules: Sequence[Rule]) -> bool:
    covering = [rule for rule in rules if rule.covers_words(step)]
    if any(rule.words[-1] != "*" for rule in covering):
        return True  # the owner has spelled out its paths too
    by_mode = step.harmless and not (step.words and situation.mode == "ask")
    if not step.definite or not (by_mode or covering):
        return False
    edits = situation.mode == "auto" or bool(covering)
    return all(_may_touch(situation, touch, edits=edits) for touch in step.touches)


def _may_touch(situation: Situation, touch: Touch, *, edits: bool) -> bool:
    workspace, edit = situation.workspace, touch.use == "edit"
    if not _may_show(situation, touch, unknown=False):
        return False
    sensitive = touch.use != "list" and workspace.is_sensitive(touch.place, edit=edit)
    if workspace.is_inside(touch.place.real) and not sensitive and (edits or not edit):
        return True
    return any(rule.covers_path(touch, workspace) for rule in situation.rules.allow)


def _may_show(situation: Situation, touch: Touch, *, unknown: bool) -> bool:
    """Whether each file that a search would show could be read unasked."""
    if touch.reach is None:
        return True
    workspace, top = situation.workspace, touch.place.real
    # Whoever lets it into a folder elsewhere knows that this is outside, but not what is in it.
    within = workspace if workspace.is_inside(top) else replace(workspace, project=top)
    if (shown := touch.reach.shown(within.is_guarded)) is None:
        return unknown
    return all(_may_touch(situation, Touch("read", Place(p, p)), edits=False) for p in shown)


def _routine_rule(situation: Situation, effects: Effects) -> str:
    """A rule ending in `*`, if this is one everyday command which that rule would let run."""
    commands = [step for step in effects.actual if step.words]
    routine = len(commands) == 1 and ROUTINE.match(" ".join(map(str, commands[0].words)))
    if not routine:
        return ""
    rule = Rule("$", f"{routine[0]} *")
    return _legible(str(rule)) if _is_covered(situation, effects, [rule]) else ""


def _exact_rule(situation: Situation) -> str:
    action, workspace = situation.action, situation.workspace
    match action.kind:
        case "command" if not action.detail.endswith("*"):  # or `rm *` would read as any `rm`
            return _legible(f"$ {action.detail}")
        case "edit" | "read":
            return _legible(
                f"{action.kind} {workspace.disk.real(workspace.project / action.target)}"
            )
        case "network":
            host, port = address_of(action.target)
            web = port in ("80", "443") and host != "localhost" and ":" not in host
            return _legible(f"net {host if web else action.target.lower()}")
        case "tool":
            return _legible(f"tool {action.tool}")
    return ""


def _legible(rule: str) -> str:
    return rule if len(rule) <= LONGEST_RULE and rule.isprintable() else ""

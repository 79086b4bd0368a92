"""Weighs an action against the mode, the project's rules, and what Always has granted."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import PurePath
from typing import Literal

from host_agent.api.values import Action, Mode, Problem
from host_agent.policy.confined import Confined, Excess
from host_agent.policy.effects import Effects, Step, Touch, effects_of
from host_agent.policy.losses import Losses
from host_agent.policy.places import Place, Workspace
from host_agent.policy.restrictions import MustAsk, Restriction, restriction_on, strictest
from host_agent.policy.routines import is_stretched, routine_rule
from host_agent.policy.rules import (
    COMMAND_KINDS,
    LONGEST_RULE,
    ApprovalRule,
    Match,
    Rule,
    Rules,
    address_of,
)
from host_agent.policy.sandbox import SandboxAccess
from host_agent.policy.searches import Searching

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
    always: Collection[str] = ()  # the rules that were granted, for the session or the project
    restrictions: Sequence[Restriction] = ()  # the harness's own
    sandbox: SandboxAccess | None = None  # without one, `confined` is as `ask`
    made: Collection[PurePath] = ()  # what the agent has created in this turn
    snapshot_failed: bool = False  # so nothing that is uncommitted could be brought back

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
    verdict: Literal["allow", "ask", "read_only", "forbidden", "unreachable"]
    # The one that forbids, a hint for the unreachable, or those that Always offers, a line each.
    rule: str = ""
    approvals: tuple[ApprovalRule, ...] = ()  # that have to be met
    outside: bool = False  # once it is allowed, it runs outside the sandbox
    # Why it asks, where that is not plain to see.
    reveals: tuple[PurePath, ...] = field(default=(), compare=False)  # a search would show these
    by_own_rule: bool = field(default=False, compare=False)  # the harness's own rules say so
    reasons: tuple[Problem, ...] = field(default=(), compare=False)  # what it needs or destroys


def judge(situation: Situation) -> Judgement:
    effects = effects_of(situation.action, situation.workspace)
    confined = _confined(situation, effects)
    losses = Losses(situation.workspace, situation.made, situation.snapshot_failed)
    excess = confined.excess(losses) if confined else Excess()
    if not excess.outside:
        situation = replace(situation, rules=situation.rules.for_inside())
    judgement = _weighed(situation, effects, excess)
    if judgement.verdict not in ("allow", "ask"):
        return judgement
    if confined and (hint := confined.unreachable()):
        return Judgement("unreachable", hint)
    return replace(judgement, outside=excess.outside, reasons=excess.reasons)


def _confined(situation: Situation, effects: Effects) -> Confined | None:
    action, sandbox = situation.action, situation.sandbox
    if sandbox is None or isinstance(action, Sending):  # the host itself reads what it sends
        return None
    return Confined(action, effects, situation.workspace, sandbox)


def _weighed(situation: Situation, effects: Effects, excess: Excess) -> Judgement:
    action, workspace, mode = situation.action, situation.workspace, situation.mode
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
    if ruled or (excess.always_asks and mode != "full"):
        usual = Judgement("ask", by_own_rule=by_own_rule)
    elif excess.outside and mode != "full":
        usual = _to_leave(situation, effects)
    else:
        usual = _by_mode(situation, effects)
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


def edits_of(situation: Situation) -> set[PurePath]:
    """The files of the project that the action is seen to write to."""
    touches = effects_of(situation.action, situation.workspace).touches
    paths = (touch.place.real for touch in touches if touch.use == "edit")
    return set(filter(situation.workspace.is_inside, paths))


def _to_leave(situation: Situation, effects: Effects) -> Judgement:
    """Only an `outside` rule lets a command out."""
    confined = _confined(situation, effects)
    if confined is None or (wanted := confined.rules_to_leave(situation.rules.allow)) is None:
        return Judgement("ask")
    missing = [rule for rule in wanted if str(rule) not in situation.always]
    return Judgement("ask", _listed(missing)) if missing else Judgement("allow")


def _by_mode(situation: Situation, effects: Effects) -> Judgement:
    mode, confined = situation.mode, _confined(situation, effects)
    if mode == "confined" and confined and confined.is_contained():
        return Judgement("allow")
    if mode == "full" or _is_allowed(situation, effects):
        return Judgement("allow")
    reaches = [touch for touch in effects.touches if touch.reach]
    if not all(_may_show(situation, touch, unknown=True) for touch in reaches):
        return Judgement("ask")  # what Always covers must not depend on what a search finds
    exact = _exact_rule(situation)
    if exact and (exact in situation.always or _absolute_rule(situation) in situation.always):
        return Judgement("allow")
    if confined and situation.action.kind == "command":
        return Judgement("ask")  # the rule would also hold where there is no sandbox
    return Judgement("ask", _routine_rules(situation, effects) or exact)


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
    rules = [rule for rule in every if (rule.kind in COMMAND_KINDS) == is_command]
    steps = (s for s in effects.actual if s.words or any(t.use != "list" for t in s.touches))
    parts = [Effects((step,)) for step in steps] if is_command else [effects]
    named = (
        any(r.catches(action, part, situation.workspace) is Match.YES for r in rules)
        for part in parts
    )
    unaltered = effects.plain and not any(step.variables for step in effects.steps)
    return effects.complete and unaltered and all(named)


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
    return _is_covered(situation, effects, _wildcards(situation))


def _is_covered(situation: Situation, effects: Effects, rules: Sequence[Rule]) -> bool:
    if situation.action.kind == "command" and not any(step.words for step in effects.actual):
        return False
    return effects.plain and all(_may_run(situation, step, rules) for step in effects.actual)


def _may_run(situation: Situation, step: Step, rules: Sequence[Rule]) -> bool:
    covering = [rule for rule in rules if rule.covers_words(step)]
    if is_stretched(step):
        covering = [rule for rule in covering if rule in situation.rules.allow]
    if any(rule.words[-1] != "*" for rule in covering):
        return True  # the owner has spelled out its paths too
    if not step.definite or not (step.harmless or covering):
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


def _routine_rules(situation: Situation, effects: Effects) -> str:
    """Rules ending in `*`, if they would let it run and each is for an everyday command."""
    known = _wildcards(situation)
    wanting = (step for step in effects.actual if not _may_run(situation, step, known))
    offered = list(dict.fromkeys(filter(None, map(routine_rule, wanting))))
    covered = _is_covered(situation, effects, [*known, *offered])
    return _listed(offered) if covered else ""


def _wildcards(situation: Situation) -> list[Rule]:
    granted = [rule for rule in situation.always if rule.startswith("$ ") and rule.endswith(" *")]
    return [*situation.rules.allow, *(Rule("$", rule[2:]) for rule in granted)]


def _listed(rules: Sequence[Rule]) -> str:
    lines = [_legible(str(rule)) for rule in rules]
    return "\n".join(lines) if all(lines) else ""


def _exact_rule(situation: Situation) -> str:
    action, workspace = situation.action, situation.workspace
    match action.kind:
        case "command" if not action.detail.endswith("*"):  # or `rm *` would read as any `rm`
            return _legible(f"$ {action.detail}")
        case "edit" | "read":
            path = workspace.disk.real(workspace.project / action.target)
            inside = workspace.project in path.parents  # so that it also holds in a worktree
            return _legible(f"{action.kind} {'./' * inside}{workspace.shown(path)}")
        case "network":
            host, port = address_of(action.target)
            web = port in ("80", "443") and host != "localhost" and ":" not in host
            return _legible(f"net {host if web else action.target.lower()}")
        case "tool":
            return _legible(f"tool {action.tool}")
    return ""


def _absolute_rule(situation: Situation) -> str:
    """As a session from the first release has its rule for a file."""
    action, workspace = situation.action, situation.workspace
    path = workspace.disk.real(workspace.project / action.target)
    return f"{action.kind} {path}" if action.kind in ("read", "edit") else ""


def _legible(rule: str) -> str:
    return rule if len(rule) <= LONGEST_RULE and rule.isprintable() else ""

"""What a harness's own settings forbid or ask about, so that it also holds for the host's tools."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from host_agent.api.values import Action
from host_agent.policy.effects import Effects

Kind = Literal["$", "read", "edit", "tool"]
Verdict = Literal["allow", "ask", "deny"]


@dataclass(frozen=True)
class Restriction:
    """Of several that match, the last counts. An `allow` only lifts those before it."""

    kind: Kind
    verdict: Verdict
    written: str  # as in the harness's settings
    matches: Callable[[str], bool]  # a simple command, an absolute path or a tool's name
    left_out: bool = False  # the harness's own search tool skips these files


class MustAsk(Action):
    """The harness's own rules ask about this, so a person has to agree in every mode."""


def restriction_on(rules: Sequence[Restriction], kind: Kind, subject: str) -> Restriction | None:
    last = next((r for r in reversed(rules) if r.kind == kind and r.matches(subject)), None)
    return last if last and last.verdict != "allow" else None


def strictest(rules: Sequence[Restriction], action: Action, effects: Effects) -> Restriction | None:
    """Of those that certainly match. Unlike a project's rules, these do not ask when in doubt."""
    subjects: list[tuple[Kind, str]] = [("tool", action.tool)]
    subjects += (("$", " ".join(w or "?" for w in s.words)) for s in effects.steps if s.words)
    for touch in effects.touches:
        if touch.use not in ("list", "name"):
            kind: Kind = "edit" if touch.use == "edit" else "read"
            subjects += ((kind, str(path)) for path in (touch.place.written, touch.place.real))
    found = filter(None, (restriction_on(rules, *subject) for subject in subjects))
    return max(found, key=lambda rule: rule.verdict == "deny", default=None)

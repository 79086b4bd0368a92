"""A project's rules: how they are written, and what each one matches."""

import os
import re
import shlex
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from fnmatch import fnmatchcase
from functools import cached_property, lru_cache
from itertools import dropwhile, takewhile
from pathlib import PurePath, PurePosixPath

from pathspec import GitIgnoreSpec

from host_agent.api.values import Action, Quorum
from host_agent.policy.effects import Effects, Step, Touch
from host_agent.policy.keyboard import straighten
from host_agent.policy.places import Workspace
from host_agent.policy.programs import PROGRAMS, name_of

LONGEST_RULE = 200  # a rule has to be read on a phone
FORM = re.compile(r"(\$|(?:read|edit|tool|net|outside)(?=\s))\s*(\S.*)", re.IGNORECASE)
COMMAND_KINDS = ("$", "outside")
ANY_VALUE = re.compile(r"\w+=\*")
ADDRESS = re.compile(r"(?:\[(?P<v6>[^\]]+)\]|(?P<name>[\w.*-]+))(?::(?P<port>\d+|\*))?")


class Match(IntEnum):
    NO = 0
    MAYBE = 1  # it depends on something that cannot be known beforehand
    YES = 2


@dataclass(frozen=True)
class Rule:
    kind: str  # `$`, `outside`, `read`, `edit`, `tool` or `net`
    pattern: str

    def __str__(self) -> str:
        return f"{self.kind} {self.pattern}"

    @cached_property
    def words(self) -> list[str]:
        return shlex.split(self.pattern)

    def catches(self, action: Action, effects: Effects, workspace: Workspace) -> Match:
        """For rules that restrict, which match broadly: doubt counts against the action."""
        if self.kind == "tool":
            return Match.YES if self.names_tool(action.tool) else Match.NO
        if self.kind == "net":
            return Match.YES if self.names_address(action) else Match.NO
        found = [Match.NO if effects.complete else Match.MAYBE]
        if self.kind in COMMAND_KINDS:
            pattern = list(dropwhile(re.compile(r"\w+=").match, self.words)) or self.words
            found += (_catches_words(pattern, step.words) for step in effects.steps)
        else:
            found += (self._catches_path(touch, workspace) for touch in set(effects.touches))
            found += (Match.MAYBE for step in effects.steps if not step.definite)
        return max(found)

    def names_tool(self, tool: str) -> bool:
        return self.kind == "tool" and fnmatchcase(tool.lower(), self.pattern.lower())

    def names_address(self, action: Action) -> bool:
        """Without a port, it is about every port of the host."""
        if self.kind != "net" or action.kind != "network":
            return False
        (host, port), (named, only) = address_of(action.target), address_of(self.pattern)
        return fnmatchcase(host, named) and only in ("", "*", port)

    def covers_words(self, step: Step) -> bool:
        """For rules that allow, which match narrowly: word for word, then a last `*`."""
        known = [word for word in step.words if word is not None]
        if self.kind not in COMMAND_KINDS or not known or len(known) < len(step.words):
            return False
        free = [word[:-2] for word in takewhile(ANY_VALUE.fullmatch, self.words)]
        if not step.variables <= set(free):
            return False
        if self.words[-1] != "*":
            return known == self.words[len(free) :]
        fixed = self.words[len(free) : -1]
        # `$ rg *` does not stretch to `rg --pre`, nor `$ git *` to `git -c`.
        name = name_of(known)
        misused = not step.harmless and (name in (*PROGRAMS, "find") or name.startswith("git -"))
        spelled_out = any(word.startswith("-") for word in fixed)
        return known[: len(fixed)] == fixed and (spelled_out or not misused)

    def covers_path(self, touch: Touch, workspace: Workspace) -> bool:
        edit, path = touch.use in ("edit", "name"), touch.place.real
        if self.kind not in (("edit",) if edit else ("edit", "read")) or workspace.is_private(path):
            return False
        by_name = PurePosixPath(self.pattern).name == path.name
        if workspace.is_sensitive(touch.place, edit=edit) and not by_name:
            return False
        return self._matches([path], workspace, fold=False)

    def _catches_path(self, touch: Touch, workspace: Workspace) -> Match:
        if self.kind == "edit" and touch.use not in ("edit", "name"):
            return Match.NO
        named = [touch.place.written, touch.place.real]
        if touch.use != "list" and self._matches(named, workspace, fold=True):
            return Match.MAYBE if (self.kind, touch.use) == ("edit", "name") else Match.YES
        if touch.reach:
            shown = touch.reach.shown(lambda path: self.hides(path, workspace))
            return Match.NO if shown == [] else Match.MAYBE
        if touch.use in ("list", "read"):
            return Match.NO
        beneath = workspace.disk.beneath(touch.place.real)
        reaches = beneath is None or self._matches(beneath, workspace, fold=True)
        return Match.MAYBE if reaches else Match.NO

    def hides(self, path: str, workspace: Workspace) -> bool:
        """For rules that restrict: whether it is about reading that file."""
        return self.kind == "read" and self._matches([path], workspace, fold=True)

    def _matches(
        self, paths: Iterable[PurePath | str], workspace: Workspace, *, fold: bool
    ) -> bool:
        """`fold` ignores letter case, as the file systems of macOS and Windows do."""
        base, spec = _compiled(self.pattern, workspace.project, workspace.home, fold)
        inside = (text for path in paths if (text := f"{path}{os.sep}").startswith(base))
        names = (text[len(base) : -1].replace(os.sep, "/") or "." for text in inside)
        folded = (name.lower() if fold else name for name in names)
        return any(spec.match_file(name) or spec.match_file(name + "/") for name in folded)


@dataclass(frozen=True)
class ApprovalRule:
    """What these rules catch needs these people's approval, in every mode."""

    rules: Sequence[Rule]
    people: Sequence[str]
    count: int
    requester_counts: bool

    def quorum(self, requester: str) -> Quorum:
        excluded = "" if self.requester_counts else requester
        return Quorum(count=self.count, among=tuple(self.people), excluded=excluded)


@dataclass(frozen=True)
class Rules:
    allow: Sequence[Rule] = ()
    ask: Sequence[Rule] = ()
    deny: Sequence[Rule] = ()
    approvals: Sequence[ApprovalRule] = ()

    @property
    def restricting(self) -> list[Rule]:
        return [*self.deny, *self.ask, *(rule for each in self.approvals for rule in each.rules)]

    def for_inside(self) -> "Rules":
        """Without those that are about leaving the sandbox."""

        def kept(rules: Sequence[Rule]) -> list[Rule]:
            return [rule for rule in rules if rule.kind != "outside"]

        approvals = [replace(each, rules=kept(each.rules)) for each in self.approvals]
        return Rules(kept(self.allow), kept(self.ask), kept(self.deny), approvals)

    def restrict(self, command: Sequence[str]) -> bool:
        """Whether this simple command needs more than the owner's own yes."""
        rules = [*self.deny, *(rule for approval in self.approvals for rule in approval.rules)]
        return any(_catches_words(rule.words, command) for rule in rules if rule.kind == "$")


def address_of(text: str) -> tuple[str, str]:
    """The host, in one spelling, and the port if there is one."""
    if (found := ADDRESS.fullmatch(text)) is None:
        return text, ""
    host = (found["v6"] or found["name"]).lower().removesuffix(".")
    return "localhost" if host in ("127.0.0.1", "::1") else host, found["port"] or ""


def parse_rule(text: str) -> Rule:
    """Raises a `ValueError` that says how to mend it."""
    form = FORM.fullmatch(straighten(text))
    if form is None or len(text) > LONGEST_RULE:
        raise ValueError(
            f'"{text}" is not a rule. Write one line of up to {LONGEST_RULE} characters, such as '
            '"$ npm test *", "read secrets/", "edit *.lock", "net example.com" or "tool WebFetch"'
        )
    rule = Rule(form[1].lower(), form[2])
    if fault := _fault(rule):
        raise ValueError(f'the rule "{text}" {fault}')
    return rule


@lru_cache(maxsize=1024)
def _compiled(
    written: str, project: PurePath, home: PurePath, fold: bool
) -> tuple[str, GitIgnoreSpec]:
    """The folder that a path rule starts from, with a final separator, and its pattern there."""
    base, pattern = project, re.sub(r"^\./", "/", written)
    if written.startswith("~/"):
        base, pattern = home, written[1:]
    elif PurePath(written).is_absolute():
        base = PurePath(PurePath(written).anchor)
        pattern = "/" + PurePath(written).relative_to(base).as_posix()
    spec = GitIgnoreSpec.from_lines([pattern.lower() if fold else pattern])
    return str(base).rstrip(os.sep) + os.sep, spec


def _fault(rule: Rule) -> str:
    if rule.kind == "tool":
        return "names more than one tool: write one for each" if " " in rule.pattern else ""
    if rule.kind == "net":
        hint = 'needs one host, such as "example.com", "*.example.com" or "localhost:5432"'
        return "" if ADDRESS.fullmatch(rule.pattern) else hint
    if rule.kind not in COMMAND_KINDS:
        odd = re.search(r"^[!#]|^~(?!/)|(^|/)\.\.(/|$)|^\./?$|[\\{$]", rule.pattern)
        return 'needs a path such as "src/", "*.sql", "**", "~/notes" or "/etc"' if odd else ""
    try:
        words = rule.words
    except ValueError:
        return "has a quote that is never closed"
    if any(re.search(r"^[<>]|[|&;]$", word) for word in words):
        return "joins or redirects commands: write one rule for each command, without that"
    return 'needs a space before its "*", and no colon' if words[-1].endswith(":*") else ""


def _catches_words(pattern: Sequence[str], words: Sequence[str | None]) -> Match:
    """The same program, with the pattern's operands in their order and its options anywhere."""
    if not words:
        return Match.NO
    if words[0] is None:
        return Match.MAYBE
    if not fnmatchcase(
        PurePosixPath(words[0]).name.lower(), PurePosixPath(pattern[0]).name.lower()
    ):
        return Match.NO
    operands = [word for word in pattern[1:] if word != "*" and not word.startswith("-")]
    if operands and pattern[1].isalpha() and _is_another_subcommand(words, pattern[1]):
        return Match.NO
    known = [word for word in words[1:] if word is not None]
    rest = iter(known)
    in_order = all(any(fnmatchcase(word, operand) for word in rest) for operand in operands)
    if in_order and all(_has_option(known, word) for word in pattern if word.startswith("-")):
        return Match.YES
    return Match.MAYBE if None in words else Match.NO


def _is_another_subcommand(words: Sequence[str | None], subcommand: str) -> bool:
    first = words[1] if len(words) > 1 else None
    return first is not None and first.isalpha() and first != subcommand


def _has_option(words: Sequence[str], option: str) -> bool:
    if option.startswith("--"):  # also abbreviated, or extended as in `--force-with-lease`
        given = [word for word in words if word.startswith("--") and word != "--"]
        return any(fnmatchcase(word, option + "*") or option.startswith(word) for word in given)
    letters = "".join(word for word in words if re.match(r"-\w", word))
    return set(option) <= set(letters)

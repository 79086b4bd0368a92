"""The `[host]` table: what a workstation offers, and how far agents may go on it."""

import os
import platform
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from host_agent.api.values import Mode, Right
from host_agent.harnesses.settings import HarnessSettings
from host_agent.policy import lowest
from host_agent.policy.rules import ApprovalRule, Rules, parse_rule
from host_agent.setting_types import Duration, Folded, Listed, Name, ShownName, Table


def _are_rules(texts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(str(parse_rule(text)) for text in texts)


RuleTexts = Annotated[tuple[str, ...], Listed, AfterValidator(_are_rules)]


class ApprovalSettings(Table):
    match: Annotated[RuleTexts, Field(min_length=1)]
    people: Annotated[tuple[ShownName, ...], Listed] = ()  # if none, whoever may approve
    count: int = Field(default=1, ge=1)
    requester_counts: bool = True

    @property
    def rule(self) -> ApprovalRule:
        rules = [parse_rule(text) for text in self.match]
        return ApprovalRule(rules, self.people, self.count, self.requester_counts)

    @model_validator(mode="after")
    def _can_be_met(self) -> Self:
        if 0 < len({name.casefold() for name in self.people}) < self.count:
            raise ValueError(f"count is {self.count}: name that many different people, or lower it")
        return self


class ProjectSettings(Table):
    path: Path
    allow: RuleTexts = ()
    ask: RuleTexts = ()
    deny: RuleTexts = ()
    approvals: tuple[ApprovalSettings, ...] = ()
    share: Annotated[tuple[Annotated[Right, Folded], ...], Listed] = ("prompt",)
    # True limits writes in every mode. False leaves `confined` without a sandbox, so that it asks.
    sandbox: bool | None = None
    readable: Annotated[tuple[Path, ...], Listed] = ()  # in `confined`, besides the project
    writable: Annotated[tuple[Path, ...], Listed] = ()  # in the sandbox, besides the project
    setup: str = ""  # a shell command that makes a fresh worktree ready for work
    check: str = ""  # a shell command that succeeds when the work is sound
    concurrent: bool = False  # turns may run in its folder at the same time, rather than wait

    @property
    def rules(self) -> Rules:
        allow, ask, deny = (
            list(map(parse_rule, each)) for each in (self.allow, self.ask, self.deny)
        )
        return Rules(allow, ask, deny, [each.rule for each in self.approvals])

    @field_validator("readable", "writable")
    @classmethod
    def _expand_homes(cls, paths: tuple[Path, ...]) -> tuple[Path, ...]:
        return tuple(Path(os.path.expanduser(str(path).strip())) for path in paths)  # noqa: PTH111

    @model_validator(mode="before")
    @classmethod
    def _from_bare_path(cls, value: object) -> object:
        return {"path": value} if isinstance(value, str | Path) else value

    @field_validator("path", mode="before")
    @classmethod
    def _expand_home(cls, value: object) -> object:
        if not isinstance(value, str | Path) or not str(value).strip():
            raise ValueError('give the project\'s folder in quotes, such as "~/code/shop"')
        return os.path.expanduser(str(value).strip())  # noqa: PTH111 (Path's raises on ~nobody)


class WorkstationSettings(Table):
    """The keys that the core reads. A feature adds its own in a subclass."""

    name: ShownName = Field(
        default_factory=lambda: platform.node().partition(".")[0] or "workstation"
    )
    owner: str | None = None
    harness: Name | None = None
    mode: Annotated[Mode, Folded] = "confined"
    max_mode: Annotated[Mode, Folded] = "confined"
    sh: Annotated[Literal["owner", "guests", "nobody"], Folded] = "owner"
    approval_hours: Annotated[Duration, Field(le=7 * 24)] = 12
    reminder_minutes: Duration = 30
    idle_minutes: Duration = 30
    max_processes: int = Field(default=8, ge=1)
    projects: Mapping[str, ProjectSettings] = {}
    harnesses: dict[Name, HarnessSettings] = Field(default={})

    @model_validator(mode="after")
    def _mode_within_cap(self) -> Self:
        if lowest(self.mode, self.max_mode) == self.mode:
            return self
        if "mode" in self.model_fields_set:
            raise ValueError(
                f'mode "{self.mode}" is above max_mode "{self.max_mode}": '
                f'lower mode, or set max_mode = "{self.mode}"'
            )
        # Not `auto`: nothing runs both unconfined and unasked unless somebody has chosen that.
        object.__setattr__(self, "mode", lowest("ask", self.max_mode))
        return self

    @property
    def secrets(self) -> set[str]:
        return super().secrets.union(*(project.secrets for project in self.projects.values()))

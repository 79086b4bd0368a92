"""The `[host]` table: what a workstation offers, and how far agents may go on it."""

import os
import platform
import re
import unicodedata
from pathlib import Path
from typing import Annotated, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    SecretStr,
    field_validator,
    model_validator,
)

from host_agent.api.mesh import Api
from host_agent.api.values import MODES, Mode, Right
from host_agent.features.mcp_servers.settings import Arguments, ServerName, ServerSettings
from host_agent.features.memory.settings import MemorySettings
from host_agent.features.usage.settings import Budgets
from host_agent.policy.rules import ApprovalRule, Rules, parse_rule

_FULL_WIDTH = re.compile("[０-９Ａ-Ｚａ-ｚ＿．－]")


def _narrowed(text: str) -> str:
    """Not all that NFKC does: a Chinese name's full-width brackets are meant."""
    return _FULL_WIDTH.sub(lambda wide: unicodedata.normalize("NFKC", wide[0]), text)


def _folded(value: object) -> object:
    return _narrowed(value).strip().lower() if isinstance(value, str) else value


Folded = BeforeValidator(_folded)
Name = Annotated[str, Folded, Field(min_length=1)]
ShownName = Annotated[str, AfterValidator(_narrowed)]  # keeps its letter case
Duration = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


def _one_as_a_list(value: object) -> object:
    return [value] if isinstance(value, str) else value


def _are_rules(texts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(str(parse_rule(text)) for text in texts)


Listed = BeforeValidator(_one_as_a_list)
RuleTexts = Annotated[tuple[str, ...], Listed, AfterValidator(_are_rules)]


class ApprovalSettings(_Table):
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


class ProjectSettings(_Table):
    path: Path
    allow: RuleTexts = ()
    ask: RuleTexts = ()
    deny: RuleTexts = ()
    approvals: tuple[ApprovalSettings, ...] = ()
    share: Annotated[tuple[Annotated[Right, Folded], ...], Listed] = ("prompt",)
    sandbox: bool = False
    writable: Annotated[tuple[Path, ...], Listed] = ()  # in the sandbox, besides the project
    setup: str = ""  # a shell command that makes a fresh worktree ready for work
    check: str = ""  # a shell command that succeeds when the work is sound
    concurrent: bool = False  # turns may run in its folder at the same time, rather than wait
    mcp: dict[ServerName, ServerSettings] = {}

    @property
    def rules(self) -> Rules:
        allow, ask, deny = (
            list(map(parse_rule, each)) for each in (self.allow, self.ask, self.deny)
        )
        return Rules(allow, ask, deny, [each.rule for each in self.approvals])

    @field_validator("writable")
    @classmethod
    def _expand_homes(cls, paths: tuple[Path, ...]) -> tuple[Path, ...]:
        return tuple(Path(os.path.expanduser(str(path).strip())) for path in paths)  # noqa: PTH111

    @model_validator(mode="after")
    def _writable_needs_sandbox(self) -> Self:
        if self.writable and "sandbox" not in self.model_fields_set:
            raise ValueError("`writable` limits nothing without a sandbox: add sandbox = true")
        return self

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


class HarnessSettings(_Table):
    kind: Name | None = None  # None is the table's name
    command: str | None = None
    args: Arguments = ()
    model: str = ""
    env: dict[str, str] = Field(default={}, repr=False)


class PeerSettings(_Table):
    """Another workstation that may link with this one, and what it may use here."""

    owner: Name | None = None  # None is this workstation's own
    services: Annotated[tuple[Name, ...], Listed] = ()
    projects: Annotated[tuple[str, ...], Listed] = ()  # in which it may start workers


class ServiceSettings(_Table):
    """A model server that this workstation can reach, and lends to its peers."""

    url: HttpUrl
    token: SecretStr | None = None
    apis: Annotated[tuple[Annotated[Api, Folded], ...], Listed] = get_args(Api)

    def address(self, path: str) -> str:
        """`path` starts with `/v1`, which `url` may or may not end with."""
        return str(self.url).rstrip("/").removesuffix("/v1") + path

    @property
    def credentials(self) -> dict[str, str]:
        """As headers."""
        return {"authorization": f"Bearer {self.token.get_secret_value()}"} if self.token else {}


class HostSettings(_Table):
    name: ShownName = Field(
        default_factory=lambda: platform.node().partition(".")[0] or "workstation"
    )
    owner: str | None = None
    harness: Name | None = None
    mode: Annotated[Mode, Folded] = "ask"
    max_mode: Annotated[Mode, Folded] = "auto"
    sh: Annotated[Literal["owner", "guests", "nobody"], Folded] = "owner"
    desktop: Annotated[Literal["off", "view", "control"], Folded] = "off"
    desktop_people: Annotated[tuple[Name, ...], Listed] = ()  # who may use it besides the owner
    desktop_idle_minutes: Duration = 10
    desktop_total_minutes: Duration = 60
    approval_hours: Annotated[Duration, Field(le=7 * 24)] = 12
    reminder_minutes: Duration = 30
    idle_minutes: Duration = 30
    max_processes: int = Field(default=8, ge=1)
    max_workers: int = Field(default=8, ge=1, le=20)
    budgets: Budgets = Budgets()
    memory: MemorySettings = MemorySettings()
    projects: dict[str, ProjectSettings] = {}
    harnesses: dict[Name, HarnessSettings] = {}
    peers: dict[Name, PeerSettings] = {}
    services: dict[Name, ServiceSettings] = {}

    @model_validator(mode="after")
    def _grants_exist(self) -> Self:
        for peer, grants in self.peers.items():
            if missing := sorted(set(grants.services) - set(self.services)):
                raise ValueError(
                    f"peer {peer} is given {missing[0]}: add [host.services.{missing[0]}]"
                )
            if missing := sorted(set(grants.projects) - set(self.projects)):
                raise ValueError(f"peer {peer} is given {missing[0]}: add it to [host.projects]")
        return self

    @model_validator(mode="after")
    def _mode_within_cap(self) -> Self:
        if "mode" in self.model_fields_set and MODES.index(self.mode) > MODES.index(self.max_mode):
            raise ValueError(
                f'mode "{self.mode}" is above max_mode "{self.max_mode}": '
                f'lower mode, or set max_mode = "{self.mode}"'
            )
        return self

    @property
    def secrets(self) -> set[str]:
        """Those that only the host may use."""
        servers = (each for project in self.projects.values() for each in project.mcp.values())
        tokens = self.memory.token, *(service.token for service in self.services.values())
        ours = {token.get_secret_value() for token in tokens if token}
        return ours.union(*(server.secrets for server in servers))

    def anchored(self, base: Path, current: Path) -> Self:
        """With relative project paths taken from `base`, and `current` if there is no project."""
        paths = self.projects or {current.name or "project": ProjectSettings(path=current)}
        projects = {
            name: project.model_copy(update={"path": base / project.path})
            for name, project in paths.items()
        }
        return self.model_copy(update={"projects": projects})

"""What this workstation offers: its projects, harnesses and modes."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from pathlib import Path

import tzlocal

from host_agent.api.values import MODES, Setup, Workstation
from host_agent.errors import HostError, ProblemError
from host_agent.harnesses.protocol import Harness, Kind
from host_agent.harnesses.settings import HarnessSettings
from host_agent.policy import lowest
from host_agent.store import grants
from host_agent.store.grants import ProjectKey
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Transaction
from host_agent.system.processes import Spawner
from host_agent.workstation.settings import WorkstationSettings

log = logging.getLogger(__name__)

SHELL = "shell"  # the harness that serves `/sh`, and the default when no agent is ready
_CORE_SETUP = {"project", "harness", "mode", "model", "effort"}  # the rest is for features


@dataclass
class Offer:
    settings: WorkstationSettings  # a reload replaces it, so read its projects from here each time
    harnesses: Mapping[str, Harness]
    default: str
    private: Sequence[Path]  # Orcalink's own files, the host's folder first
    describers: Sequence[Callable[[Workstation], Workstation]] = ()  # the features' additions
    reloaded: asyncio.Event = field(default_factory=asyncio.Event)

    def take_projects(self, newer: WorkstationSettings) -> None:
        """All other settings hold until the next start."""
        self.settings = self.settings.model_copy(update={"projects": newer.projects})
        self.reloaded.set()

    def described(self) -> Workstation:
        settings = self.settings
        usable = [
            name
            for name, harness in self.harnesses.items()
            if self._permits(harness) and (harness.installed or name == self.default)
        ]
        described = Workstation(
            name=settings.name,
            projects=tuple(settings.projects),
            harnesses=tuple(sorted(usable, key=lambda name: name != self.default)),
            mode=lowest(settings.mode, settings.max_mode),
            modes=MODES[: MODES.index(settings.max_mode) + 1],
            shells=tuple(n for n in usable if self.harnesses[n].capabilities.takes_commands),
            capacity=settings.max_processes,
            timezone=local_zone(),
            keeps_rules=True,
        )
        for describe in self.describers:
            described = describe(described)
        return described

    def harness(self, name: str) -> Harness:
        if name not in self.harnesses:
            choices = ", ".join(self.described().harnesses)
            raise ProblemError("unknown_harness", name=name, choices=choices)
        if not self._permits(self.harnesses[name]):
            raise ProblemError("sh_off")
        return self.harnesses[name]

    def check_project(self, name: str) -> None:
        if name not in self.settings.projects:
            choices = ", ".join(self.settings.projects)
            raise ProblemError("unknown_project", name=name, choices=choices)

    def project_key(self, name: str) -> ProjectKey:
        self.check_project(name)
        return ProjectKey(name, self.settings.projects[name].path)

    def kept_rules(self, tx: Transaction, project: str) -> tuple[str, ...]:
        """What Always has kept for the project. One that was withdrawn has none."""
        offered = project in self.settings.projects
        return grants.of_project(tx, self.project_key(project)) if offered else ()

    def check_folder(self, session: SessionRecord) -> None:
        self.check_project(session.project)  # the owner may have withdrawn it since
        if not session.folder.is_dir():
            raise ProblemError("missing_folder", folder=str(session.folder))

    def check_push(self, project: str, branch: str) -> None:
        """A button must not be a way around the project's rules."""
        self.check_project(project)
        if self.settings.projects[project].rules.restrict(("git", "push", "origin", branch)):
            raise ProblemError("push_restricted")

    def new_session(self, session: str, setup: Setup) -> SessionRecord:
        project = setup.project or next(iter(self.settings.projects))
        self.check_project(project)
        self.harness(harness := setup.harness or self.default)
        return SessionRecord(
            id=session,
            project=project,
            folder=self.settings.projects[project].path,
            harness=harness,
            mode=lowest(setup.mode or self.settings.mode, self.settings.max_mode),
            model=setup.model or "",
            effort=setup.effort or "",
            attributes={name: value for name, value in setup if value and name not in _CORE_SETUP},
        )

    def reconfigured(self, session: SessionRecord, setup: Setup) -> SessionRecord:
        changes = setup.model_dump(exclude_none=True, include=_CORE_SETUP)
        if setup.project not in (None, session.project):
            raise ProblemError("project_fixed", project=session.project)
        if setup.mode and setup.mode not in self.described().modes:
            raise ProblemError("mode_too_high", mode=setup.mode, highest=self.settings.max_mode)
        if setup.harness is not None and setup.harness != session.harness:
            self.harness(setup.harness)
            changes = {"model": "", "effort": "", "commands": ()} | changes  # the old harness's
        return session.model_copy(update=changes)

    def _permits(self, harness: Harness) -> bool:
        return self.settings.sh != "nobody" or not harness.capabilities.takes_commands


def load_harnesses(settings: WorkstationSettings, spawner: Spawner) -> dict[str, Harness]:
    """Those in the settings, then each installed kind under its own name."""
    kinds = entry_points(group="orcalink.harnesses")
    unlisted = {name: HarnessSettings() for name in sorted(kinds.names - set(settings.harnesses))}
    harnesses = {}
    for name, table in (settings.harnesses | unlisted).items():
        kind = table.kind or name
        if kind not in kinds.names:
            raise HostError(
                f'[host.harnesses.{name}]: there is no kind of harness called "{kind}". '
                f"Set `kind` to one of: {', '.join(sorted(kinds.names))}."
            )
        try:
            make: Kind = kinds[kind].load()
        except Exception as error:  # another package's, perhaps written for another version
            broken = f"Cannot load {kinds[kind].value} ({error!r}). Update or remove its package."
            if name not in unlisted or name == settings.harness:
                raise HostError(broken) from error
            log.warning("%s", broken)
            continue
        harnesses[name] = make(table, spawner.adding(table.env))
    return harnesses


async def choose_default(
    settings: WorkstationSettings, harnesses: Mapping[str, Harness]
) -> tuple[str, str]:
    """The harness of new sessions, and a few lines that tell the owner why."""
    if name := settings.harness:
        if name not in harnesses:
            raise HostError(
                f'[host]: there is no harness called "{name}". '
                f"Set `harness` to one of: {', '.join(harnesses)}."
            )
        if settings.sh == "nobody" and harnesses[name].capabilities.takes_commands:
            raise HostError(f'[host]: harness = "{name}" needs sh = "owner". Change one of them.')
        return name, f"Messages go to {harnesses[name].title}, as `harness` in [host] says."
    obstacles = {}
    for name, harness in harnesses.items():
        if harness.capabilities.takes_commands or not harness.installed:
            continue
        if (obstacle := await harness.obstacle()) is None:
            return name, f"Messages go to {harness.title}, which is logged in. Send it a task."
        obstacles[name] = obstacle
    advice = "\n".join(obstacles.values())
    if settings.sh == "nobody":
        return next(iter(obstacles or harnesses)), f"No coding agent is ready.\n{advice}"
    return SHELL, (
        "No coding agent is ready, so each message runs as a shell command. Try `git status`.\n"
        f"{advice}\nThen start Orcalink again, and send /new."
    )


def local_zone() -> str:
    """Its IANA name, or nothing."""
    try:
        return tzlocal.get_localzone_name() or ""
    except (LookupError, ValueError, OSError) as error:
        log.debug("This workstation's time zone is not known: %s", error)
        return ""

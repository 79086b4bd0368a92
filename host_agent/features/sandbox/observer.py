"""Starts a confined session's turn in its sandbox, or says why it has to ask instead."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from host_agent.api.events import Noticed, TurnEnded
from host_agent.api.values import Action, Problem
from host_agent.errors import ProblemError
from host_agent.features import Feature
from host_agent.features.sandbox.sandboxes import Sandboxes
from host_agent.features.sandbox.session_sandbox import SessionSandbox
from host_agent.harnesses.protocol import (
    Confinable,
    Input,
    Launch,
    Report,
    SandboxNeeds,
    ToolResult,
)
from host_agent.sessions.gate import Gate, session_mode
from host_agent.sessions.observers import Observed, Observer
from host_agent.store import sessions, turns
from host_agent.store.transaction import Store, Transaction
from host_agent.system.deferred import Deferred
from host_agent.system.processes import Spawner
from host_agent.system.sandbox.views import Scope, SetAside
from host_agent.workstation.offer import Offer
from host_agent.workstation.settings import ProjectSettings

INSTRUCTIONS = """\
Your commands run in a sandbox, and need no approval there. They can write only the project, \
/tmp and package caches, and cannot see the user's credentials or the rest of their home. They \
cannot change git's hooks and config, or the settings of agents and editors, and any that they \
create are taken away. A connection to a new host, or to a port of this machine, waits while \
the user is asked. Servers that you start stay reachable by your later commands. When a command \
needs more, such as Docker, SSH or a file elsewhere, begin it with the line `# outside the \
sandbox: WHY`. The user is then asked, so do that rarely."""


@dataclass
class Confining:
    """Makes each turn's observer."""

    store: Store
    offer: Offer
    spawner: Spawner
    sandboxes: Sandboxes
    told: dict[str, Problem] = field(default_factory=dict)  # by session, why it has no sandbox

    @property
    def feature(self) -> Feature:
        return Feature(self.observe, release=self._release)

    def observe(self, observed: Observed) -> "Confined":
        return Confined(self, observed)

    async def _release(self, session: str) -> None:
        """Terminals may outlast an agent, for as long as an idle one is kept."""
        has_terminals = sessions.BACKGROUND.of(await self.store.run(sessions.get, session))
        idle_seconds = self.offer.settings.idle_minutes * 60
        await self.sandboxes.release(session, idle_seconds if has_terminals else 0)


class Confined(Observer):
    """What a project's `sandbox = true` has confined the launch to is its outside."""

    def __init__(self, host: Confining, observed: Observed) -> None:
        super().__init__(observed)
        self._host = host
        self._sandbox: SessionSandbox | None = None
        self._last_failed = False
        self._ran_any = False
        self._survey: Deferred | None = None

    def restore(self, kept: object) -> None:
        self._ran_any = True  # under the last host, so what is there now may not be the user's

    async def equip(self, launch: Launch) -> Launch:
        settings, session = self._host.offer.settings, self.observed.session
        project = settings.projects.get(session.project)
        mode = await self._host.store.run(session_mode, settings, session)
        if mode != "confined" or not project or project.sandbox is False:
            return launch
        if not launch.folder.is_dir():
            raise ProblemError("missing_folder", folder=str(launch.folder))
        try:
            return await self._confine(launch, project)
        except (ProblemError, OSError) as error:
            broke = Problem(code="sandbox_broke", detail=repr(error))
            problem = error.problem if isinstance(error, ProblemError) else broke
            if self._host.told.get(self.observed.session.id) != problem:
                self._host.told[self.observed.session.id] = problem
                await self._tell(problem)
            return launch

    async def before(self, prompt: Input) -> Input:
        if self._sandbox and not self._survey:
            self._survey = Deferred(self._sandbox.catch_up)
        return prompt

    async def allowed(self, action: Action) -> None:
        if not (sandbox := self._sandbox) or action.kind in ("read", "network"):
            return
        if self._last_failed:  # perhaps for want of a host, which trying again would not mend
            await sandbox.network.settled()
        await self._report(await sandbox.sweep())
        if action.kind == "edit":
            await asyncio.to_thread(sandbox.views.accept, self._folder / action.target)
        else:
            self._ran_any = True
            await sandbox.update()

    async def saw(self, report: Report) -> None:
        if isinstance(report, ToolResult) and self._sandbox and self._ran_any:
            self._last_failed = not report.ok
            await self._report(await self._sandbox.sweep())

    async def after(self, ended: TurnEnded) -> TurnEnded:
        if self._survey:
            await self._survey.drop()
        if self._sandbox:
            await self._report(await self._sandbox.end_turn(thorough=self._ran_any))
        return ended

    async def _confine(self, launch: Launch, project: ProjectSettings) -> Launch:
        host, observed = self._host, self.observed
        needs = await asyncio.to_thread(self._needs, launch)
        if obstacle := await host.sandboxes.obstacle():
            raise ProblemError(obstacle.code, obstacle.detail, **obstacle.values)
        sandbox = await host.sandboxes.of(observed.session.id, launch.folder)
        if needs:
            sandbox.hold(needs, observed.harness.own_paths, launch)
        if not self._ran_any:
            await asyncio.to_thread(sandbox.views.accept)  # the user may have been at the desk
        table = host.offer.settings.harnesses.get(observed.session.harness)
        scope = Scope(
            launch.folder,
            project.path,
            {**host.spawner.environment, **(table.env if table else {})},
            host.offer.private,
            readable=[project.path / path for path in (*project.readable, *launch.readable)],
            writable=[project.path / path for path in project.writable],
        )
        granted = partial(host.store.run, self._granted)
        # An agent that writes without asking must not do so before the survey.
        asks_first = bool(needs) and observed.harness.capabilities.gates_everything
        await sandbox.begin_turn(
            scope,
            project.rules,
            granted,
            launch.confinement,
            with_agent=bool(needs),
            may_defer=asks_first,
        )
        self._sandbox, self._folder = sandbox, launch.folder
        launch = replace(launch, confinement=sandbox.handle.command, sandbox=sandbox)
        gate = Gate(host.store, host.offer, observed.turn, observed.session.project)
        gate.launched(launch)
        sandbox.network.begin_turn(gate)
        return launch.instructed(INSTRUCTIONS)

    def _needs(self, launch: Launch) -> SandboxNeeds | None:
        """None for a shell, which has no agent."""
        harness = self.observed.harness
        if harness.capabilities.takes_commands:
            return None
        if needs := isinstance(harness, Confinable) and harness.sandbox_needs(launch):
            return needs
        raise ProblemError("sandbox_unfit", agent=harness.title)

    def _granted(self, tx: Transaction) -> tuple[str, ...]:
        session = sessions.get(tx, self.observed.session.id)
        return (*session.always, *self._host.offer.kept_rules(tx, session.project))

    async def _report(self, taken: Sequence[SetAside]) -> None:
        for each in taken:
            file, kept = str(each.path), str(each.kept)
            await self._tell(Problem(code="sandbox_set_aside", values={"file": file, "kept": kept}))

    async def _tell(self, problem: Problem) -> None:
        await self._host.store.run(turns.note, self.observed.turn, Noticed(problem=problem))

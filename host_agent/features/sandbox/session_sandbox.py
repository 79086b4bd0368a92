"""One session's sandbox, as its harness, its gate and its turns use it."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePath

from host_agent.errors import ProblemError
from host_agent.features.sandbox.allow_list import starting_list, targets_of
from host_agent.features.sandbox.network import Network
from host_agent.harnesses.protocol import Launch, SandboxNeeds
from host_agent.policy.rules import Rules
from host_agent.sessions.scripts import bash
from host_agent.system.processes import Spawner
from host_agent.system.sandbox.handle import JAVA_PROXY, SandboxHandle, view_of
from host_agent.system.sandbox.layout import Layout
from host_agent.system.sandbox.supervisor.orders import (
    WANTS_UPDATE,
    NetworkSettings,
    Update,
    View,
    ViewSettings,
)
from host_agent.system.sandbox.views import Scope, SetAside, Views, withheld_variables
from host_agent.system.tasks import started

log = logging.getLogger(__name__)

# Tools that would report their use, and so ask for a host that no task needs.
QUIET = {
    "DO_NOT_TRACK": "1",
    "npm_config_update_notifier": "false",
    "NO_UPDATE_NOTIFIER": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
}
JAVA_OPTIONS = ("MAVEN_OPTS", "GRADLE_OPTS")
Granted = Callable[[], Awaitable[Sequence[str]]]  # the session's and the project's rules of Always


class SessionSandbox:
    def __init__(self, handle: SandboxHandle, views: Views, spawner: Spawner) -> None:
        self.handle = handle
        self.views = views
        self.network = Network()
        self.agent, self.wrapper, self.shell = handle.agent, handle.wrapper, handle.shell
        self.temp = views.temp
        self._letting_out = False  # from a command's approval until the sweep that follows it
        self._untouched = False  # no command has run since the last turn's sweep, nor can one
        self._spawner = spawner
        self._needs = SandboxNeeds()
        self._own_paths: Sequence[Path] = ()
        self._always: set[str] = set()  # targets that no rule can close, such as the model
        self._starting: list[str] = []
        self._proxies: dict[str, str] = {}
        self._commands = self._agent = Layout({})  # as last made
        self._outside: Sequence[str] = ()
        self._surveyed_for: object = None  # the settings of the last survey, if that worked
        self._outdated = False  # this turn's survey is still to come
        self._updating = asyncio.Lock()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, SessionSandbox) and self.agent == other.agent

    def __hash__(self) -> int:
        return hash(self.agent)

    def hold(self, needs: SandboxNeeds, own_paths: Sequence[Path], launch: Launch) -> None:
        """What the session's agent needs. It is kept through a `/sh` between its turns."""
        self._needs, self._own_paths = needs, own_paths
        ours = [each.url for each in (launch.tools, launch.provider) if each]
        self._always.update(targets_of([*needs.endpoints, *ours]))

    async def begin_turn(
        self,
        scope: Scope,
        rules: Rules,
        granted: Granted,
        outside: Sequence[str],
        *,
        with_agent: bool,
        may_defer: bool,
    ) -> None:
        """`outside` is what an approved command runs within.

        With unchanged settings, it `may_defer` the survey of the files until `catch_up`.
        """
        read_only = (self.handle.shared, *filter(os.path.exists, self._needs.login))
        self._scope = replace(
            scope,
            readable=(*scope.readable, *self._needs.readable),
            own_paths=(*self._own_paths, *read_only),
            own_hidden=self._needs.hidden,
            own_settings=(*self._needs.settings, *read_only),
            read_rules=[rule for rule in rules.restricting if rule.kind == "read"],
        )
        self._granted, self._outside, self._rules = granted, outside, rules
        self._proxies = _proxies_in(scope.environment)
        java = {name: f"{scope.environment.get(name, '')} {JAVA_PROXY}" for name in JAVA_OPTIONS}
        self._variables = QUIET | java
        async with self._updating:
            if may_defer and self._surveyed_for == self._settings:
                self._outdated = True
                status = await self.handle.outdate()
                if status and not status["failure"]:
                    self._untouched = not status["ran"]
                    return
            await self._survey(with_agent=with_agent)

    async def catch_up(self) -> None:
        async with self._updating:
            if self._outdated:
                await self._survey()

    async def resurvey(self) -> None:
        """Takes up new grants, which hold from the next command."""
        async with self._updating:
            await self._survey()

    async def update(self) -> None:
        """Brings the views and the ports up to date."""
        async with self._updating:
            await (self._survey() if self._outdated else self._send(with_agent=False))

    async def answer(self, question: str) -> str:
        """Of the supervisor."""
        if question != WANTS_UPDATE:
            return await self.network.decide(question)
        try:
            await self.catch_up()
        except (ProblemError, OSError) as error:
            log.warning("A sandbox is ended, since it cannot be brought up to date: %r", error)
            await self.handle.end()
        return ""

    async def sweep(self) -> list[SetAside]:
        """What appeared while no confined command ran is the user's own, and stays."""
        ran = await self.handle.has_been_busy()
        if self._letting_out and not await asyncio.to_thread(self.handle.approved):
            self._letting_out = ran = False
        if ran:
            return await asyncio.to_thread(self.views.sweep)
        await asyncio.to_thread(self.views.accept)
        return []

    async def end_turn(self, *, thorough: bool) -> list[SetAside]:
        if self._untouched:
            return []
        if self.handle.withdraw_approvals():
            self._letting_out = False
        taken = await self.sweep()
        return (
            taken + await asyncio.to_thread(self.views.sweep, thorough=True) if thorough else taken
        )

    async def allow(self, *urls: str) -> None:
        self._always.update(targets_of(urls))
        await self.update()

    def runs_outside(self, command: str) -> bool:
        return command in self.handle.approved()

    async def let_out(self, command: str, folder: Path) -> None:
        self._letting_out = True
        shell = [*self._outside, bash(self._spawner), "-c"]
        await asyncio.to_thread(self.handle.approve, command, folder, shell)

    def can_read(self, path: PurePath) -> bool:
        return self._commands.can_read(path)

    def can_write(self, path: PurePath) -> bool:
        return self._commands.can_write(path)

    def agent_can_read(self, path: PurePath) -> bool:
        return self._agent.can_read(path)

    def agent_can_write(self, path: PurePath) -> bool:
        return self._agent.can_write(path)

    @property
    def _settings(self) -> object:
        return self._scope, self._needs, self._rules, frozenset(self._always)

    async def _survey(self, *, with_agent: bool = False) -> None:
        settings = self._settings
        scope = replace(self._scope, granted=await self._granted())
        try:
            async with started(self.handle.start()) as starting:
                await asyncio.to_thread(self._look, scope)
                await starting
            await self._send(with_agent=with_agent or self._outdated)
        except Exception as error:
            self._surveyed_for = None
            if isinstance(error, OSError):
                raise ProblemError("sandbox_broke", repr(error)) from error
            raise
        self._surveyed_for, self._outdated = settings, False

    def _look(self, scope: Scope) -> None:
        self._starting = starting_list(scope.project.resolve(), scope.environment, self._rules)
        self.views.survey(scope)

    async def _send(self, *, with_agent: bool) -> None:
        views = await asyncio.to_thread(self._views, with_agent)
        network = NetworkSettings(allowed=self._starting, proxies=self._proxies)
        self._untouched = False
        await self.handle.update(Update(views=views, network=network, opened=[*self._always]))

    def _views(self, with_agent: bool) -> dict[View, ViewSettings]:
        self._commands = self.views.commands()
        inherited = sorted(withheld_variables(self._spawner.environment))
        commands = view_of(self._commands, self._variables, self._needs.secrets, inherited)
        if not with_agent:
            return {"commands": commands}
        self._agent = self.views.agent()
        return {"commands": commands, "agent": view_of(self._agent, {})}


def _proxies_in(environment: Mapping[str, str]) -> dict[str, str]:
    names = {kind: f"{kind}_proxy" for kind in ("http", "https", "all", "no")}
    found = {k: environment.get(name) or environment.get(name.upper()) for k, name in names.items()}
    return {kind: value.strip() for kind, value in found.items() if value}

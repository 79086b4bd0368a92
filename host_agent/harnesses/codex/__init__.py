"""Codex, driven through `codex app-server`."""

import asyncio
import os
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import JsonValue

from host_agent.api.skills import Skill
from host_agent.api.values import Model
from host_agent.errors import ProblemError
from host_agent.harnesses.codex import restrictions, sandbox
from host_agent.harnesses.codex.agent import CodexAgent
from host_agent.harnesses.codex.commands import catalogue_of
from host_agent.harnesses.codex.config import UserConfig, merged
from host_agent.harnesses.codex.messages import ListedModel, Login, Page, Thread
from host_agent.harnesses.codex.project import Project
from host_agent.harnesses.codex.server import AppServer
from host_agent.harnesses.codex.settings import WEB_SEARCH, profile_flags
from host_agent.harnesses.program import ProgramHarness
from host_agent.harnesses.project_files import refuse_links_to_login
from host_agent.harnesses.protocol import Capabilities, Kind, Launch, PastConversation, SandboxNeeds
from host_agent.harnesses.providers import NAME
from host_agent.harnesses.reattaching import Runner
from host_agent.harnesses.restrictions import OwnRules
from host_agent.harnesses.settings import HarnessSettings
from host_agent.harnesses.trust import ProjectConfig
from host_agent.policy.redaction import CREDENTIAL_NAME
from host_agent.system.processes import Spawner

LATEST = {"limit": 20, "sortKey": "updated_at", "sourceKinds": ["cli", "exec", "vscode"]}


class Codex(ProgramHarness):
    capabilities = Capabilities(
        calls_in_bursts=True, speaks=("responses",), hosted_tools=(WEB_SEARCH,)
    )
    title = "Codex"
    default_command = "codex"

    def __init__(self, settings: HarnessSettings, spawner: Spawner) -> None:
        folder = Path(spawner.environment.get("CODEX_HOME") or spawner.home / ".codex")
        self._user = UserConfig(folder, settings.args)
        args = self._user.args_without_profile
        # It names the time at which a limit lifts without a zone, so it has to share the host's.
        zone = {name: os.environ[name] for name in ("TZ",) if name in os.environ}
        super().__init__(settings.model_copy(update={"args": args}), spawner.adding(zone))

    @property
    def own_paths(self) -> Sequence[Path]:
        return (self._user.folder,)

    def own_rules(self, folder: Path) -> OwnRules:
        refuse_links_to_login(self._project(folder).instruction_files(), self.own_paths)
        return restrictions.own_rules(folder, self._user.folder)

    def project_config(self, folder: Path) -> ProjectConfig:
        return self._project(folder).config()

    def sandbox_needs(self, launch: Launch) -> SandboxNeeds | None:
        own, spawner = self._user.folder, self._spawner
        if restrictions.computes_restrictions(launch.folder, own):
            return None
        settings = self._user.read()
        if launch.provider:
            settings = merged(settings, {"model_provider": NAME})
        program = Path(spawner.find(self._program) or self._program)
        needs = sandbox.needs_of(settings, own, spawner.home, program, spawner.environment)
        given = filter(CREDENTIAL_NAME.search, self._settings.env)
        hooks = self._project(launch.folder).hook_files_elsewhere()
        return needs and replace(
            needs,
            secrets=(*needs.secrets, *given),
            login=(*needs.login, *hooks),
            hidden=restrictions.rule_folders(launch.folder, own),
        )

    async def obstacle(self) -> str | None:
        program = self._program
        try:
            async with self._server(Path("/")) as server:
                login = await server.call("account/read", Login)
        except ProblemError as error:
            if error.problem.code == "missing_binary":
                return f"Codex cannot be run as `{program}`: install it, or correct `command`."
            return f"Codex does not start: see what `{program} app-server` says."
        if login.requires_openai_auth and not login.account:
            return f"Codex is not logged in: run `{program} login`."
        return None

    async def models(self, folder: Path) -> Sequence[Model]:
        async with self._server(folder) as server:
            listed = await server.call("model/list", Page[ListedModel])
        return [
            Model(
                id=model.model,
                label=model.display_name,
                efforts=tuple(each.reasoning_effort for each in model.supported_reasoning_efforts),
            )
            for model in listed.data
        ]

    async def past(self, folder: Path) -> Sequence[PastConversation]:
        async with self._server(folder) as server:
            threads = await server.call("thread/list", Page[Thread], cwd=str(folder), **LATEST)
        locks = self.own_paths[0] / "thread-writer-locks"  # the list does not show which are open
        held = await asyncio.to_thread(lambda: {lock.stem for lock in locks.glob("*.lock")})
        return [
            PastConversation(each.id, each.name or each.preview, each.updated_at, each.id in held)
            for each in threads.data
        ]

    async def skills(self, folder: Path) -> Sequence[Skill]:
        async with self._server(folder) as server:
            return (await catalogue_of(server, folder)).listed

    async def start(self, launch: Launch, wake: Callable[[], None]) -> CodexAgent:
        agent = self._agent(launch, wake)
        await agent.start(partial(self._spawn, launch))
        return agent

    async def reattach(
        self, launch: Launch, wake: Callable[[], None], child: Runner, state: JsonValue
    ) -> CodexAgent:
        agent = self._agent(launch, wake)
        agent.reattach(child, state)
        return agent

    def _project(self, folder: Path) -> Project:
        return Project(folder, self._user.read(), self._user.folder)

    def _agent(self, launch: Launch, wake: Callable[[], None]) -> CodexAgent:
        launch = replace(launch, model=launch.model or self._settings.model)
        return CodexAgent(self._program, launch, self._user, self._spawner.home, wake)

    @asynccontextmanager
    async def _server(self, folder: Path) -> AsyncIterator[AppServer]:
        """One that only answers questions."""
        flags = await asyncio.to_thread(profile_flags, self._user)
        server = AppServer(await self._spawn(Launch(folder), [*flags, "app-server"], {}))
        try:
            await server.greet(self._program)
            yield server
        finally:
            await server.close()


KIND: Kind = Codex

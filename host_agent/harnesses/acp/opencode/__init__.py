"""OpenCode, which is made to ask about everything, and to run its commands in the sandbox."""

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from host_agent.errors import ProblemError
from host_agent.harnesses.acp.harness import Acp
from host_agent.harnesses.acp.opencode import project, restrictions, sandbox
from host_agent.harnesses.acp.opencode.permissions import ASKING, without_allows
from host_agent.harnesses.acp.opencode.settings import is_on, with_inline
from host_agent.harnesses.confine import confining
from host_agent.harnesses.lifetime import on_failure
from host_agent.harnesses.project_files import (
    command_of,
    installation_of,
    refuse_links_to_login,
    table,
)
from host_agent.harnesses.protocol import Launch, SandboxNeeds
from host_agent.harnesses.restrictions import OwnRules
from host_agent.harnesses.server_names import named_apart
from host_agent.harnesses.settings import HarnessSettings
from host_agent.harnesses.trust import ProjectConfig
from host_agent.system.processes import Spawner

if TYPE_CHECKING:
    from host_agent.harnesses.acp.agent import AcpAgent

NO_PROJECT = "OPENCODE_DISABLE_PROJECT_CONFIG"
PLUGIN = Path(__file__).with_name("plugin.js").as_uri()
# Before it loads a plugin it waits for npm, which without a network would try for a minute.
NPM_RETRIES = "npm_config_fetch_retries"
CONFINING = "ORCALINK_SANDBOX"  # for the plugin
START_SECONDS = 90


class OpenCode(Acp):
    def __init__(self, settings: HarnessSettings, spawner: Spawner) -> None:
        super().__init__(settings, spawner.adding({**ASKING, **spawner.environment}))
        self._skips_projects = is_on(spawner.environment, NO_PROJECT)  # by the owner's choice

    @property
    def own_paths(self) -> Sequence[Path]:
        environment, home = self._spawner.environment, self._spawner.home
        named = [".opencode", *map(environment.get, ("OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR"))]
        more = (home / name for name in named if name)
        return [*super().own_paths, *filter(Path.exists, more)]

    def own_rules(self, folder: Path) -> OwnRules:
        files = project.instruction_files(folder, self._spawner.environment)
        refuse_links_to_login(files, self.own_paths)
        return restrictions.own_rules(folder, self._spawner.home, self.own_paths[0])

    def project_config(self, folder: Path) -> ProjectConfig:
        """It keeps no record of trust, since it loads any project's plugins."""
        return ProjectConfig(() if self._skips_projects else list(project.items(folder)))

    def sandbox_needs(self, launch: Launch) -> SandboxNeeds | None:
        spawner = self._spawner
        if "--pure" in self._settings.args or is_on(spawner.environment, "OPENCODE_PURE"):
            return None  # it would not load the plugin
        model = launch.model or self._settings.model
        needs = sandbox.needs(model, self._places(), spawner.environment)
        if needs is None or not (program := spawner.find(self._program)):
            return None
        node = Path(spawner.find("node") or program)  # npm's `opencode` may be a script
        more = *installation_of(Path(program)), node, *project.readable(launch.folder)
        return replace(needs, readable=(*needs.readable, *more))

    async def start(self, launch: Launch, wake: Callable[[], None]) -> "AcpAgent":
        environment = await asyncio.to_thread(self._for_project, launch)
        resolved = await self._resolved(launch, environment)
        servers = table(resolved.get("mcp"))
        if launch.sandbox:
            started = [(command_of(it), table(it.get("environment"))) for it in servers.values()]
            environment[CONFINING] = json.dumps(confining(launch.sandbox, started))
            known = self._places(), self._spawner.environment
            await launch.sandbox.allow(*await asyncio.to_thread(sandbox.urls, resolved, *known))
        environment |= without_allows(resolved, environment)
        launch = named_apart(launch, servers)
        agent = await self._opened(launch, wake, environment)
        async with on_failure(agent.close):
            if launch.sandbox and not agent.has_plugin:
                raise ProblemError("harness_outdated", command=f"{self._program} upgrade")
        return agent

    def _places(self) -> sandbox.Places:
        config, data, _, cache, *more = self.own_paths
        return sandbox.Places(self._spawner.home, data, cache, (config, *more))

    def _for_project(self, launch: Launch) -> dict[str, str]:
        """Variables by which it loads a project's instructions, and the rest only with trust."""
        whole = bool(launch.trust) and not self._skips_projects
        if launch.sandbox:
            theirs = project.own_folders(launch.folder) if whole else []
            sandbox.prepare([*self._places().settings, *theirs])
        environment = self._spawner.environment
        added = project.instructions(launch.folder, environment, loaded=whole)
        variables = with_inline(environment, added) | ({} if whole else {NO_PROJECT: "1"})
        return variables | self._with_plugin(launch, variables)

    def _for_listing(self, folder: Path) -> dict[str, str]:
        harmless = not self.project_config(folder).items
        return self._for_project(Launch(folder, trust="harmless" if harmless else ""))

    def _with_plugin(self, launch: Launch, environment: dict[str, str]) -> dict[str, str]:
        """Also for a short run, which would else end while npm works, and leave its lock behind."""
        borrowed = {} if NPM_RETRIES in self._spawner.environment else {NPM_RETRIES: "0"}
        added: dict[str, object] = {"plugin": [[PLUGIN, {"unset": [*borrowed, CONFINING]}]]}
        if launch.sandbox:
            # Its snapshots are git commands that write to its own folder. The host takes its own.
            added |= {"shell": str(launch.sandbox.shell), "snapshot": False}
        return with_inline(environment, added) | borrowed

    async def _resolved(self, launch: Launch, environment: dict[str, str]) -> dict[str, Any]:
        """Its settings, from all of their sources."""
        command = self._program, "debug", "config"
        try:
            printed, child = await self._query(
                launch, *command, seconds=START_SECONDS, environment=environment
            )
            return dict(json.loads(printed))
        except TimeoutError as error:
            raise ProblemError("cannot_start", command=self._program) from error
        except ValueError as error:
            raise ProblemError("cannot_start", child.last_words, command=self._program) from error

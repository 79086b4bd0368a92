"""Any agent that speaks the Agent Client Protocol, as far as it says that it does."""

import asyncio
import json
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from host_agent.api.values import Model
from host_agent.errors import ProblemError
from host_agent.harnesses.acp import opencode, restrictions
from host_agent.harnesses.lifetime import on_failure
from host_agent.harnesses.program import ProgramHarness
from host_agent.harnesses.protocol import Capabilities, Kind, Launch, PastConversation
from host_agent.harnesses.restrictions import OwnRules
from host_agent.harnesses.settings import HarnessSettings
from host_agent.system.processes import Spawner

if TYPE_CHECKING:
    from host_agent.harnesses.acp.agent import AcpAgent

HOMES = {
    "XDG_CONFIG_HOME": ".config",
    "XDG_DATA_HOME": ".local/share",
    "XDG_STATE_HOME": ".local/state",
    "XDG_CACHE_HOME": ".cache",
}


class Acp(ProgramHarness):
    capabilities = Capabilities(gates_everything=False)  # it asks only when it chooses to

    def __init__(self, settings: HarnessSettings, spawner: Spawner) -> None:
        super().__init__(settings, spawner)
        self._unused: deque[str] = deque(maxlen=100)  # sessions opened only to list the models
        self.title = Path(self._program).stem or "an ACP agent"
        if self.title == "opencode":  # the owner's own values win
            self._spawner = spawner.adding({**opencode.ASKING, **spawner.environment})

    @property
    def own_paths(self) -> Sequence[Path]:
        """ACP does not say, so these are the customary places of a program of that name."""
        environment, home = self._spawner.environment, self._spawner.home
        return [home / (environment.get(name) or path) / self.title for name, path in HOMES.items()]

    def own_rules(self, folder: Path) -> OwnRules:
        """ACP does not say where an agent keeps them, and only OpenCode's are known."""
        if self.title != "opencode":
            return OwnRules()
        return restrictions.own_rules(folder, self._spawner.home, self.own_paths[0])

    async def obstacle(self) -> str | None:
        try:
            async with self._briefly(Path("/")):
                return None
        except ProblemError:
            return f"`{self._program}` does not answer as an ACP agent: check `command` and `args`."

    async def models(self, folder: Path) -> Sequence[Model]:
        async with self._briefly(folder) as agent:
            self._unused.append(await agent.open(model=""))
            return await agent.models()

    async def past(self, folder: Path) -> Sequence[PastConversation]:
        async with self._briefly(folder) as agent:
            return [each for each in await agent.past() if each.id not in self._unused][:20]

    async def start(self, launch: Launch, wake: Callable[[], None]) -> "AcpAgent":
        environment = {}
        if self.title == "opencode":
            resolved = await self._opencode_settings(launch)
            environment = opencode.without_allows(resolved, self._spawner.environment)
            launch = replace(
                launch, tools=launch.tools and opencode.named_apart(launch.tools, resolved)
            )
        agent = await self._agent(launch, wake, environment)
        async with on_failure(agent.close):
            await agent.greet()
            await agent.open(launch.model or self._settings.model)
        return agent

    @asynccontextmanager
    async def _briefly(self, folder: Path) -> AsyncIterator["AcpAgent"]:
        agent = await self._agent(Launch(folder), lambda: None, {})
        try:
            await agent.greet()
            yield agent
        finally:
            await agent.close()

    async def _opencode_settings(self, launch: Launch) -> dict[str, Any]:
        command = self._program, "debug", "config"
        try:
            printed, child = await self._query(launch, *command, seconds=opencode.START_SECONDS)
            return dict(json.loads(printed))
        except TimeoutError as error:
            raise ProblemError("cannot_start", command=self._program) from error
        except ValueError as error:
            raise ProblemError("cannot_start", child.last_words, command=self._program) from error

    async def _agent(
        self, launch: Launch, wake: Callable[[], None], environment: dict[str, str]
    ) -> "AcpAgent":
        if not self._program:
            raise ProblemError("acp_no_command")
        await asyncio.to_thread(import_module, f"{__name__}.agent")  # the SDK takes a second
        from host_agent.harnesses.acp.agent import AcpAgent

        return AcpAgent(await self._spawn(launch, (), environment), self._program, launch, wake)


KIND: Kind = Acp

"""Any agent that speaks the Agent Client Protocol, as far as it says that it does."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import JsonValue

from host_agent.api.skills import Skill
from host_agent.api.values import Model
from host_agent.errors import ProblemError
from host_agent.harnesses.acp.checkpoint import Checkpoint
from host_agent.harnesses.lifetime import on_failure
from host_agent.harnesses.program import ProgramHarness
from host_agent.harnesses.protocol import Capabilities, Launch, PastConversation
from host_agent.harnesses.reattaching import Runner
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

    @property
    def own_paths(self) -> Sequence[Path]:
        """ACP does not say, so these are the customary places of a program of that name."""
        environment, home = self._spawner.environment, self._spawner.home
        return [home / (environment.get(name) or path) / self.title for name, path in HOMES.items()]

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

    async def skills(self, folder: Path) -> Sequence[Skill]:
        async with self._briefly(folder) as agent:
            self._unused.append(await agent.open(model=""))
            return await agent.skills()

    async def past(self, folder: Path) -> Sequence[PastConversation]:
        async with self._briefly(folder) as agent:
            return [each for each in await agent.past() if each.id not in self._unused][:20]

    async def start(self, launch: Launch, wake: Callable[[], None]) -> "AcpAgent":
        return await self._opened(launch, wake, {})

    async def reattach(
        self, launch: Launch, wake: Callable[[], None], child: Runner, state: JsonValue
    ) -> "AcpAgent":
        kind = await _agent_class()
        return kind(child, self._program, launch, wake, Checkpoint.model_validate(state))

    def _for_listing(self, folder: Path) -> dict[str, str]:
        """Variables with which it can be started there, and runs nothing of the project's."""
        return {}

    async def _opened(
        self, launch: Launch, wake: Callable[[], None], environment: dict[str, str]
    ) -> "AcpAgent":
        agent = await self._agent(launch, wake, environment)
        async with on_failure(agent.close):
            await agent.greet(self._spawner.environment)
            await agent.open(launch.model or self._settings.model)
        return agent

    @asynccontextmanager
    async def _briefly(self, folder: Path) -> AsyncIterator["AcpAgent"]:
        environment = await asyncio.to_thread(self._for_listing, folder)
        agent = await self._agent(Launch(folder), lambda: None, environment)
        try:
            await agent.greet(self._spawner.environment)
            yield agent
        finally:
            await agent.close()

    async def _agent(
        self, launch: Launch, wake: Callable[[], None], environment: dict[str, str]
    ) -> "AcpAgent":
        if not self._program:
            raise ProblemError("acp_no_command")
        kind = await _agent_class()
        return kind(await self._spawn(launch, (), environment), self._program, launch, wake)


async def _agent_class() -> type["AcpAgent"]:
    await asyncio.to_thread(import_module, f"{__package__}.agent")  # the SDK takes a second
    from host_agent.harnesses.acp.agent import AcpAgent

    return AcpAgent

"""The base of the harnesses that drive an agent's own program."""

import asyncio
from collections.abc import Mapping, Sequence

from host_agent.harnesses.protocol import Launch
from host_agent.harnesses.providers import overrides_for
from host_agent.harnesses.reattaching import Reattaches
from host_agent.harnesses.settings import HarnessSettings
from host_agent.system.processes import Child, Spawner


class ProgramHarness:
    default_command = ""

    def __init__(self, settings: HarnessSettings, spawner: Spawner) -> None:
        self._settings = settings
        self._spawner = spawner

    @property
    def installed(self) -> bool:
        return self._spawner.find(self._program) is not None

    @property
    def _program(self) -> str:
        return self._settings.command or self.default_command

    async def _spawn(
        self, launch: Launch, arguments: Sequence[str], environment: Mapping[str, str]
    ) -> Child:
        """Starts the program with the owner's arguments, and then these."""
        spawner = self._spawner
        if launch.provider:
            spawner = spawner.adding(overrides_for(launch.provider, spawner.environment))
        command = [self._program, *self._settings.args, *arguments]
        spawner = spawner.adding(environment)
        spawn = spawner.spawn_in_runner if isinstance(self, Reattaches) else spawner.spawn
        return await spawn(command, launch.folder, talks=True, within=_within(launch))

    async def _query(
        self,
        launch: Launch,
        *command: str,
        seconds: float = 30,
        environment: Mapping[str, str] = {},
    ) -> tuple[bytes, Child]:
        """Runs a command to its end, for its output. Raises `TimeoutError` if it hangs."""
        child = await self._spawner.adding(environment).spawn(
            command, launch.folder, talks=True, within=_within(launch)
        )
        try:
            async with asyncio.timeout(seconds):
                child.stdin.close()
                output = await child.stdout.read()
                await child.wait()
                return output, child
        finally:
            await child.end()


def _within(launch: Launch) -> Sequence[str]:
    return launch.sandbox.agent if launch.sandbox else launch.confinement

"""The harness without a model: each prompt is a shell command."""

from collections.abc import Callable, Sequence
from pathlib import Path

from pydantic import JsonValue

from host_agent.api.events import Text
from host_agent.api.values import Action, Model, Problem
from host_agent.harnesses.protocol import (
    AgentState,
    Capabilities,
    Input,
    Kind,
    Launch,
    Output,
    PastConversation,
    Result,
    ToolCall,
    ToolResult,
    Turn,
)
from host_agent.harnesses.reattaching import Runner, concerning
from host_agent.harnesses.settings import HarnessSettings
from host_agent.policy.keyboard import straighten
from host_agent.system.clipping import Clipped
from host_agent.system.processes import Child, Spawner
from host_agent.system.reaper import shell_of

KEPT = 100_000  # characters of the output's beginning, and again of its end


class Shell:
    capabilities = Capabilities(resident=False, takes_commands=True)
    title = "the shell"
    installed = True
    own_paths = ()

    def __init__(self, settings: HarnessSettings, spawner: Spawner) -> None:
        shell, flag = shell_of(spawner.environment)
        self._shell = (settings.command or shell, *settings.args, flag)
        self._spawner = spawner

    async def obstacle(self) -> str | None:
        return None

    async def models(self, folder: Path) -> Sequence[Model]:
        return ()

    async def past(self, folder: Path) -> Sequence[PastConversation]:
        return ()

    async def start(self, launch: Launch, wake: Callable[[], None]) -> "Command":
        return Command(self._shell, self._spawner, launch, await self._spawner.start_runner())

    async def reattach(
        self, launch: Launch, wake: Callable[[], None], child: Runner, state: JsonValue
    ) -> "Command":
        return Command(self._shell, self._spawner, launch, child)


class Command:
    state: AgentState = "idle"

    def __init__(
        self, shell: Sequence[str], spawner: Spawner, launch: Launch, runner: Runner | None
    ) -> None:
        self._shell = shell
        self._spawner = spawner
        self._folder = launch.folder
        self._confinement = launch.confinement
        self._runner = runner  # it waits for the command, and so knows whether that has begun
        self.child: Child | None = runner

    def checkpoint(self) -> JsonValue:
        return None

    async def run(self, prompt: Input | None, turn: Turn) -> Result:
        command = straighten(prompt.text if prompt else "")
        action = Action(kind="command", tool="sh", target=str(self._folder), detail=command)
        with concerning("sh"):
            denial = await turn.permit(action)
        if denial:
            return Result(problem=Problem(code=f"command_{denial.cause}", detail=denial.reason))
        await turn.report(ToolCall("sh", "sh", command, {"command": command}))
        self.child = await self._spawner.spawn_in_runner(
            [*self._shell, command],
            self._folder,
            talks=False,
            within=self._confinement,
            waiting=self._runner,
        )
        return await self._follow(self.child, turn)

    async def rejoin(self, turn: Turn) -> Result:
        assert self._runner, "it has been reattached"
        command = self._runner.command[-1]
        await turn.report(ToolCall("sh", "sh", command, {"command": command}))
        return await self._follow(self._runner, turn)

    async def _follow(self, child: Child, turn: Turn) -> Result:
        output = await _output_of(child, turn)
        code = await child.wait()
        await turn.report(ToolResult("sh", code == 0, output))
        failure = Problem(code="exit_code", values={"code": str(code)})
        return Result(output, failure if code else None)

    async def steer(self, text: str) -> bool:
        return False

    async def close(self) -> None:
        if self.child:
            await self.child.end()


async def _output_of(child: Child, turn: Turn) -> str:
    output = Clipped(KEPT)
    try:
        while chunk := await child.stdout.read(2**20):
            if text := output.add(chunk):
                await turn.report(Text(text=text))
    finally:  # a stopped command's last lines tell the most
        await turn.report(Output(output.text, output.cut))
    return output.text


KIND: Kind = Shell

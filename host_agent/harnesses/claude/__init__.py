"""Claude Code, driven through its Agent SDK."""

import asyncio
import json
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from host_agent.api.values import Model
from host_agent.errors import ProblemError
from host_agent.harnesses.claude import history, restrictions
from host_agent.harnesses.claude.routing import routed
from host_agent.harnesses.claude.transcripts import ENTRYPOINT, TranscriptFile
from host_agent.harnesses.lifetime import on_failure
from host_agent.harnesses.lines import read_lines
from host_agent.harnesses.protocol import (
    CALL_TIMEOUT_SECONDS,
    Capabilities,
    Kind,
    Launch,
    PastConversation,
    ToolServer,
)
from host_agent.harnesses.restrictions import OwnRules
from host_agent.harnesses.settings import HarnessSettings
from host_agent.system.processes import Spawner

if TYPE_CHECKING:
    from host_agent.harnesses.claude.agent import ClaudeAgent

QUERY_SECONDS = 30
TOKEN = "ORCA_MCP_TOKEN"
FLAGS = (
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--verbose",
    "--include-partial-messages",
    "--permission-prompt-tool=stdio",
    "--permission-mode=default",
    "--setting-sources=user",  # a project's settings would run its hooks unasked
    "--system-prompt-snapshot=off",  # or a resumed conversation would not get our instructions
    "--allowedTools=Glob,Grep",  # offered only when named; without them every search is a command
    "--disallowedTools=EnterPlanMode,ExitPlanMode",  # the mode is the host's
)
# Leaving out the project's settings drops its CLAUDE.md. This and `--add-dir` bring it back.
ENVIRONMENT = {
    "CLAUDE_CODE_ADDITIONAL_DIRECTORIES_CLAUDE_MD": "1",
    "CLAUDE_CODE_ENTRYPOINT": ENTRYPOINT,
}


class Claude:
    capabilities = Capabilities(speaks=("messages",))
    title = "Claude Code"

    def __init__(self, settings: HarnessSettings, spawner: Spawner) -> None:
        self._settings = settings
        self._spawner = spawner.adding(ENVIRONMENT)

    @property
    def installed(self) -> bool:
        return bool(self._spawner.find(self._program()))

    @property
    def own_paths(self) -> Sequence[Path]:
        home = history.home_in(self._spawner.environment)
        return home, home.with_name(".claude.json")

    def own_rules(self, folder: Path) -> OwnRules:
        own_folder = history.home_in(self._spawner.environment)
        return restrictions.own_rules(folder, self._spawner.home, own_folder)

    async def obstacle(self) -> str | None:
        program = self._program()
        try:
            child = await self._spawner.spawn([program, "auth", "status"], Path("/"), talks=False)
        except ProblemError:
            return f"Claude Code cannot be run as `{program}`: install it, or correct `command`."
        try:
            code = await asyncio.wait_for(child.wait(), QUERY_SECONDS)
        except TimeoutError:
            return f"Claude Code does not answer: see what `{program} auth status` says."
        finally:
            await child.end()
        return f"Claude Code is not logged in: run `{program} auth login`." if code else None

    async def models(self, folder: Path) -> Sequence[Model]:
        agent = await self.start(Launch(folder), lambda: None)
        try:
            return await agent.models()
        finally:
            await agent.close()

    async def past(self, folder: Path) -> Sequence[PastConversation]:
        child = await self._spawner.spawn(
            [sys.executable, "-P", history.__file__], folder, talks=True
        )
        try:
            async with asyncio.timeout(QUERY_SECONDS):
                async for printed in read_lines(child):
                    return [PastConversation(**each) for each in printed["conversations"]]
        finally:
            await child.end()
        raise ProblemError("harness_failed", child.last_words)

    async def start(self, launch: Launch, wake: Callable[[], None]) -> "ClaudeAgent":
        await asyncio.to_thread(import_module, f"{__name__}.agent")  # the SDK takes a second
        from host_agent.harnesses.claude.agent import ClaudeAgent

        file = await asyncio.to_thread(TranscriptFile, self.own_paths[0], launch.conversation)
        program = self._program()
        values = {
            "add-dir": launch.folder,
            "model": launch.model or self._settings.model,
            "effort": launch.effort,
            "resume": launch.conversation and launch.conversation.id,
            "append-system-prompt": launch.instructions,
            "mcp-config": launch.tools and _mcp_config(launch.tools),
        }
        options = [f"--{name}={value}" for name, value in values.items() if value]
        if launch.conversation and launch.conversation.fork:
            options.append("--fork-session")
        options += restrictions.flags_for(launch.own_rules)
        command = [program, *self._settings.args, *FLAGS, *options]
        spawner = self._spawner.adding({TOKEN: launch.tools.token} if launch.tools else {})
        if launch.provider:
            spawner = spawner.adding(routed(spawner.environment, launch.provider, launch.model))
        child = await spawner.spawn(command, launch.folder, talks=True, within=launch.confinement)
        agent = ClaudeAgent(child, program, launch, self._spawner.home, wake, file)
        async with on_failure(agent.close):
            await agent.connect()
        return agent

    def _program(self) -> str:
        """The user's own Claude Code where there is one, else the SDK's."""
        if self._settings.command:
            return self._settings.command
        sdk = find_spec("claude_agent_sdk")
        if self._spawner.find("claude") or not (sdk and sdk.origin):
            return "claude"
        bundled = Path(sdk.origin).with_name("_bundled") / "claude"
        return self._spawner.find(str(bundled)) or "claude"


def _mcp_config(server: ToolServer) -> str:
    """Claude Code fills the token in itself, which keeps it out of the command line."""
    headers = {"Authorization": f"Bearer ${{{TOKEN}}}"}
    # Without `alwaysLoad`, its tools stay hidden until the model searches for them.
    table = {"type": "http", "url": server.url, "headers": headers, "alwaysLoad": True}
    table["timeout"] = (
        CALL_TIMEOUT_SECONDS * 1000
    )  # a tool may wait for a person, or for a long check
    return json.dumps({"mcpServers": {server.name: table}})


KIND: Kind = Claude

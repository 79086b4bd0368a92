"""Claude Code, driven through its Agent SDK."""

import asyncio
import json
import sys
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from pydantic import JsonValue

from host_agent.api.skills import Skill
from host_agent.api.values import Model
from host_agent.errors import ProblemError
from host_agent.harnesses.claude import history, loading, restrictions
from host_agent.harnesses.claude.key_helper import KeyHelper
from host_agent.harnesses.claude.lasting import Checkpoint
from host_agent.harnesses.claude.loaded import Loaded, digest_of
from host_agent.harnesses.claude.project import Project
from host_agent.harnesses.claude.routing import routed
from host_agent.harnesses.claude.sandbox import TOKEN, Configuration
from host_agent.harnesses.claude.settings import UserFiles
from host_agent.harnesses.claude.transcripts import ENTRYPOINT, TranscriptFile
from host_agent.harnesses.lifetime import on_failure
from host_agent.harnesses.program import ProgramHarness
from host_agent.harnesses.project_files import refuse_links_to_login
from host_agent.harnesses.protocol import (
    CALL_TIMEOUT_SECONDS,
    Capabilities,
    Kind,
    Launch,
    PastConversation,
    SandboxNeeds,
    ToolServer,
)
from host_agent.harnesses.reattaching import Runner
from host_agent.harnesses.restrictions import OwnRules, settings_folders
from host_agent.harnesses.settings import HarnessSettings
from host_agent.harnesses.trust import ProjectConfig
from host_agent.system.processes import Spawner

if TYPE_CHECKING:
    from host_agent.harnesses.claude.agent import ClaudeAgent

FLAGS = (
    "--input-format=stream-json",
    "--output-format=stream-json",
    "--verbose",
    "--include-partial-messages",
    "--permission-prompt-tool=stdio",
    "--permission-mode=default",
    "--system-prompt-snapshot=off",  # or a resumed conversation would not get our instructions
    "--allowedTools=Glob,Grep",  # offered only when named; without them every search is a command
    "--disallowedTools=EnterPlanMode,ExitPlanMode",  # the mode is the host's
)
ENVIRONMENT = {"CLAUDE_CODE_ENTRYPOINT": ENTRYPOINT, **loading.ENVIRONMENT}


class Claude(ProgramHarness):
    capabilities = Capabilities(speaks=("messages",))
    title = "Claude Code"

    def __init__(self, settings: HarnessSettings, spawner: Spawner) -> None:
        super().__init__(settings, spawner.adding(ENVIRONMENT))
        self._user = UserFiles.of(spawner.environment, spawner.home)
        self.own_paths = self._user.folder, self._user.state

    def own_rules(self, folder: Path) -> OwnRules:
        for place, _ in settings_folders(folder):
            files = (*loading.instruction_files(place), place / "AGENTS.md")
            refuse_links_to_login(files, self.own_paths)
        return restrictions.own_rules(folder, self._user.home, self._user.folder)

    def project_config(self, folder: Path) -> ProjectConfig:
        return Project(folder, self._user).config()

    def sandbox_needs(self, launch: Launch) -> SandboxNeeds | None:
        program = Path(self._spawner.find(self._program) or self._program)
        return self._configuration(Project(launch.folder, self._user), launch).needs(program)

    async def obstacle(self) -> str | None:
        program = self._program
        try:
            _, child = await self._query(Launch(Path("/")), program, "auth", "status")
        except ProblemError:
            return f"Claude Code cannot be run as `{program}`: install it, or correct `command`."
        except TimeoutError:
            return f"Claude Code does not answer: see what `{program} auth status` says."
        if child.exit_code:
            return f"Claude Code is not logged in: run `{program} auth login`."
        return None

    async def models(self, folder: Path) -> Sequence[Model]:
        async with self._briefly(folder) as agent:
            return await agent.models()

    async def skills(self, folder: Path) -> Sequence[Skill]:
        async with self._briefly(folder) as agent:
            return await agent.skills()

    async def past(self, folder: Path) -> Sequence[PastConversation]:
        printed, child = await self._query(Launch(folder), sys.executable, "-P", history.__file__)
        if child.exit_code:
            raise ProblemError("harness_failed", child.last_words)
        return [PastConversation(**each) for each in json.loads(printed.splitlines()[-1])]

    async def start(self, launch: Launch, wake: Callable[[], None]) -> "ClaudeAgent":
        await asyncio.to_thread(import_module, f"{__name__}.agent")  # the SDK takes a second
        from host_agent.harnesses.claude.agent import ClaudeAgent

        file = await asyncio.to_thread(TranscriptFile, self._user.folder, launch.conversation)
        values = {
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
        environment = {TOKEN: launch.tools.token} if launch.tools else {}
        if launch.provider:
            environment |= routed(self._spawner.environment, launch.provider, launch.model)
        loaded, flags, helper = await asyncio.to_thread(self._prepare, launch)
        async with AsyncExitStack() as undo:
            if helper:
                undo.push_async_callback(helper.close)
                await helper.start()
            child = await self._spawn(launch, [*FLAGS, *options, *flags], environment)
            agent = ClaudeAgent(child, self._program, launch, loaded, wake, file, helper)
            undo.pop_all()
        async with on_failure(agent.close):
            await agent.connect()
        return agent

    async def reattach(
        self, launch: Launch, wake: Callable[[], None], child: Runner, state: JsonValue
    ) -> "ClaudeAgent":
        await asyncio.to_thread(import_module, f"{__name__}.agent")
        from host_agent.harnesses.claude.agent import ClaudeAgent

        checkpoint = Checkpoint.model_validate(state)
        file = await asyncio.to_thread(TranscriptFile, self._user.folder, launch.conversation)
        loaded, _, helper = await asyncio.to_thread(self._prepare, launch)
        items = None if checkpoint.loaded is None else frozenset(checkpoint.loaded)
        loaded = replace(loaded, items=items)  # the project may have gained some since
        agent = ClaudeAgent(child, self._program, launch, loaded, wake, file, helper, checkpoint)
        async with on_failure(agent.close):
            if helper:
                await helper.start()
            await agent.connect()
        return agent

    @asynccontextmanager
    async def _briefly(self, folder: Path) -> AsyncIterator["ClaudeAgent"]:
        """Without trust, so nothing of the project's runs."""
        agent = await self.start(Launch(folder), lambda: None)
        try:
            yield agent
        finally:
            await agent.close()

    def _prepare(self, launch: Launch) -> tuple[Loaded, list[str], KeyHelper | None]:
        """Writes the files that the flags name. Blocks."""
        project, trusted = Project(launch.folder, self._user), bool(launch.trust)
        flags = loading.flags_for(project, self._user, trusted=trusted)
        items = frozenset(map(digest_of, project.items)) if trusted else None
        loaded = Loaded(launch.folder, self._user, items, trusted and project.needs_attesting)
        if not launch.sandbox:
            return loaded, flags, None
        configuration = self._configuration(project, launch)
        command, key_file = configuration.key_helper, configuration.key_file(launch.sandbox)
        helper = KeyHelper(command, self._spawner, key_file) if command else None
        bash = self._spawner.find("bash") or "/bin/bash"
        flags += configuration.flags(launch.sandbox, bash)
        return replace(loaded, contained=configuration.contained_servers()), flags, helper

    def _configuration(self, project: Project, launch: Launch) -> Configuration:
        return Configuration(project, self._user, launch, self._spawner.environment, self._settings)

    @property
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
    table["timeout"] = CALL_TIMEOUT_SECONDS * 1000  # a tool may wait for a person
    return json.dumps({"mcpServers": {server.name: table}})


KIND: Kind = Claude

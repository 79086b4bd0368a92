"""Pi, driven through its RPC mode."""

import asyncio
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from itertools import pairwise
from pathlib import Path

from pydantic import JsonValue

from host_agent.api.skills import Skill
from host_agent.api.values import Model
from host_agent.errors import ProblemError
from host_agent.harnesses.lifetime import on_failure
from host_agent.harnesses.pi import project, restrictions, sandbox, settings
from host_agent.harnesses.pi.agent import Checkpoint, PiAgent
from host_agent.harnesses.pi.transcripts import conversations_in
from host_agent.harnesses.program import ProgramHarness
from host_agent.harnesses.project_files import installation_of, refuse_links_to_login
from host_agent.harnesses.protocol import (
    Capabilities,
    ConversationLostError,
    Kind,
    Launch,
    PastConversation,
    SandboxNeeds,
)
from host_agent.harnesses.providers import NAME
from host_agent.harnesses.reattaching import Runner
from host_agent.harnesses.restrictions import OwnRules
from host_agent.harnesses.server_names import named_apart, renamed
from host_agent.harnesses.trust import ProjectConfig

FLAGS = ("--mode", "rpc", "--extension", str(Path(__file__).with_name("extension.js")))


class Pi(ProgramHarness):
    capabilities = Capabilities(speaks=("chat", "messages", "responses"))
    title = "Pi"
    default_command = "pi"

    @property
    def own_paths(self) -> Sequence[Path]:
        environment, home = self._spawner.environment, self._spawner.home
        named = (
            self._option("--agent-dir") or environment.get("PI_CODING_AGENT_DIR") or "~/.pi/agent",
            self._option("--session-dir") or environment.get("PI_CODING_AGENT_SESSION_DIR"),
        )
        paths = [home / path.removeprefix("~/") for path in named if path]
        sessions = str(settings.read(paths[0] / "settings.json").get("sessionDir"))
        if sessions.startswith(("/", "~/")):
            paths.append(home / sessions.removeprefix("~/"))
        return paths

    def own_rules(self, folder: Path) -> OwnRules:
        refuse_links_to_login(project.instruction_files(folder), self.own_paths)
        return restrictions.own_rules(folder)

    def project_config(self, folder: Path) -> ProjectConfig:
        return project.project_config(folder, self.own_paths[0], self._spawner.home)

    def sandbox_needs(self, launch: Launch) -> SandboxNeeds | None:
        spawner = self._spawner
        model = launch.model or self._settings.model or self._option("--model")
        provider = model.partition("/")[0] if "/" in model else self._option("--provider")
        provider = NAME if launch.provider else provider
        needs = sandbox.needs(
            launch, provider, self.own_paths[0], spawner.home, spawner.environment
        )
        programs = filter(None, map(spawner.find, (self._program, "node")))
        installed = (path for program in programs for path in installation_of(Path(program)))
        return needs and replace(needs, readable=(*needs.readable, *installed))

    async def obstacle(self) -> str | None:
        try:
            models = await self.models(Path("/"))
        except ProblemError:
            return f"Pi does not start: see what `{self._program}` says, or update it."
        return None if models else f"Pi is not logged in: run `{self._program}`, then /login."

    async def models(self, folder: Path) -> Sequence[Model]:
        return (await self._briefly(folder)).models

    async def skills(self, folder: Path) -> Sequence[Skill]:
        return (await self._briefly(folder)).skills

    async def past(self, folder: Path) -> Sequence[PastConversation]:
        # Flags, variables and settings can each move the transcripts, so Pi is asked where.
        agent = await self._briefly(folder)
        if agent.session_file is None:
            return ()
        return await asyncio.to_thread(conversations_in, agent.session_file.parent, folder)

    async def start(self, launch: Launch, wake: Callable[[], None]) -> PiAgent:
        launch = await asyncio.to_thread(self._fitted, launch)
        try:
            return await self._start(launch, wake)
        except ConversationLostError:
            if not launch.conversation or launch.conversation.fork:
                raise
            # The folder may have been moved, and only a copy is looked for in other folders.
            copy = replace(launch.conversation, fork=True)
            return await self._start(replace(launch, conversation=copy), wake)

    async def reattach(
        self, launch: Launch, wake: Callable[[], None], child: Runner, state: JsonValue
    ) -> PiAgent:
        left = Checkpoint.model_validate(state)
        agent = PiAgent(
            child, self._program, renamed(launch, left.server), self._spawner.home, wake
        )
        await agent.restore(left)
        return agent

    async def _briefly(self, folder: Path) -> PiAgent:
        """One that has said what it has, and is closed again."""
        agent = await self.start(Launch(folder), lambda: None)
        await agent.close()
        return agent

    def _option(self, name: str) -> str:
        """Its value in the owner's `args`."""
        return dict(pairwise(self._settings.args)).get(name, "")

    def _fitted(self, launch: Launch) -> Launch:
        servers = settings.servers(self.own_paths[0]) | settings.servers(launch.folder / ".pi")
        return named_apart(launch, servers)

    async def _start(self, launch: Launch, wake: Callable[[], None]) -> PiAgent:
        home = self._spawner.home
        added = await asyncio.to_thread(
            project.options, launch.folder, home, trusted=bool(launch.trust)
        )
        options = [*FLAGS, *added, *_options(launch, self._settings.model)]
        environment = await asyncio.to_thread(_environment, launch, self.own_paths[0], home)
        child = await self._spawn(launch, options, environment)
        agent = PiAgent(child, self._program, launch, home, wake)
        async with on_failure(agent.close):
            await agent.connect()
        return agent


def _environment(launch: Launch, own_folder: Path, home: Path) -> dict[str, str]:
    """What the extension is told."""
    given = {
        "instructions": launch.instructions,
        "context": project.lost_context(launch.folder),
        "tools": launch.tools and asdict(launch.tools),
        "provider": launch.provider
        and {"name": NAME, "model": launch.model, **asdict(launch.provider)},
        "sandbox": sandbox.for_extension(launch, own_folder, home),
    }
    environment = {"ORCALINK_LAUNCH": json.dumps(given, ensure_ascii=False, default=str)}
    # Its downloads at a start could not be saved there, and each host would be a question.
    return environment | ({"PI_OFFLINE": "1"} if launch.sandbox else {})


def _options(launch: Launch, default_model: str) -> list[str]:
    model = f"{NAME}/{launch.model}" if launch.provider else launch.model
    provider, slash, _ = model.partition("/")
    values = {
        "--provider": provider if slash else "",  # overrides one in `args`
        "--model": model or default_model,
        "--thinking": launch.effort,
    }
    if conversation := launch.conversation:
        # Not `--session`, which would work in whichever folder the conversation began in.
        values["--fork" if conversation.fork else "--session-id"] = conversation.id
    return [word for pair in values.items() if pair[1] for word in pair]


KIND: Kind = Pi

"""Pi, driven through its RPC mode."""

import asyncio
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path

from host_agent.api.values import Model
from host_agent.errors import ProblemError
from host_agent.harnesses.lifetime import on_failure
from host_agent.harnesses.pi import restrictions
from host_agent.harnesses.pi.agent import PiAgent
from host_agent.harnesses.pi.transcripts import conversations_in
from host_agent.harnesses.program import ProgramHarness
from host_agent.harnesses.protocol import (
    Capabilities,
    ConversationLostError,
    Kind,
    Launch,
    PastConversation,
)
from host_agent.harnesses.providers import NAME
from host_agent.harnesses.restrictions import OwnRules

FLAGS = (
    *("--mode", "rpc"),
    *("--extension", str(Path(__file__).with_name("extension.js"))),
    "--no-approve",  # a project's extensions and servers would run unasked
)


class Pi(ProgramHarness):
    capabilities = Capabilities(speaks=("chat", "messages", "responses"))
    title = "Pi"
    default_command = "pi"

    @property
    def own_paths(self) -> Sequence[Path]:
        environment = self._spawner.environment
        named = (
            environment.get("PI_CODING_AGENT_DIR") or "~/.pi/agent",
            environment.get("PI_CODING_AGENT_SESSION_DIR"),
        )
        return [self._spawner.home / path.removeprefix("~/") for path in named if path]

    def own_rules(self, folder: Path) -> OwnRules:
        return restrictions.own_rules(folder)

    async def obstacle(self) -> str | None:
        try:
            models = await self.models(Path("/"))
        except ProblemError:
            return f"Pi does not start: see what `{self._program}` says, or update it."
        return None if models else f"Pi is not logged in: run `{self._program}`, then /login."

    async def models(self, folder: Path) -> Sequence[Model]:
        agent = await self.start(Launch(folder), lambda: None)
        await agent.close()
        return agent.models

    async def past(self, folder: Path) -> Sequence[PastConversation]:
        # Flags, variables and settings can each move the transcripts, so Pi is asked where.
        agent = await self.start(Launch(folder), lambda: None)
        await agent.close()
        if agent.session_file is None:
            return ()
        return await asyncio.to_thread(conversations_in, agent.session_file.parent, folder)

    async def start(self, launch: Launch, wake: Callable[[], None]) -> PiAgent:
        if launch.tools:
            name = await asyncio.to_thread(_free_name, launch.tools.name, self.own_paths[0])
            launch = replace(launch, tools=replace(launch.tools, name=name))
        try:
            return await self._start(launch, wake)
        except ConversationLostError:
            if not launch.conversation or launch.conversation.fork:
                raise
            # The folder may have been moved, and only a copy is looked for in other folders.
            copy = replace(launch.conversation, fork=True)
            return await self._start(replace(launch, conversation=copy), wake)

    async def _start(self, launch: Launch, wake: Callable[[], None]) -> PiAgent:
        given = {
            "instructions": launch.instructions,
            "tools": launch.tools and asdict(launch.tools),
            "provider": launch.provider
            and {"name": NAME, "model": launch.model, **asdict(launch.provider)},
        }
        environment = {"ORCALINK_LAUNCH": json.dumps(given, ensure_ascii=False)}
        options = _options(launch, self._settings.model)
        child = await self._spawn(launch, [*FLAGS, *options], environment)
        agent = PiAgent(child, self._program, launch, self._spawner.home, wake)
        async with on_failure(agent.close):
            await agent.connect()
        return agent


def _free_name(name: str, own_folder: Path) -> str:
    """A server of the user's with the same name would replace the host's, and need no permit."""
    with suppress(OSError):
        servers = (own_folder / "mcp.json").read_text("utf-8", "replace")
        while f'"{name}"' in servers:
            name += "2"
    return name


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

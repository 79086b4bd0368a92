"""Codex, driven through `codex app-server`."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from host_agent.api.values import Model
from host_agent.errors import ProblemError
from host_agent.harnesses.codex import restrictions
from host_agent.harnesses.codex.agent import CodexAgent
from host_agent.harnesses.codex.messages import ListedModel, Login, Page, Thread
from host_agent.harnesses.codex.server import AppServer
from host_agent.harnesses.codex.threads import WEB_SEARCH
from host_agent.harnesses.program import ProgramHarness
from host_agent.harnesses.protocol import Capabilities, Kind, Launch, PastConversation
from host_agent.harnesses.restrictions import OwnRules

LATEST = {"limit": 20, "sortKey": "updated_at", "sourceKinds": ["cli", "exec", "vscode"]}


class Codex(ProgramHarness):
    capabilities = Capabilities(
        calls_in_bursts=True, speaks=("responses",), hosted_tools=(WEB_SEARCH,)
    )
    title = "Codex"
    default_command = "codex"

    @property
    def own_paths(self) -> Sequence[Path]:
        return (Path(self._spawner.environment.get("CODEX_HOME") or self._spawner.home / ".codex"),)

    def own_rules(self, folder: Path) -> OwnRules:
        return restrictions.own_rules(folder, self.own_paths[0])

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

    async def start(self, launch: Launch, wake: Callable[[], None]) -> CodexAgent:
        launch = replace(launch, model=launch.model or self._settings.model)
        agent = CodexAgent(self._program, launch, self._spawner.home, wake)
        await agent.start(partial(self._spawn, launch))
        return agent

    @asynccontextmanager
    async def _server(self, folder: Path) -> AsyncIterator[AppServer]:
        """One that only answers questions."""
        server = AppServer(await self._spawn(Launch(folder), ["app-server"], {}))
        try:
            await server.greet(self._program)
            yield server
        finally:
            await server.close()


KIND: Kind = Codex

"""Who is calling: known by a session's token alone, and only while that session has a turn."""

import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import Path

from host_agent.api.events import TurnEnded
from host_agent.harnesses.protocol import Launch, ToolServer
from host_agent.observers import Observed, Observer

NAME = "orca"


@dataclass(frozen=True)
class Caller:
    observed: Observed
    folder: Path


class Callers:
    """Tokens live in memory, as long as the host and so as long as any harness that has one."""

    def __init__(self) -> None:
        self._tokens: dict[str, str] = {}  # by session
        self._by_token: dict[str, Caller | None] = {}

    def knows(self, token: str) -> bool:
        return token in self._by_token

    def find(self, token: str) -> Caller | None:
        return self._by_token.get(token)

    def enter(self, session: str, caller: Caller | None) -> str:
        """Say what the session is doing now. Returns its token."""
        token = self._tokens.setdefault(session, secrets.token_urlsafe())
        self._by_token[token] = caller
        return token


class Connected(Observer):
    """Gives a turn's agent the server."""

    def __init__(
        self, callers: Callers, url: Callable[[], Awaitable[str]], observed: Observed
    ) -> None:
        super().__init__(observed)
        self._callers = callers
        self._url = url

    async def equip(self, launch: Launch) -> Launch:
        observed = self.observed
        if observed.harness.capabilities.takes_commands:
            return launch
        token = self._callers.enter(observed.session.id, Caller(observed, launch.folder))
        return replace(launch, tools=ToolServer(NAME, await self._url(), token))

    async def after(self, ended: TurnEnded) -> TurnEnded:
        self._callers.enter(self.observed.session.id, None)
        return ended

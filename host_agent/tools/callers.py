"""Who is calling: known by a session's token alone, and only while that session has a turn."""

import secrets
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import JsonValue

from host_agent.api.events import TurnEnded
from host_agent.harnesses.protocol import Launch, ToolServer
from host_agent.sessions.observers import Observed, Observer

NAME = "orca"


@dataclass(frozen=True)
class Caller:
    observed: Observed
    folder: Path
    in_a_turn: bool = True  # else `observed` is of its last one
    call: str = ""  # the relay's name for this call, which it keeps when it repeats it


class Callers:
    """Tokens live in memory, until the session has no agent left that could hold one."""

    def __init__(self) -> None:
        self._tokens: dict[str, str] = {}  # by session
        self._by_token: dict[str, Caller] = {}

    def find(self, token: str) -> Caller | None:
        return self._by_token.get(token)

    def enter(self, caller: Caller) -> str:
        """Returns the session's token."""
        token = self._tokens.setdefault(caller.observed.session.id, secrets.token_urlsafe())
        self._by_token[token] = caller
        return token

    def adopt(self, session: str, token: str) -> None:
        """The one that the last host gave its agent."""
        self._tokens[session] = token

    def leave(self, session: str) -> None:
        if (token := self._tokens.get(session, "")) in self._by_token:
            self._by_token[token] = replace(self._by_token[token], in_a_turn=False)

    def forget(self, session: str) -> None:
        self._by_token.pop(self._tokens.pop(session, ""), None)


class Connected(Observer):
    """Gives a turn's agent the server."""

    keeps_for_agent = True

    def __init__(
        self, callers: Callers, url: Callable[[], Awaitable[str]], observed: Observed
    ) -> None:
        super().__init__(observed)
        self._callers = callers
        self._url = url
        self._token = ""

    def kept(self) -> JsonValue:
        return self._token

    def restore(self, kept: JsonValue) -> None:
        if kept:
            self._callers.adopt(self.observed.session.id, str(kept))

    async def equip(self, launch: Launch) -> Launch:
        observed = self.observed
        if observed.harness.capabilities.takes_commands:
            return launch
        self._token = self._callers.enter(Caller(observed, launch.folder))
        return replace(launch, tools=ToolServer(NAME, await self._url(), self._token))

    async def after(self, ended: TurnEnded) -> TurnEnded:
        self._callers.leave(self.observed.session.id)
        return ended

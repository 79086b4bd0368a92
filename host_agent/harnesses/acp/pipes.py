"""Carries the SDK's messages over a process that the host started itself."""

from collections.abc import Awaitable, Callable
from typing import Any

from acp import CLIENT_METHODS
from acp.schema import SessionNotification
from pydantic import ValidationError

from host_agent.harnesses.acp import news
from host_agent.harnesses.lines import read_lines, write_line
from host_agent.system.processes import Child

UPDATE = CLIENT_METHODS["session_update"]


class Pipes:
    """Hands updates over itself, one at a time. The SDK would start a task for each."""

    def __init__(
        self,
        child: Child,
        hear: Callable[[object], Awaitable[None]],
        ended: Callable[[], None],
    ) -> None:
        self._child = child
        self._hear = hear
        self._ended = ended
        self._lines = read_lines(child)

    async def receive(self) -> dict[str, Any] | None:
        async for message in self._lines:
            method, params = message.get("method"), message.get("params")
            if method not in (UPDATE, news.METHOD) or "id" in message:
                return message
            try:
                if method == UPDATE:
                    update: object = SessionNotification.model_validate(params).update
                else:
                    update = news.News.model_validate(params)
            except ValidationError:  # a kind of update that is newer than the SDK
                continue
            await self._hear(update)
        await self._child.wait()
        self._ended()
        return None

    async def send(self, message: dict[str, Any]) -> None:
        await write_line(self._child, message)

    async def close(self) -> None:
        """The process is its owner's to end."""

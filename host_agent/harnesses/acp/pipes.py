"""Carries the SDK's messages over a process that this host has started, or an earlier one."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from acp import AGENT_METHODS, CLIENT_METHODS
from acp.meta import PROTOCOL_METHODS
from acp.schema import RequestPermissionRequest, RequestPermissionResponse, SessionNotification
from pydantic import ValidationError

from host_agent.harnesses.acp import news
from host_agent.harnesses.lines import read_lines, write_line
from host_agent.system.processes import Child

UPDATE = CLIENT_METHODS["session_update"]
PROMPT = AGENT_METHODS["session_prompt"]
CANCEL_REQUEST = PROTOCOL_METHODS["cancel_request"]
Message = dict[str, Any]


@dataclass(frozen=True)
class Answered:
    """A request for a permission that is read again, with the reply of an earlier host."""

    request: RequestPermissionRequest
    reply: RequestPermissionResponse


class Pipes:
    """Hands updates over itself, one at a time. The SDK would start a task for each.

    After a restart, the turn is played again: a prompt that an earlier host has sent is not sent,
    but gets that one's response. Requests are numbered here, as each SDK counts from zero.
    """

    def __init__(
        self,
        child: Child,
        hear: Callable[[object], Awaitable[None]],
        ended: Callable[[], None],
        sent: Sequence[Message] = (),
        last_number: int = -1,
    ) -> None:
        self.last_number = max([last_number, *(it.get("id", -1) for it in sent if "method" in it)])
        self.sent_prompts = deque(it["id"] for it in sent if it.get("method") == PROMPT)
        self._replies = {it["id"]: it for it in sent if "method" not in it}
        self._awaited: dict[object, object] = {}  # the SDK's ids, by number
        self._requested = asyncio.Event()
        self._child = child
        self._hear = hear
        self._ended = ended
        self._lines = read_lines(child)

    async def receive(self) -> Message | None:
        while self.sent_prompts and not self._awaited:  # what follows answers the next of those
            self._requested.clear()
            await self._requested.wait()
        async for message in self._lines:
            number = message.get("id")
            if not isinstance(number, int | str):
                if update := _update_in(message):
                    await self._hear(update)
                elif message.get("method") == CANCEL_REQUEST:
                    return message
            elif "method" not in message:
                if number in self._awaited:
                    return message | {"id": self._awaited.pop(number)}
            elif reply := self._replies.pop(number, None):
                await self._recall(message, reply)
            else:
                return message
        await self._child.wait()
        self._ended()
        return None

    async def send(self, message: Message) -> None:
        method = message.get("method")
        if method == CANCEL_REQUEST:
            return  # the SDK's, for a prompt that has had `session/cancel`
        if method == PROMPT and self.sent_prompts:
            self._awaited[self.sent_prompts.popleft()] = message["id"]
            self._requested.set()
            return
        if method and "id" in message:
            self.last_number += 1
            self._awaited[self.last_number] = message["id"]
            message = message | {"id": self.last_number}
        await write_line(self._child, message)

    async def close(self) -> None:
        """The process is its owner's to end."""

    async def _recall(self, request: Message, reply: Message) -> None:
        try:
            asked = RequestPermissionRequest.model_validate(request.get("params"))
            decided = RequestPermissionResponse.model_validate(reply.get("result"))
        except ValidationError:  # a form, or something that was refused
            return
        await self._hear(Answered(asked, decided))


def _update_in(message: Message) -> object:
    with suppress(ValidationError):  # a kind of update that is newer than the SDK
        if message.get("method") == UPDATE:
            return SessionNotification.model_validate(message.get("params")).update
        if message.get("method") == news.METHOD:
            return news.News.model_validate(message.get("params"))
    return None

"""The two ways to write in a chat: replying to its latest message, and pushing."""

from collections.abc import Mapping
from dataclasses import dataclass

from pydantic import BaseModel

from channels.protocol import HeldError, Inlet, ThrottledError
from channels.wecom.connection import Connection

DIRECT, GROUP, EITHER = 1, 2, 0


class Latest(BaseModel):
    """A chat's latest message, committed together with it."""

    request: str
    direct: bool


def latest_note(chat: str) -> str:
    return f"latest:{chat}"


@dataclass(frozen=True)
class Chats:
    connection: Connection
    inlet: Inlet

    async def latest(self, chat: str) -> Latest | None:
        stored = await self.inlet.note(latest_note(chat))
        return Latest.model_validate_json(stored) if stored else None

    async def stream(self, request: str, name: str, text: str, *, finish: bool) -> None:
        """Start or replace a reply's text."""
        body = {"msgtype": "stream", "stream": {"id": name, "content": text, "finish": finish}}
        await self.connection.call("aibot_respond_msg", body, request)

    async def push_text(self, chat: str, text: str) -> None:
        await self.push(chat, {"msgtype": "markdown", "markdown": {"content": text}})

    async def push(self, chat: str, message: Mapping[str, object]) -> None:
        latest = await self.latest(chat)
        kind = EITHER if not latest else DIRECT if latest.direct else GROUP
        body = {"chatid": chat, "chat_type": kind, **message}
        try:
            await self.connection.call("aibot_send_msg", body)
        except ThrottledError:
            if latest:
                raise
            # The same code is given for a chat in which nobody has written to the bot yet.
            raise HeldError("WeCom lets a bot write only where it has been written to.") from None

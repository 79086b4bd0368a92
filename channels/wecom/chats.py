"""The two ways to write in a chat: replying to its latest message, and pushing."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from pydantic import BaseModel

from cards.card import TONE_MARKS, Card
from cards.text import card_text
from channels.bounded import keep
from channels.protocol import HeldError, Inlet, RejectedError, ThrottledError
from channels.tencent.recent import recall
from channels.wecom import render
from channels.wecom.connection import Connection, RefusedError
from channels.wecom.messages import fingerprint

DIRECT, GROUP, EITHER = 1, 2, 0
NO_PUSHES = 600039  # some groups take only replies
REQUEST_GONE = (846604, 846605)  # expired, unknown
MOST_STATES = 5000


class Latest(BaseModel):
    """A chat's latest message, committed together with it."""

    request: str
    direct: bool


def latest_note(chat: str) -> str:
    return f"latest:{chat}"


def fingerprints(card: Card) -> set[str]:
    """A quote has no id, only the card's text: as it was sent, or as it is shown."""
    shown = card_text(card)
    texts = render.text(card), shown, TONE_MARKS[card.tone] + shown
    return set(map(fingerprint, filter(str.strip, texts)))


@dataclass(frozen=True)
class Chats:
    connection: Connection
    inlet: Inlet
    _states: dict[str, str] = field(default_factory=dict)  # progress cards, by fingerprint

    def remember_progress(self, name: str, card: Card) -> None:
        """For `card_saying`. In memory, since its many states would crowd out the notes."""
        for said in fingerprints(card):
            keep(self._states, said, name, MOST_STATES)

    async def card_saying(self, text: str) -> str | None:
        said = fingerprint(text)
        return self._states.get(said) or await recall(self.inlet, said)

    async def latest(self, chat: str) -> Latest | None:
        stored = await self.inlet.note(latest_note(chat))
        return Latest.model_validate_json(stored) if stored else None

    async def stream(self, request: str, name: str, text: str, *, finish: bool) -> bool:
        """Starts or replaces a reply's text. False if the stream or its request has expired."""
        body = {"msgtype": "stream", "stream": {"id": name, "content": text, "finish": finish}}
        try:
            await self.connection.call("aibot_respond_msg", body, request)
        except RejectedError:
            return False
        return True

    async def push_text(self, chat: str, text: str) -> None:
        await self.push(chat, {"msgtype": "markdown", "markdown": {"content": text}})

    async def push(self, chat: str, message: Mapping[str, object]) -> None:
        latest = await self.latest(chat)
        kind = EITHER if not latest else DIRECT if latest.direct else GROUP
        body = {"chatid": chat, "chat_type": kind, **message}
        try:
            await self.connection.call("aibot_send_msg", body)
        except RefusedError as refusal:
            if refusal.code != NO_PUSHES:
                raise
            await self._reply(latest, message)
        except ThrottledError:
            if latest:
                raise
            # The same code is given for a chat in which nobody has written to the bot yet.
            raise HeldError("WeCom lets a bot write only where it has been written to.") from None

    async def _reply(self, latest: Latest | None, message: Mapping[str, object]) -> None:
        held = HeldError("WeCom takes only replies here, and there is no message to reply to.")
        if not latest:
            raise held
        try:
            await self.connection.call("aibot_respond_msg", message, latest.request)
        except RefusedError as refusal:
            if refusal.code in (*REQUEST_GONE, NO_PUSHES):
                raise held from None
            raise

"""One Feishu or Lark app as a `Channel`."""

import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TypeVar
from uuid import NAMESPACE_OID, uuid5

from aiohttp import FormData
from pydantic import BaseModel

from cards.card import Card
from cards.text import printable
from channels.bounded import keep
from channels.feishu.api import Api, Json, dumps
from channels.feishu.audit import maskings
from channels.feishu.connection import Connection
from channels.feishu.errors import AuditError, MissingScopeError
from channels.feishu.history import History
from channels.feishu.render import fits, render
from channels.feishu.settings import FeishuSettings, Timing
from channels.feishu.streams import Streams, is_live
from channels.protocol import (
    Address,
    Attachment,
    Capabilities,
    Channel,
    Inlet,
    Message,
    Quoted,
    Rate,
    RejectedError,
    Upload,
)

log = logging.getLogger(__name__)

PICTURES = ("image/jpeg", "image/png", "image/webp", "image/gif")
MAX_PICTURE = 10_000_000
MOST_MASKED = 200

ResultT = TypeVar("ResultT")


class _Sent(BaseModel):
    message_id: str


class _Picture(BaseModel):
    image_key: str


class _File(BaseModel):
    file_key: str


class FeishuChannel(Channel):
    """A sent card's id is its message's, followed by a space and its stream's handle if any."""

    capabilities = Capabilities(
        deletes=False,  # each deletion would leave "recalled a message" in the chat
        dialogs=True,
        follows_threads=True,
        max_upload=30_000_000,
        slowest_progress_seconds=30,  # every call counts against a monthly quota
        chat_rates=(Rate(5, 1),),
        bot_rates=(Rate(50, 1), Rate(1000, 60)),
    )
    fits = staticmethod(fits)

    def __init__(
        self, settings: FeishuSettings, folder: Path, timing: Timing | None = None
    ) -> None:
        self._timing = timing or Timing()
        self._api = Api(settings, self._timing)
        self._history = History(self._api, settings.app_id)
        self._streams = Streams(self._api, folder / "streams", self._timing.renewal)
        self._refusals: dict[str, int] = {}  # by card: how many of its forms the audit refused

    async def run(self, inlet: Inlet) -> None:
        try:
            await Connection(self._api, self._history, inlet, self._timing).run()
        finally:
            await self._api.close()

    async def send(self, to: Address, card: Card, key: str) -> str:
        return await self._audited(key, card, lambda form: self._send(to, form, key))

    async def edit(self, to: Address, message: str, card: Card) -> None:
        await self._audited(message, card, lambda form: self._edit(message, form))

    async def delete(self, to: Address, message: str) -> None:
        await self._api.call("DELETE", f"im/v1/messages/{message.partition(' ')[0]}")

    async def send_file(self, to: Address, upload: Upload, key: str) -> str:
        if not 0 < len(upload.data) <= self.capabilities.max_upload:
            raise RejectedError("Feishu takes neither an empty file nor one over 30 MB.")
        if upload.media_type in PICTURES and len(upload.data) <= MAX_PICTURE:
            with suppress(RejectedError):  # a very tall screenshot, say, still goes as a file
                form = _form("image", upload, image_type="message")
                picture = await self._api.upload(_Picture, "im/v1/images", form)
                return await self._post(to, "image", picture.model_dump(), key)
        form = _form("file", upload, file_type="stream", file_name=printable(upload.name))
        file = await self._api.upload(_File, "im/v1/files", form)
        return await self._post(to, "file", file.model_dump(), key)

    async def acknowledge(self, to: Address, message: str) -> None:
        reaction = {"reaction_type": {"emoji_type": "Get"}}
        await self._api.call("POST", f"im/v1/messages/{message}/reactions", reaction)

    def download(self, attachment: Attachment) -> AsyncIterator[bytes]:
        return self._api.download(attachment.ref)

    async def earlier(self, message: Message) -> Sequence[Quoted]:
        return await self._history.before(message)

    async def _audited(
        self, name: str, card: Card, show: Callable[[Card], Awaitable[ResultT]]
    ) -> ResultT:
        """Masks no more than the content audit asks for. A live card's later states start there."""
        *forms, last = maskings(card)
        for count, form in enumerate(forms, 1):
            if count > self._refusals.get(name, 0):
                try:
                    return await show(form)
                except AuditError:
                    keep(self._refusals, name, count, MOST_MASKED)
        return await show(last)

    async def _send(self, to: Address, card: Card, key: str) -> str:
        handle, content = "", render(card)
        if is_live(card):
            try:
                handle, content = await self._streams.create(card, _uuid(to, key))
            except (MissingScopeError, RejectedError) as refusal:
                log.warning("Progress is edited instead of streamed. %s", refusal)
        return f"{await self._post(to, 'interactive', content, key)} {handle}".strip()

    async def _edit(self, message: str, card: Card) -> None:
        message, _, handle = message.partition(" ")
        if handle:
            await self._streams.update(handle, card)
        else:
            body = {"content": dumps(render(card))}
            await self._api.call("PATCH", f"im/v1/messages/{message}", body)

    async def _post(self, to: Address, kind: str, content: Json, key: str) -> str:
        body: Json = {"msg_type": kind, "content": dumps(content), "uuid": _uuid(to, key)}
        if to.thread:
            path = f"im/v1/messages/{to.thread}/reply"
            body["reply_in_thread"] = True
        else:
            id_type = "open_id" if to.chat.startswith("ou_") else "chat_id"
            path = f"im/v1/messages?receive_id_type={id_type}"
            body["receive_id"] = to.chat
        return (await self._api.post(_Sent, path, body)).message_id


def _uuid(to: Address, key: str) -> str:
    return uuid5(NAMESPACE_OID, f"{to.chat} {to.thread} {key}").hex


def _form(field: str, upload: Upload, **fields: str) -> FormData:
    form = FormData(fields)
    form.add_field(field, upload.data, filename=field)
    return form

"""Reads messages back from Feishu: one that is quoted, or those of a topic."""

from dataclasses import dataclass
from itertools import takewhile

from pydantic import AliasPath, BaseModel, Field

from channels.content import UNKNOWN, distinct
from channels.feishu.api import Api
from channels.feishu.content import read_content
from channels.protocol import Attachment, Message, Quoted, Unread

# Without the first, a card reads as an advice to upgrade the client.
IN_FULL = {"card_msg_content_type": "user_card_content", "with_sender_name": "true"}
NEWEST = {"container_id_type": "thread", "sort_type": "ByCreateTimeDesc", "page_size": "50"}


@dataclass(frozen=True)
class Fetched:
    quoted: Quoted
    attachments: tuple[Attachment, ...] = ()
    unread: tuple[Unread, ...] = ()


class _Author(BaseModel):
    id: str = ""  # an app's id, for a bot
    sender_name: str = ""


class _Mention(BaseModel):
    key: str
    name: str = ""


class _Item(BaseModel):
    message_id: str
    msg_type: str
    create_time: int
    thread_id: str = ""
    upper_message_id: str = ""  # of the bundle that it was forwarded in
    deleted: bool = False
    sender: _Author = _Author()
    content: str = Field(default="", validation_alias=AliasPath("body", "content"))
    mentions: list[_Mention] | None = None


class _Page(BaseModel):
    items: list[_Item] = []


class History:
    def __init__(self, api: Api, app_id: str) -> None:
        self._api = api
        self._app_id = app_id

    async def message(self, message: str) -> list[Fetched]:
        """That message, or those in it if it is a forwarded bundle."""
        return self._read(await self._fetch(message))

    async def before(self, message: Message) -> list[Quoted]:
        if message.address.thread in ("", message.id):
            return []
        items = await self._fetch(message.address.thread)
        if items and items[0].thread_id:
            query = IN_FULL | NEWEST | {"container_id": items[0].thread_id}
            items += reversed((await self._api.get(_Page, "im/v1/messages", query)).items)
        in_order = {item.message_id: item for item in items}.values()
        before = takewhile(lambda item: item.message_id != message.id, in_order)
        # The message itself is not among them once 50 more have followed it.
        earlier = [item for item in before if item.create_time / 1000 <= message.sent_at]
        return [each.quoted for each in self._read(earlier)]

    async def _fetch(self, message: str) -> list[_Item]:
        return (await self._api.get(_Page, f"im/v1/messages/{message}", IN_FULL)).items

    def _read(self, items: list[_Item]) -> list[Fetched]:
        fetched = (self._fetched(item) for item in items if not item.deleted)
        return [each for each in fetched if each.quoted.text]

    def _fetched(self, item: _Item) -> Fetched:
        names = {mention.key: f"@{mention.name}" for mention in item.mentions or ()}
        content = read_content(item.message_id, item.msg_type, item.content, names)
        files, unread = content.attachments, content.unread
        marks = [*(f"[{file.name}]" for file in files), *(f"[not read: {kind}]" for kind in unread)]
        author, mine = item.sender, item.sender.id == self._app_id
        text = " ".join([content.text, *marks]).strip()
        quoted = Quoted(author.sender_name or author.id, text, author.id, from_bot=mine)
        if mine:
            return Fetched(quoted)
        if files and item.upper_message_id:  # Feishu refuses to download from a bundle
            return Fetched(quoted, (), distinct(unread + UNKNOWN.unread))
        return Fetched(quoted, files, unread)

"""Feishu's events as the protocol's. Pure."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import AliasPath, BaseModel, Field

from cards.text import printable
from channels.content import or_else
from channels.feishu.content import read_content
from channels.feishu.render import button_in
from channels.protocol import Address, Inbound, Message, Press, Quoted, Recall, Sender


@dataclass(frozen=True)
class Arrival:
    event: Inbound
    quotes: str = ""  # the id of a message whose content belongs with it


class _Envelope(BaseModel):
    id: str = Field(validation_alias=AliasPath("header", "event_id"))
    type: str = Field(validation_alias=AliasPath("header", "event_type"))
    event: dict[str, Any]


class _Mention(BaseModel):
    key: str = ""
    user: Annotated[str, or_else(str)] = Field(
        default="", validation_alias=AliasPath("id", "open_id")
    )
    name: str = ""


class _Message(BaseModel):
    message_id: str
    chat_id: str
    chat_type: str
    message_type: str = ""
    content: Annotated[str, or_else(str)] = ""
    create_time: int
    thread_id: str | None = None
    root_id: str | None = None
    parent_id: str | None = None
    mentions: list[_Mention] | None = None


class _Received(BaseModel):
    sender: str = Field(default="", validation_alias=AliasPath("sender", "sender_id", "open_id"))
    sender_type: str = Field(validation_alias=AliasPath("sender", "sender_type"))
    message: _Message


class _Recalled(BaseModel):
    message_id: str
    chat_id: str


class _Action(BaseModel):
    name: str | None = None
    value: Annotated[dict[str, str], or_else(dict)] = {}
    form_value: dict[str, str] | None = None


class _Pressed(BaseModel):
    sender: str = Field(validation_alias=AliasPath("operator", "open_id"))
    action: _Action
    chat: str = Field(validation_alias=AliasPath("context", "open_chat_id"))


def read_event(payload: bytes, bot: str) -> Arrival | None:
    """The event, or None if it is of no interest. Raises `ValueError` if it is malformed."""
    envelope = _Envelope.model_validate_json(payload)
    match envelope.type:
        case "im.message.receive_v1":
            received = _Received.model_validate(envelope.event)
            by_hand = received.sender_type == "user"
            is_service = received.message.message_type == "system"
            return _message(received, bot) if by_hand and not is_service else None
        case "im.message.recalled_v1":
            recalled = _Recalled.model_validate(envelope.event)
            return Arrival(Recall(recalled.message_id, Address(recalled.chat_id)))
        case "card.action.trigger":
            return Arrival(_press(envelope.id, _Pressed.model_validate(envelope.event)))
        case _:
            return None


def _message(received: _Received, bot: str) -> Arrival:
    sent = received.message
    direct, address = sent.chat_type == "p2p", _address(sent)
    names = {m.key: "" if m.user == bot else f"@{m.name}" for m in sent.mentions or ()}
    content = read_content(sent.message_id, sent.message_type, sent.content, names)
    # Every message in a topic has the topic's first as its parent, without quoting it.
    reply_to = "" if sent.parent_id == address.thread else sent.parent_id or ""
    # Pictures picked together arrive one by one, with nothing to tie them but the time.
    in_album = sent.message_type == "image" and direct and not address.thread
    message = Message(
        sent.message_id,
        address,
        Sender(received.sender),
        "" if content.shared else content.text,
        direct=direct,
        addressed=direct or "" in names.values(),
        sent_at=sent.create_time / 1000,
        reply_to=reply_to,
        quoted=(Quoted("", content.text),) if content.shared and content.text else (),
        attachments=content.attachments,
        album="pictures" if in_album else "",
        unread=content.unread,
    )
    return Arrival(message, sent.message_id if sent.message_type == "merge_forward" else reply_to)


def _address(sent: _Message) -> Address:
    """A topic goes by the id of its first message: its own id exists only once the bot replies."""
    if sent.thread_id:
        return Address(sent.chat_id, sent.root_id or sent.message_id)
    return Address(sent.chat_id, "" if sent.chat_type == "p2p" else sent.message_id)


def _press(press: str, pressed: _Pressed) -> Press:
    return Press(
        press,
        Address(pressed.chat),
        Sender(pressed.sender),
        printable(pressed.action.value.get("id") or button_in(pressed.action.name or "")),
        printable("\n".join((pressed.action.form_value or {}).values())).strip(),
    )

"""Feishu's events as the protocol's. Pure."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel

from cards.text import printable
from channels.content import or_else
from channels.feishu.content import read_content
from channels.feishu.render import button_in
from channels.protocol import Address, Inbound, Message, Press, Quoted, Recall, Sender


@dataclass(frozen=True)
class Arrival:
    event: Inbound
    quotes: str = ""  # the id of a message whose content belongs with it


class _Header(BaseModel):
    event_id: str
    event_type: str


class _Envelope(BaseModel):
    header: _Header
    event: dict[str, Any]


class _User(BaseModel):
    open_id: str = ""


class _Mention(BaseModel):
    key: str = ""
    id: Annotated[_User, or_else(_User)] = _User()
    name: str = ""


class _Author(BaseModel):
    sender_id: _User
    sender_type: str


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
    sender: _Author
    message: _Message


class _Recalled(BaseModel):
    message_id: str
    chat_id: str


class _Action(BaseModel):
    name: str | None = None
    value: Annotated[dict[str, str], or_else(dict)] = {}
    form_value: dict[str, str] | None = None


class _Context(BaseModel):
    open_chat_id: str


class _Pressed(BaseModel):
    operator: _User
    action: _Action
    context: _Context


def read_event(payload: bytes, bot: str) -> Arrival | None:
    """The event, or None if it is of no interest. Raises `ValueError` if it is malformed."""
    envelope = _Envelope.model_validate_json(payload)
    match envelope.header.event_type:
        case "im.message.receive_v1":
            received = _Received.model_validate(envelope.event)
            by_hand = received.sender.sender_type == "user"
            is_service = received.message.message_type == "system"
            return _message(received, bot) if by_hand and not is_service else None
        case "im.message.recalled_v1":
            recalled = _Recalled.model_validate(envelope.event)
            return Arrival(Recall(recalled.message_id, Address(recalled.chat_id)))
        case "card.action.trigger":
            return Arrival(
                _press(envelope.header.event_id, _Pressed.model_validate(envelope.event))
            )
        case _:
            return None


def _message(received: _Received, bot: str) -> Arrival:
    sent = received.message
    direct, address = sent.chat_type == "p2p", _address(sent)
    names = {m.key: "" if m.id.open_id == bot else f"@{m.name}" for m in sent.mentions or ()}
    content = read_content(sent.message_id, sent.message_type, sent.content, names)
    # Every message in a topic has the topic's first as its parent, without quoting it.
    reply_to = "" if sent.parent_id == address.thread else sent.parent_id or ""
    # Pictures picked together arrive one by one, with nothing to tie them but the time.
    in_album = sent.message_type == "image" and direct and not address.thread
    message = Message(
        sent.message_id,
        address,
        Sender(received.sender.sender_id.open_id),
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
        Address(pressed.context.open_chat_id),
        Sender(pressed.operator.open_id),
        printable(pressed.action.value.get("id") or button_in(pressed.action.name or "")),
        printable("\n".join((pressed.action.form_value or {}).values())).strip(),
    )

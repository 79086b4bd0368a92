"""Feishu's events as the protocol's. Pure."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

from cards.text import printable
from channels.feishu.content import read_content
from channels.protocol import Address, Inbound, Message, Press, Recall, Sender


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
    key: str
    id: _User
    name: str = ""


class _Author(BaseModel):
    sender_id: _User
    sender_type: str


class _Message(BaseModel):
    message_id: str
    chat_id: str
    chat_type: str
    message_type: str
    content: str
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
    value: dict[str, str]
    form_value: dict[str, str] | None = None


class _Context(BaseModel):
    open_chat_id: str


class _Pressed(BaseModel):
    operator: _User
    action: _Action
    context: _Context


def read_event(payload: bytes, bot: str) -> Arrival | None:
    """None if it is of no interest. Raises `ValueError` if it is malformed."""
    envelope = _Envelope.model_validate_json(payload)
    match envelope.header.event_type:
        case "im.message.receive_v1":
            received = _Received.model_validate(envelope.event)
            return _message(received, bot) if received.sender.sender_type == "user" else None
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
    message = Message(
        sent.message_id,
        address,
        Sender(received.sender.sender_id.open_id),
        content.text,
        direct=direct,
        addressed=direct or "" in names.values(),
        sent_at=sent.create_time / 1000,
        reply_to=reply_to,
        attachments=content.attachments,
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
        printable(pressed.action.value.get("id", "")),
        printable("\n".join((pressed.action.form_value or {}).values())).strip(),
    )

"""Telegram's updates as the protocol's events. Pure."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import telegram
from telegram import CallbackQuery, Update, User

from channels.content import UNKNOWN, Content, cut_after, distinct
from channels.protocol import (
    Address,
    Attachment,
    Edit,
    Inbound,
    Message,
    Moved,
    Press,
    Quoted,
    Sender,
)
from channels.telegram.content import SERVICE, is_service, read_content, read_held
from channels.telegram.entities import mentions
from channels.telegram.rich import rich_mentions

COMMAND = re.compile(r"(/\w+)(?:@(\w+))?(?=\s|$)", re.ASCII)
# Apps cut a longer text at the limit, or at a break in its second half.
LONGEST_TEXT = 4096
ENVELOPE = (
    *("message_id", "date", "chat", "from", "sender_chat", "forward_origin"),
    *("message_thread_id", "is_topic_message", "media_group_id"),
)
WORDS = ("text", "entities", "caption", "caption_entities")
SALVAGED = ((*WORDS, "reply_to_message"), WORDS, ("text", "caption"), ())  # tried in turn


def read_update(update: Update, me: User) -> Inbound | None:
    """The event, or None for service messages, bots, and other bots' commands."""
    if update.callback_query:
        return _press(update.callback_query)
    message = update.message or update.edited_message
    if not message:
        return None
    if message.migrate_to_chat_id:
        return Moved(Address(str(message.chat_id)), str(message.migrate_to_chat_id))
    if message.migrate_from_chat_id:
        return Moved(Address(str(message.migrate_from_chat_id)), str(message.chat_id))
    # With `sender_chat`, the user is a placeholder shared by everyone who posts as a chat.
    if not message.from_user or message.from_user.is_bot or message.sender_chat:
        return None
    if is_service(fields := message.to_dict()):
        return None
    content = read_content(message, fields, me)
    if update.edited_message and content.shared:  # such as a live location that moves
        return None
    event = _message(message, content, _sender(message.from_user), me)
    if event and update.edited_message:
        return Edit(
            f"{event.id}:{update.update_id}", event.id, event.address, event.sender, event.text
        )
    return event


def salvage(message: Mapping[str, Any], me: User) -> Inbound | None:
    """What can be read of a message that the library fails on: its words, or only its sender."""
    if any(map(SERVICE.fullmatch, message)):
        return None
    for more in SALVAGED:
        kept = {name: message[name] for name in (*ENVELOPE, *more) if name in message}
        with suppress(Exception):
            event = read_update(Update.de_json({"update_id": 0, "message": kept}, None), me)
            return replace(event, unread=UNKNOWN.unread) if isinstance(event, Message) else None
    return None


def _message(
    message: telegram.Message, content: Content, sender: Sender, me: User
) -> Message | None:
    text, quoted, attachments = content.text, [], content.attachments
    if message.forward_origin:  # someone else's words: neither a command nor a spoken prompt
        quoted.append(_quoted(getattr(message.forward_origin, "sender_user", None), text, me))
        text, attachments = "", _unspoken(attachments)
    elif content.shared and text:
        quoted.append(_quoted(message.from_user, text, me))
        text = ""
    if command := COMMAND.match(text):
        if command[2] and command[2].lower() != (me.username or "").lower():
            return None
        # Telegram itself sends /start when someone first opens the chat.
        text = "/help" if command[1] == "/start" else command[1] + text[command.end() :]
    reply = message.reply_to_message
    if reply and reply.forum_topic_created:  # how every message of a topic points at the topic
        reply = None
    answered = _answered(message, reply)
    if reply:
        quoted.append(_quoted(reply.from_user, answered.text, me))
    elif answered.text:  # from another chat
        quoted.append(Quoted("", answered.text))
    direct = message.chat.type == telegram.Chat.PRIVATE
    named = mentions(message, me) or rich_mentions(message.api_kwargs.get("rich_message"), me)
    called = named and not message.forward_origin
    return Message(
        id=str(message.message_id),
        address=_address(message),
        sender=sender,
        text=text,
        direct=direct,
        addressed=direct or called or bool(command) or bool(reply and quoted[-1].from_bot),
        sent_at=message.date.timestamp(),
        reply_to=str(reply.message_id) if reply else "",
        quoted=tuple(quoted),
        attachments=attachments + _unspoken(answered.attachments),
        album=message.media_group_id or "",
        unread=distinct(content.unread + answered.unread),
        cut=cut_after(message.text or "", LONGEST_TEXT // 2, LONGEST_TEXT),
    )


def _answered(message: telegram.Message, reply: telegram.Message | None) -> Content:
    """What the message replies to. Of its text, only the part that the sender picked, if any."""
    if reply and not is_service(fields := reply.to_dict()):
        content = read_content(reply, fields)
    elif message.external_reply:  # its text comes only as the part that was picked
        content = read_held(message.external_reply.to_dict())
        content = content if message.quote or content != Content() else UNKNOWN
    else:
        content = UNKNOWN if message.reply_to_story else Content()
    return replace(content, text=message.quote.text) if message.quote else content


def _press(query: CallbackQuery) -> Press | None:
    if not query.message:
        return None
    return Press(query.id, _address(query.message), _sender(query.from_user), query.data or "")


def _address(message: telegram.MaybeInaccessibleMessage) -> Address:
    # A mere reply has a thread id too, and the General topic must be written to without one.
    if isinstance(message, telegram.Message) and message.is_topic_message:
        return Address(str(message.chat.id), str(message.message_thread_id or ""))
    return Address(str(message.chat.id))


def _sender(user: User) -> Sender:
    return Sender(str(user.id), user.full_name, user.language_code or "")


def _quoted(author: User | None, text: str, me: User) -> Quoted:
    if not author:
        return Quoted("", text)
    return Quoted(author.full_name, text, str(author.id), from_bot=author.id == me.id)


def _unspoken(attachments: tuple[Attachment, ...]) -> tuple[Attachment, ...]:
    return tuple(replace(attachment, voice=False) for attachment in attachments)

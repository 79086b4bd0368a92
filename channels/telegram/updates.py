"""Telegram's updates as the protocol's events. Pure."""

import re
from dataclasses import replace

import telegram
from telegram import CallbackQuery, Update, User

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
from channels.telegram.entities import mentions, written

COMMAND = re.compile(r"(/\w+)(?:@(\w+))?(?=\s|$)", re.ASCII)


def read_update(update: Update, me: User) -> Inbound | None:
    """None for what is not meant for this bot: service messages, bots, other bots' commands."""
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
    event = _message(message, _sender(message.from_user), me)
    if event and update.edited_message:
        return Edit(
            f"{event.id}:{update.update_id}", event.id, event.address, event.sender, event.text
        )
    return event


def _message(message: telegram.Message, sender: Sender, me: User) -> Message | None:
    if not (message.text or message.effective_attachment):
        return None
    text, quoted, attachments = written(message, me), [], _attachments(message)
    if message.forward_origin:  # someone else's words: neither a command nor a spoken prompt
        quoted.append(_forwarded(message.forward_origin, text, me))
        text, attachments = "", _unspoken(attachments)
    if command := COMMAND.match(text):
        if command[2] and command[2].lower() != (me.username or "").lower():
            return None
        # Telegram itself sends /start when someone first opens the chat.
        text = "/help" if command[1] == "/start" else command[1] + text[command.end() :]
    reply = message.reply_to_message
    if reply and reply.forum_topic_created:  # how every message of a topic points at the topic
        reply = None
    if reply:
        quoted.append(
            _quoted(reply.from_user, message.quote.text if message.quote else written(reply), me)
        )
        attachments += _unspoken(_attachments(reply))
    elif message.quote:  # from another chat
        quoted.append(Quoted("", message.quote.text))
    direct = message.chat.type == telegram.Chat.PRIVATE
    called = mentions(message, me) and not message.forward_origin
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
        attachments=attachments,
        album=message.media_group_id or "",
    )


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


def _forwarded(origin: telegram.MessageOrigin, text: str, me: User) -> Quoted:
    return _quoted(
        origin.sender_user if isinstance(origin, telegram.MessageOriginUser) else None, text, me
    )


def _attachments(message: telegram.Message) -> tuple[Attachment, ...]:
    if message.photo:
        photo = max(message.photo, key=lambda size: size.width * size.height)
        return (Attachment(photo.file_id, "photo.jpg", "image/jpeg", photo.file_size),)
    if voice := message.voice:
        media_type = voice.mime_type or "audio/ogg"
        return (Attachment(voice.file_id, "voice.ogg", media_type, voice.file_size, voice=True),)
    if note := message.video_note:
        return (Attachment(note.file_id, "video.mp4", "video/mp4", note.file_size),)
    if file := message.document or message.audio or message.video:
        return (
            Attachment(file.file_id, file.file_name or "", file.mime_type or "", file.file_size),
        )
    return ()


def _unspoken(attachments: tuple[Attachment, ...]) -> tuple[Attachment, ...]:
    return tuple(replace(attachment, voice=False) for attachment in attachments)

"""WeCom's callbacks as the gateway's messages. Pure."""

import hashlib
import re

from cards.text import printable
from channels.protocol import Address, Attachment, Message, Quoted, Sender
from channels.wecom.wire import Callback, Content

# A group message reaches the bot only if it names it, but nothing says what that name is.
# Phones end a mention with U+2005, which lets a name hold spaces.
FIRST_MENTION = re.compile(r"\A\s*@(?:[^@\n\u2005]{1,40}\u2005|\S+)")
LAST_MENTION = re.compile(r"(?<!\S)@\S+\s*\Z")


def read_message(callback: Callback, *, quotes_bot: bool) -> Message:
    text, attachments = words(callback), _files(callback)
    if callback.voice:
        heard = printable(callback.voice.content)
        text, attachments = "", (Attachment("", voice=True, transcript=heard),)
    if quote := callback.quote:
        attachments += _files(quote)
    return Message(
        callback.msgid,
        Address(callback.chat),
        Sender(callback.sender.userid),
        text if callback.direct else _without_mention(text),
        direct=callback.direct,
        sent_at=callback.create_time,
        quoted=(Quoted("", words(quote) or "[a file]", from_bot=quotes_bot),) if quote else (),
        attachments=attachments,
        # Pictures picked together arrive one by one, with nothing to tie them but the time.
        album="pictures" if callback.image and callback.direct else "",
    )


def words(content: Content) -> str:
    parts = (part.text or part.voice for part in (content, *content.mixed.msg_item))
    return printable("\n".join(part.content for part in parts if part))


def fingerprint(text: str) -> str:
    """A quote names no author, so the bot knows its own words only by having said them."""
    return hashlib.sha256("".join(text.split()).encode()).hexdigest()[:32]


def _files(content: Content) -> tuple[Attachment, ...]:
    return tuple(
        Attachment(media.model_dump_json(), name)
        for part in (content, *content.mixed.msg_item)
        for media, name in ((part.image, "image.jpg"), (part.video, "video.mp4"), (part.file, ""))
        if media
    )


def _without_mention(text: str) -> str:
    return (FIRST_MENTION if FIRST_MENTION.match(text) else LAST_MENTION).sub("", text).strip()

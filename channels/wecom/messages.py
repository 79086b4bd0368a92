"""WeCom's callbacks as the gateway's messages. Pure."""

import hashlib
import re

from cards.text import printable
from channels.content import cut_after, distinct
from channels.protocol import Address, Attachment, Message, Quoted, Sender, Unread
from channels.wecom.wire import Callback, Content

# A group message reaches the bot only if it names it, but nothing says what that name is.
# Phones end a mention with U+2005, which lets a name hold spaces.
FIRST_MENTION = re.compile(r"\A\s*@(?:[^@\n\u2005]{1,40}\u2005|\S+)")
MARKED_MENTION = re.compile(r"@([^@\n\u2005]{1,40})\u2005")
LAST_MENTION = re.compile(r"(?<!\S)@\S+\s*\Z")
SHORTEST_PIECE = 2000  # of a long text that the app cuts
# WeCom documents none of these for a bot, but has them under these names elsewhere.
UNREAD: dict[str, Unread] = {
    "emotion": "sticker",
    "location": "location",
    "vote": "poll",
    "link": "card",
    "template_card": "card",
    "chatrecord": "forward",
}


def read_message(callback: Callback, own_card: str | None, name: str) -> Message:
    """`own_card` is the id of the bot's card that it quotes, and `name` the bot's, if known."""
    text, attachments = words(callback), _files(callback)
    if callback.voice:
        heard = printable(callback.voice.content)
        text, attachments = "", (Attachment("", voice=True, transcript=heard),)
    if quote := callback.quote:
        attachments += _files(quote)
    return Message(
        callback.msgid,
        Address(callback.chat),
        Sender(callback.sender),
        text if callback.direct else _without_mention(text, name),
        direct=callback.direct,
        sent_at=callback.create_time,
        reply_to=own_card or "",
        quoted=(Quoted("", _summary(quote), from_bot=bool(own_card)),) if quote else (),
        attachments=attachments,
        # Pictures picked together arrive one by one, with nothing to tie them but the time.
        album="pictures" if callback.image and callback.direct else "",
        unread=distinct(_unread(callback) + (_unread(quote) if quote else [])),
        cut=cut_after(words(callback), SHORTEST_PIECE),
    )


def bots_name(callback: Callback) -> str | None:
    """A group message's only mention must be the bot's."""
    text = words(callback)
    found = not callback.direct and text.count("@") == 1 and MARKED_MENTION.search(text)
    return found[1] if found else None


def words(content: Content) -> str:
    parts = (part.text or part.voice for part in (content, *content.parts))
    return printable("\n".join(part.content for part in parts if part))


def fingerprint(text: str) -> str:
    """A quote names no author, so the bot knows its own words only by having said them."""
    return hashlib.sha256("".join(text.split()).encode()).hexdigest()[:32]


def _summary(quote: Content) -> str:
    return words(quote) or ("[a file]" if _files(quote) else "[a message that could not be read]")


def _unread(content: Content) -> list[Unread]:
    parts = content.parts or [content]
    return [UNREAD.get(p.msgtype, "other") for p in parts if not (p.text or p.voice or _files(p))]


def _files(content: Content) -> tuple[Attachment, ...]:
    return tuple(
        Attachment(media.model_dump_json(), name)
        for part in (content, *content.parts)
        for media, name in ((part.image, "image.jpg"), (part.video, "video.mp4"), (part.file, ""))
        if media
    )


def _without_mention(text: str, name: str) -> str:
    if name and (found := re.search(rf"(?<![!-~])@{re.escape(name)}(?:[ \u2005]|$)", text, re.M)):
        return (text[: found.start()] + text[found.end() :]).strip()
    return (FIRST_MENTION if FIRST_MENTION.match(text) else LAST_MENTION).sub("", text).strip()

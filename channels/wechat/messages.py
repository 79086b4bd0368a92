"""iLink's messages as the gateway's. Pure."""

import base64
from dataclasses import dataclass, replace

from pydantic import TypeAdapter

from cards.text import printable
from channels.content import cut_after, distinct
from channels.protocol import Address, Attachment, Message, Quoted, Sender, Unread
from channels.tencent.recent import remember
from channels.wechat.wire import Content, Incoming, Item, Reference

LONGEST_KEPT = 4000  # characters of a message that may be quoted later
SHORTEST_PIECE = 2000  # of a long text that the app cuts
UNKNOWN = "[an earlier message, whose text WeChat did not pass on]"


@dataclass(frozen=True)
class Quotable:
    """What a message held, kept because a quote may carry nothing but its id."""

    text: str
    attachments: tuple[Attachment, ...] = ()
    from_bot: bool = False
    unread: tuple[Unread, ...] = ()


QUOTABLE = TypeAdapter(Quotable)


def kept(message: str, said: Quotable) -> dict[str, str]:
    short = replace(said, text=said.text[:LONGEST_KEPT])
    return remember(message, QUOTABLE.dump_json(short).decode())


def read_message(incoming: Incoming) -> Message:
    """The message, with the id of what it quotes but not yet that text."""
    user, items = incoming.from_user_id, incoming.item_list
    if not (name := incoming.message_id or next((i.msg_id for i in items if i.msg_id), "")):
        raise ValueError("no id")
    said, quote = _quotable(items), _reference(incoming)
    return Message(
        name,
        Address(user),
        Sender(user),
        said.text,
        sent_at=incoming.create_time_ms / 1000,
        reply_to=quote.svr_id or (quote.message_item or Item()).msg_id if quote else "",
        attachments=said.attachments,
        # Pictures picked together arrive one by one, with nothing to tie them but the time.
        album="pictures" if any(item.image_item for item in items) else "",
        unread=said.unread,
        cut=cut_after(said.text, SHORTEST_PIECE),
    )


def with_quote(message: Message, incoming: Incoming, known: Quotable | None) -> Message:
    if not (quote := _reference(incoming)):
        return message
    said = known or _quotable((quote.message_item,) if quote.message_item else ())
    files = tuple(each for each in said.attachments if not each.voice)
    told = " ".join(each.transcript or f"[{each.name}]" for each in said.attachments)
    text = said.text or told or printable(quote.title) or UNKNOWN
    author_id = message.sender.id if known and not known.from_bot else ""
    quoted = Quoted("", text, author_id, said.from_bot)
    unread = distinct(message.unread + said.unread)
    return replace(
        message, quoted=(quoted,), attachments=message.attachments + files, unread=unread
    )


def _reference(incoming: Incoming) -> Reference | None:
    return next((item.ref_msg for item in incoming.item_list if item.ref_msg), None)


def _quotable(items: tuple[Item, ...]) -> Quotable:
    text = "\n".join(item.text_item.text for item in items if item.text_item)
    files = tuple(filter(None, map(_attachment, items)))
    whole = (text or files) and all(item.text_item or _attachment(item) for item in items)
    return Quotable(printable(text), files, unread=() if whole else ("other",))


def _attachment(item: Item) -> Attachment | None:
    if image := item.image_item:
        return Attachment(_ref(image), "image.jpg", "image/jpeg")
    if voice := item.voice_item:
        heard = printable(voice.text)
        return Attachment(_ref(voice), "voice.wav", "audio/wav", voice=True, transcript=heard)
    if file := item.file_item:
        return Attachment(_ref(file), printable(file.file_name), size=file.len)
    if video := item.video_item:
        return Attachment(_ref(video), "video.mp4", "video/mp4", video.video_size)
    return None


def _ref(content: Content) -> str:
    key = base64.b64encode(content.aeskey.encode()).decode() or content.media.aes_key
    return content.media.model_copy(update={"aes_key": key}).model_dump_json()

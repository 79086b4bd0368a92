"""What a Slack message holds besides its typed text and the messages that it shares. Pure."""

from collections.abc import Iterable

from channels.content import UNKNOWN, Content, joined
from channels.protocol import Attachment
from channels.slack.mrkdwn import blocks_text, written
from channels.slack.payloads import File, Json, Post, Shared

TYPED = ("rich_text", "table")  # blocks that are read as the sender's own text
GONE = ("tombstone", "hidden_by_limit")  # a file's modes


def read_files(files: Iterable[File], *, own: bool) -> Content:
    """Someone else's voice is not the sender's prompt."""
    return joined(
        UNKNOWN if file.mode in GONE else Content(attachments=(_attachment(file, own),))
        for file in files
    )


def read_extras(post: Post) -> Content:
    """Cards and the like. A link's preview is left out, since the link is in the text."""
    cards = (
        read_card(each)
        for each in post.attachments
        if not (each.is_share or each.is_msg_unfurl or each.from_url or each.app_unfurl_url)
    )
    return joined((*map(_block, post.blocks or ()), *cards))


def read_card(card: Shared) -> Content:
    fields = (f"{field.get('title', '')}: {field.get('value', '')}" for field in card.fields)
    texts = (written(text, None, "", {}) for text in (card.pretext, card.title, card.text, *fields))
    content = joined(
        (*map(Content, texts), *map(_block, card.blocks), UNKNOWN if card.image_url else Content())
    )
    return content if content.text or card.blocks else Content(unread=("card",))


def _block(block: Json) -> Content:
    if block.get("type") in (*TYPED, "divider", "actions"):
        return Content()
    text = blocks_text(block)
    whole = text and block.get("type") not in ("image", "video")
    return Content(text, unread=() if whole else UNKNOWN.unread)


def _attachment(file: File, own: bool) -> Attachment:
    voice = own and file.subtype == "slack_audio"
    heard = file.transcription
    complete = voice and heard.status == "complete" and not heard.preview.has_more
    transcript = heard.preview.content if complete else ""
    return Attachment(file.id, file.name or "", file.mimetype, file.size, voice, transcript)

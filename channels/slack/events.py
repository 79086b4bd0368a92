"""Slack's payloads as the protocol's events. Pure."""

import re
from collections.abc import Collection, Iterator, Mapping

from channels.protocol import Address, Attachment, Edit, Message, Quoted, Recall, Sender
from channels.slack.mrkdwn import MENTION, blocks_text, written
from channels.slack.payloads import Event, File, Identity, Post, Shared

BY_HAND = (None, "file_share", "thread_broadcast", "me_message")

People = Mapping[str, Sender]


def is_direct(chat: str) -> bool:
    return chat.startswith("D")


def subject(event: Event, me: Identity) -> Post | None:
    """The message that the event is about; None if it cannot be meant for this bot."""
    before, after = event.previous_message, event.message
    match event.subtype:
        case "message_deleted":
            post = before
        case "message_changed" if after and after.subtype == "tombstone":
            post = before  # deleted, though its replies remain
        case "message_changed":
            # A link's preview or a new reply changes a message too.
            post = after if before and after and before.text != after.text else None
        case _:
            post = event
    if not post or post.bot_id or post.user in (None, me.user_id, "USLACKBOT"):
        return None
    near = is_direct(event.channel) or post.thread_ts or _mentions(event, me)
    return post if near and post.subtype in BY_HAND else None


def involved(post: Post) -> list[str]:
    """The ids of its author and of those whom it mentions."""
    return [*filter(None, [post.user]), *MENTION.findall(post.text)]


def read_event(
    event: Event, post: Post, me: Identity, people: People
) -> Message | Edit | Recall | None:
    """`post` is the event's `subject`."""
    direct = is_direct(event.channel)
    thread = post.thread_ts or post.ts  # in a channel, a mention opens a thread
    address = Address(event.channel, "" if direct and thread == post.ts else thread)
    if post is event.previous_message:
        return Recall(post.ts, address)
    sender, text = _author(post, people), _text(post, me, people)
    if post is event.message:
        return Edit(event.ts, post.ts, address, sender, text)
    shared = [each for each in post.attachments if each.is_share or each.is_msg_unfurl]
    files = [*post.files, *(file for each in shared if each.is_share for file in each.files)]
    addressed = direct or _mentions(event, me)
    if not (text or shared or files or addressed):
        return None
    return Message(
        post.ts,  # the same in `app_mention` and `message`, which both tell of a mention
        address,
        sender,
        text,
        direct=direct,
        addressed=addressed,
        sent_at=float(post.ts),
        quoted=tuple(_quoted(each, me, people) for each in shared),
        # Someone else's voice is not the sender's prompt.
        attachments=tuple(_attachment(file, own=file in post.files) for file in files),
    )


def read_history(posts: list[Post], me: Identity, people: People) -> Iterator[Quoted]:
    for post in posts:
        own = post.user == me.user_id or (post.bot_id or None) == me.bot_id
        text = ((own or post.bot_id) and blocks_text(post.blocks)) or _text(post, me, people)
        extras = (each.text for each in post.attachments if post.bot_id or each.is_share)
        parts = (text, *(written(each, None, "", {}) for each in extras))
        names = (f"[{file.name}]" for file in post.files if file.name)
        if whole := "\n".join(filter(None, (*parts, *names))):
            author = _author(post, people)
            yield Quoted(author.name or author.id, whole, author.id, from_bot=own)


def command_text(typed: str, commands: Collection[str]) -> str:
    """What follows `/orcalink`, as it would be typed in a message."""
    text = written(typed, None, "", {})
    first = re.match(r"\w+(?=[.。!！?？]?(\s|$))", text)
    return f"/{text or 'help'}" if not text or (first and first[0].lower() in commands) else text


def _mentions(event: Event, me: Identity) -> bool:
    posts = filter(None, (event, event.message, event.previous_message))
    return event.type == "app_mention" or any(me.user_id in MENTION.findall(p.text) for p in posts)


def _author(post: Post, people: People) -> Sender:
    name = post.username or (post.bot_profile.name if post.bot_profile else "")
    return people.get(post.user or "") or Sender(post.user or post.bot_id or "", name)


def _text(post: Post, me: Identity, people: People) -> str:
    names = {user: person.name for user, person in people.items()}
    pasted = (b for each in post.attachments for b in each.blocks if b.get("type") == "table")
    parts = (written(post.text, post.blocks, me.user_id, names), *map(blocks_text, pasted))
    return "\n\n".join(filter(None, parts))


def _quoted(shared: Shared, me: Identity, people: People) -> Quoted:
    own = shared.author_id in (me.user_id, me.bot_id or None)
    text = _text(Post(text=shared.text), me, people)
    whole = blocks_text([each.get("message", {}).get("blocks") for each in shared.message_blocks])
    return Quoted(
        shared.author_name, whole or text if own else text or whole, shared.author_id, own
    )


def _attachment(file: File, *, own: bool) -> Attachment:
    voice = own and file.subtype == "slack_audio"
    heard = file.transcription
    complete = voice and heard.status == "complete" and not heard.preview.has_more
    transcript = heard.preview.content if complete else ""
    return Attachment(file.id, file.name or "", file.mimetype, file.size, voice, transcript)

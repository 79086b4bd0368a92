"""Slack's payloads as the protocol's events. Pure."""

import re
from collections.abc import Collection, Iterator, Mapping

from channels.content import UNKNOWN, Content, cut_after, joined
from channels.protocol import Address, Edit, Message, Quoted, Recall, Sender
from channels.slack.content import read_card, read_extras, read_files
from channels.slack.mrkdwn import MENTION, blocks_text, written
from channels.slack.payloads import Event, Identity, Json, Post, Shared

BY_HAND = (None, "file_share", "thread_broadcast", "me_message")
# What Slack itself tells of. A subtype that is in neither list may be a person's, or may not.
SERVICE = re.compile(
    r"(channel|group|bot|app|assistant|huddle|sh_room|reminder|message|slackbot|joiner)_\w+"
    r"|(un)?pinned_item|ekm_access_denied|tombstone|tabbed_canvas_updated|document_comment_root"
)
LONGEST_TEXT, SHORTEST_PIECE = 4000, 3500  # of the pieces into which Slack cuts a longer text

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
    return post if near and not SERVICE.fullmatch(post.subtype or "") else None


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
    quotes = [_quoted(each, me, people) for each in shared]
    extras = read_extras(post)
    held = joined(
        (
            read_files(post.files, own=True),
            *map(_held_by, shared, quotes),
            extras,
            UNKNOWN if event.malformed else Content(),
        )
    )
    quotes += [Quoted("", extras.text)] if extras.text else []
    addressed, empty = direct or _mentions(event, me), not (text or quotes or held != Content())
    if empty and not addressed:
        return None
    if post.subtype not in BY_HAND or (empty and not post.text):
        text, quotes, held = "", [], UNKNOWN
    return Message(
        post.ts,  # the same in `app_mention` and `message`, which both tell of a mention
        address,
        sender,
        text,
        direct=direct,
        addressed=addressed,
        sent_at=float(post.ts),
        reply_to=next((_id(e, me) for e in shared if e.channel_id == event.channel), ""),
        quoted=tuple(quotes),
        attachments=held.attachments,
        unread=held.unread,
        cut=cut_after(written(post.text, post.blocks, "", {}), SHORTEST_PIECE, LONGEST_TEXT),
    )


def read_history(posts: list[Post], me: Identity, people: People) -> Iterator[Quoted]:
    for post in posts:
        own = post.user == me.user_id or (post.bot_id or None) == me.bot_id
        text = ((own or post.bot_id) and blocks_text(post.blocks)) or _text(post, me, people)
        cards = (read_card(each) for each in post.attachments if post.bot_id or each.is_share)
        parts = (text, *(card.text for card in cards))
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
    blocks = [*(post.blocks or ()), *(b for each in post.attachments for b in each.blocks)]
    pasted = (block for block in blocks if block.get("type") == "table")
    typed = written(post.text, post.blocks, me.user_id, names)
    if not post.text:
        typed = blocks_text([b for b in post.blocks or () if b.get("type") == "rich_text"])
    parts = (typed, *map(blocks_text, pasted))
    return "\n\n".join(filter(None, parts))


def _quoted(shared: Shared, me: Identity, people: People) -> Quoted:
    own = _is_own(shared, me)
    text = _text(Post(text=shared.text), me, people)
    whole = blocks_text(_blocks(shared))
    cards = (read_card(each).text for each in shared.attachments)  # as an alert's details are
    parts = (whole or text if own else text or whole, *cards)
    return Quoted(shared.author_name, "\n".join(filter(None, parts)), shared.author_id, own)


def _held_by(shared: Shared, quote: Quoted) -> Content:
    if not (quote.text or shared.files):
        return Content(unread=("forward",))
    extras = read_extras(Post(blocks=_blocks(shared), attachments=shared.attachments))
    files = read_files(shared.files if shared.is_share else (), own=False)
    return joined((files, Content(unread=extras.unread)))


def _blocks(shared: Shared) -> list[Json]:
    messages = (each.get("message", {}) for each in shared.message_blocks)
    return [block for message in messages for block in message.get("blocks") or ()]


def _is_own(shared: Shared, me: Identity) -> bool:
    return shared.author_id in (me.user_id, me.bot_id or None)


def _id(shared: Shared, me: Identity) -> str:
    """The bot knows a file that it sent by the file's id, and not by its message's."""
    return shared.files[0].id if shared.files and _is_own(shared, me) else str(shared.ts)

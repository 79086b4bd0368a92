"""One thought that an app sends as several messages: a cut paste, pictures, a forward's caption.

Only a message that looks incomplete waits for more. What follows any other one is a late piece,
which the workstation adds to the turn that is under way.
"""

from dataclasses import replace

from channels.protocol import Cut, Message
from gateway import typed
from gateway.calls.prompts import LONGEST_PROMPT
from gateway.model import Person, Place
from gateway.store.rows import Bundle

# The seconds for which a message waits for its next piece.
CUT_PAUSES: dict[Cut, float] = {"maybe": 1.5, "exactly": 3.0}
PAUSE = 1.0
LONGEST_PAUSE = max(CUT_PAUSES.values())
# The most seconds between the sending of two pieces. Some platforms count in whole seconds.
CUT_GAPS: dict[Cut, float] = {"maybe": 2.0, "exactly": 4.0}
ALBUM_GAP = 3.0
ENCLOSURE_GAP = 2.0  # before a picture or a forward
CAPTION_GAP = 1.0  # after one
LATEST = 60  # seconds by which a piece's delivery may lag behind the last one's


def key(person: Person, place: Place, message: Message) -> str:
    # Where each message of a group opens a thread of its own, pieces are in different threads.
    return f"{place.chat_id} {'' if place.thread == message.id else place.thread} {person.id}"


def begin(person: Person, place: Place, message: Message, now: float) -> Bundle:
    name = key(person, place, message)
    return Bundle(name, person.id, place, message, (message.id,), now, due_at(message, now))


def due_at(last: Message, now: float) -> float | None:
    """When to stop waiting for more after this piece, if more may come."""
    if last.cut:
        return now + CUT_PAUSES[last.cut]
    return now + PAUSE if last.album or _is_enclosure(last) else None


def takes(bundle: Bundle, new: Message, now: float) -> bool:
    """Whether the message is the bundle's next piece.

    It goes by when they were sent, since after an outage everything arrives at once.
    """
    last, waited = bundle.message, now - bundle.arrived_at
    gap = abs(new.sent_at - last.sent_at if new.sent_at and last.sent_at else waited)
    spoken = any(each.voice for each in (*last.attachments, *new.attachments))
    if spoken or waited > LATEST or new.reply_to not in ("", last.reply_to):
        return False
    text, waiting = typed.clean(new.text), bundle.due_at is not None
    command = typed.command(text)
    stops = typed.means_stop(text) or command == ("stop", "")
    if last.cut and last.text and text:
        apart = last.cut == "maybe" and (stops or (command and not waiting))
        return gap <= CUT_GAPS[last.cut] and not apart
    if not (waiting or bundle.turn):  # it was a command or an answer
        return False
    if new.album and new.album == last.album:
        return gap <= ALBUM_GAP
    if _is_enclosure(new):
        return gap <= ENCLOSURE_GAP
    return _is_enclosure(last) and bool(text) and not (command or stops) and gap <= CAPTION_GAP


def joint(last: Message) -> str:
    return "" if last.cut == "exactly" else "\n"


def grow(bundle: Bundle, new: Message, now: float) -> Bundle:
    """Add a piece. The whole has the id of the first piece with text, and the time of the last."""
    old = bundle.message
    text = joint(old).join(filter(None, [old.text, new.text]))
    joined = replace(
        old,
        id=new.id if new.text and not old.text else old.id,
        text=text[: 2 * LONGEST_PROMPT],  # which is still refused, as a whole
        addressed=old.addressed or new.addressed,
        sent_at=new.sent_at,
        quoted=(*old.quoted, *(each for each in new.quoted if each not in old.quoted)),
        attachments=tuple(dict.fromkeys((*old.attachments, *new.attachments))),
        unread=tuple(dict.fromkeys((*old.unread, *new.unread))),
        album=new.album,
        cut=new.cut,
    )
    pieces = (*bundle.pieces, new.id)
    return replace(bundle, message=joined, pieces=pieces, arrived_at=now, due_at=due_at(new, now))


def _is_enclosure(message: Message) -> bool:
    """A picture, a file or a forward, with no word on what to do with it."""
    if typed.clean(message.text) or any(each.voice for each in message.attachments):
        return False
    return bool(message.attachments or (message.quoted and not message.reply_to))

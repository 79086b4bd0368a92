"""A reply belongs to the task of the message that it replies to."""

from channels.protocol import Message
from gateway.delivery import messages
from gateway.model import Person, Place, Session
from gateway.sessions import sessions
from gateway.store import tables
from gateway.store.rows import ChatMessage
from gateway.store.transaction import Tx


def target(
    tx: Tx, person: Person, place: Place, reply: Message
) -> tuple[ChatMessage, Session] | None:
    """What is replied to, and its session. Some platforms reply by opening a thread under it."""
    if reply.reply_to and (found := _with_session(tx, place, reply, reply.reply_to)):
        return found
    if place.thread in ("", reply.id) or sessions.current(tx, person, place):
        return None
    found = _with_session(tx, place, reply, place.thread)
    # A thread whose session has moved away is free for another, unless it is about a request.
    if found and (found[0].request or sessions.is_open_to(tx, person, place, found[1])):
        return found
    return None


def _with_session(
    tx: Tx, place: Place, reply: Message, message: str
) -> tuple[ChatMessage, Session] | None:
    quoted = messages.find(tx, place, reply, message)
    session = tables.sessions.get(tx, quoted.session) if quoted else None
    return (quoted, sessions.task_of(tx, session)) if quoted and session else None

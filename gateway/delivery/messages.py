"""What each message in a chat is: which task a reply to it belongs to, and when it was shown."""

from channels.protocol import Message
from gateway.model import Place
from gateway.store.rows import ChatMessage, DesiredCard, Shown
from gateway.store.tables import desired_cards, messages, turns
from gateway.store.transaction import Tx


def key(place: Place, message: str) -> str:
    return f"{place.chat_id} {message}"


def record_sent(tx: Tx, before: DesiredCard, after: DesiredCard) -> None:
    for shown in after.shown[len(before.shown) :]:
        name, position = _key_of(after, shown), messages.next_position(tx)
        messages.save(tx, ChatMessage(name, position, tx.now, before.session, after.id))


def record_piece(tx: Tx, name: str, turn: str, session: str) -> None:
    messages.save(tx, ChatMessage(name, 0, tx.now, session, turn=turn))


def find(tx: Tx, place: Place, within: Message, message: str) -> ChatMessage | None:
    """One of the bot's messages or an earlier prompt, in the chat where `within` was written."""
    bare = message.partition(" ")[0]
    name = key(place, bare)
    found = messages.get(tx, name)
    if not found and place.direct:  # it may have been sent to the user's id, and not the chat's
        found = messages.get(tx, f"{place.channel} {within.sender.id} {bare}")
    if not found and (turn := turns.first(tx, turns.c.origin == name)):
        found = ChatMessage(name, 0, turn.created_at, turn.session)
    return found


def first_of(tx: Tx, card: str) -> ChatMessage | None:
    """The first message that shows the card with this key."""
    stored = desired_cards.get(tx, card)
    if not (stored and stored.shown):
        return None
    return messages.get(tx, _key_of(stored, stored.shown[0]))


def _key_of(stored: DesiredCard, shown: Shown) -> str:
    """What follows a space in a message's id is the channel's own, and a reply lacks it."""
    return key(stored.place, shown.message.partition(" ")[0])

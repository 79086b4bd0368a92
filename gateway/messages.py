"""What each message in a chat is: which task a reply to it belongs to, and when it was shown."""

from cards.text import card_text
from channels.protocol import Message
from gateway.model import Place
from gateway.store.rows import ChatMessage, Posting
from gateway.store.tables import messages, postings, turns
from gateway.store.transaction import Tx

CARDS_COMPARED = 100  # with a quotation that comes without its message's id
SHORTEST_QUOTATION = 8  # letters and digits


def key(place: Place, message: str) -> str:
    return f"{place.chat_id} {message}"


def record_sent(tx: Tx, before: Posting, after: Posting) -> None:
    for shown in after.shown[len(before.shown) :]:
        name, position = key(after.place, shown.message), messages.next_position(tx)
        messages.save(tx, ChatMessage(name, position, tx.now, before.session, posting=after.id))


def record_piece(tx: Tx, name: str, turn: str, session: str) -> None:
    messages.save(tx, ChatMessage(name, 0, tx.now, session, turn=turn))


def find(tx: Tx, place: Place, within: Message, message: str) -> ChatMessage | None:
    """One of the bot's messages or an earlier prompt, in the chat where `within` was written."""
    name = key(place, message)
    found = messages.get(tx, name)
    if not found and place.direct:  # it may have been sent to the user's id, and not the chat's
        found = messages.get(tx, f"{place.channel} {within.sender.id} {message}")
    if not found and (turn := turns.first(tx, turns.c.origin == name)):
        found = ChatMessage(name, 0, turn.created_at, turn.session)
    return found


def quoted_in(tx: Tx, place: Place, reply: Message) -> ChatMessage | None:
    """The message that this one replies to. Some platforms pass on only its text."""
    if reply.reply_to:
        return find(tx, place, reply, reply.reply_to)
    quotation = _letters(reply.quoted[-1].text) if reply.quoted else ""
    if len(quotation) < SHORTEST_QUOTATION:
        return None
    here = postings.c.channel == place.channel, postings.c.chat == place.chat
    recent = postings.find(tx, *here, by=(postings.c.position.desc(),), limit=CARDS_COMPARED)
    alike = [each for each in recent if each.shown and _quotes(quotation, each)]
    if len({each.session for each in alike}) != 1:
        return None
    return ChatMessage("", 0, alike[0].changed_at, alike[0].session, posting=alike[0].id)


def first_of(tx: Tx, posting: Posting) -> ChatMessage | None:
    return messages.get(tx, key(posting.place, posting.shown[0].message)) if posting.shown else None


def _quotes(quotation: str, posting: Posting) -> bool:
    """A quotation may be cut short, or hold the commands that stand in for buttons."""
    text = _letters(card_text(posting.card))
    footer = _letters(posting.card.footer)
    return quotation in text or (len(footer) >= SHORTEST_QUOTATION and quotation.endswith(footer))


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))

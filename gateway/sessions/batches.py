"""Which approvals share a card: those of one task that wait at the same time."""

from dataclasses import replace

from cards.wording import Words
from gateway.delivery import desired, messages
from gateway.model import Place, Request, Turn
from gateway.sessions import sessions, turns
from gateway.store import tables
from gateway.store.tables import desired_cards, requests
from gateway.store.transaction import Tx
from gateway.views.approval import is_brief
from host_agent.api.events import ApprovalAsked

MOST = 10  # on one card
LONGEST = 2_500  # characters that agents wrote, on one card
# Seconds for which a new card waits for others. Where it cannot be edited, it has no second chance.
GATHERING, GATHERING_UNEDITED = 0.15, 0.6
GLANCE = 0.7  # seconds for which a card must be shown before anyone can mean to tap it
READING = 2.0  # seconds after a card changed, in which a tap was meant for what it showed before


def card_key(request: Request, number: int) -> str:
    """The key of one copy of an approval, or of one question."""
    return f"request:{request.batch or request.id}:{number}"


def reminder_key(request: Request, number: int) -> str:
    return f"{card_key(request, number)}:reminder"


def members(tx: Tx, request: Request) -> list[Request]:
    """All that are on its card, in the order in which they came."""
    first, c = request.batch or request.id, requests.c
    return requests.find(tx, (c.id == first) | (c.batch == first), by=(c.batch,))


def joined(tx: Tx, turn: Turn, new: Request) -> Request:
    """The new request, on the card of earlier ones if there is one that it suits."""
    if not _can_share(tx, new):
        return new
    task = sessions.task_of(tx, tables.sessions.one(tx, turn.session))
    alike = [each.id for each in turns.unfinished_in_task(tx, task.id) if _alike(each, turn)]
    for first in requests.find(tx, requests.c.turn.in_(alike), requests.c.settled.is_(None)):
        if first.batch or not (_can_share(tx, first) and _has_room(members(tx, first), new)):
            continue
        numbers = range(1 + len(first.copies))
        if any(desired_cards.get(tx, reminder_key(first, n)) for n in numbers):
            continue  # it would get no reminder
        cards = desired_cards.find(
            tx, desired_cards.c.id.in_([card_key(first, n) for n in numbers])
        )
        if all(card.place.edits or desired.waits(tx, card) for card in cards):
            shown = filter(None, (messages.first_of(tx, card.id) for card in cards))
            late = any(tx.now - each.at > GLANCE for each in shown)
            return replace(new, batch=first.id, late=late)
    return new


def may_be_unseen(tx: Tx, request: Request, place: Place) -> bool:
    """Whether it may have come onto its card in this chat just as a finger came down."""
    keys = [card_key(request, n) for n in range(1 + len(request.copies))]
    cards = desired_cards.find(tx, desired_cards.c.id.in_(keys)) if request.late else []
    return any(
        card.state != "shown" or any(0 <= tx.now - each.since < READING for each in card.shown)
        for card in cards
        if card.place.chat_id == place.chat_id or (card.place.direct and place.direct)
    )


def _alike(one: Turn, other: Turn) -> bool:
    return all(
        getattr(one, name) == getattr(other, name) for name in ("host", "person", "place", "job")
    )


def _can_share(tx: Tx, request: Request) -> bool:
    if not (isinstance(request.asked, ApprovalAsked) and is_brief(request.asked)):
        return False
    return not any(hooks.approval_subject(Words(), request) for hooks in tx.hooks)


def _has_room(batch: list[Request], new: Request) -> bool:
    """Once anything on a card is decided, its reader may have left: an edit would tell nobody."""
    if any(each.settled or each.decided_in or each.copies != new.copies for each in batch):
        return False
    asked = [each.asked for each in (*batch, new) if isinstance(each.asked, ApprovalAsked)]
    length = sum(len(each.said + each.action.target + each.action.detail) for each in asked)
    return len({each.quorums for each in asked}) == 1 and len(asked) <= MOST and length <= LONGEST

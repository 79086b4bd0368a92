"""The desired state of every card. Delivery makes the chats match it."""

from dataclasses import dataclass, replace

from sqlalchemy import bindparam

from cards.card import Button, Card
from cards.wording import Words
from gateway.model import Person, Place, new_code, new_id
from gateway.store.rows import AWAITED, ORDINARY, SPARE, DesiredCard, Document, StoredButton
from gateway.store.tables import desired_cards, stored_buttons
from gateway.store.transaction import Tx
from gateway.views.actions import stored_form
from host_agent.api.values import File
from storage.statements import Statement

_C = desired_cards.c
_HERE = _C.channel == bindparam("on"), _C.chat == bindparam("within")
_ORDINARY = desired_cards.all.where(_C.state == "due", *_HERE, _C.rank == ORDINARY)
# A new revision, so that a send that is being refused at this moment is tried again too.
_RELEASE = Statement(
    desired_cards.table.update()
    .where(_C.state.in_(["held", "due"]), *_HERE, _C.withheld_from == "")
    .values(state="due", revision=_C.revision + 1)
)


@dataclass(frozen=True)
class Chat:
    """One chat of one channel. As a signal, it says that it has cards to deliver."""

    channel: str
    chat: str


@dataclass(frozen=True)
class FileWanted:
    """The signal that a card waits for a file from this workstation."""

    host: str


@dataclass(frozen=True)
class Audience:
    """Whom a card is for, and what its buttons apply to."""

    place: Place
    words: Words
    session: str | None = None
    presser: str | None = None  # who alone may press; else each action decides for itself
    withheld_from: str = ""  # the person whose direct chat it is, until an admin confirms them

    @classmethod
    def of(cls, person: Person, place: Place, session: str | None = None) -> "Audience":
        waits = place.direct and person.standing == "unconfirmed"
        return cls(place, person.words(place), session, withheld_from=person.id if waits else "")


def post(
    tx: Tx,
    to: Audience,
    card: Card,
    *,
    key: str = "",
    delay: float = 0,
    document: Document | None = None,
    file: File | None = None,
    fetch_from: str | None = None,
    about: str | None = None,
) -> None:
    """Show a card, or change the one that has this key.

    Each button's action is stored, and the chat gets an opaque id for it.
    A reply to the card belongs to the session of its buttons, or else to the one it is `about`.
    """
    key = key or new_id()
    card, new_buttons = _with_button_ids(tx, to, key, card)
    stored = desired_cards.get(tx, key)
    if not stored or (stored.retired and stored.state == "shown"):
        new = DesiredCard(
            key,
            desired_cards.next_position(tx),
            to.place.channel,
            to.place.chat,
            to.place,
            to.words.language,
            card,
            document=document,
            file=file,
            fetch_from=fetch_from,
            not_before=tx.now + delay if delay else 0,
            session=to.session or about or "",
            withheld_from=to.withheld_from,
        )
        _revise(tx, new)
        if fetch_from:
            tx.wake(FileWanted(fetch_from))
    elif stored.card != card or stored.retired:
        _revise(tx, replace(stored, card=card, retired=False), wake=not waits(tx, stored))
    for button in new_buttons:
        stored_buttons.add(tx, button)


def close(tx: Tx, key: str, status: str) -> None:
    """Replace a card's buttons with a line on what became of it."""
    if stored := desired_cards.get(tx, key):
        _revise(tx, replace(stored, card=replace(stored.card, status=status, buttons=())))


def retire(tx: Tx, key: str, last: Card | None = None) -> None:
    """Take a card away. Where the platform cannot, it is left showing `last`."""
    if (stored := desired_cards.get(tx, key)) and not stored.retired:
        card = last or replace(stored.card, buttons=())
        retired = replace(stored, card=card, retired=True, not_before=0)
        if waits(tx, stored) and not stored.shown:  # so no send of it can be under way
            over = replace(retired, revision=stored.revision + 1, state="shown", changed_at=tx.now)
            desired_cards.save(tx, over)
        else:
            _revise(tx, retired)


def is_shown(tx: Tx, key: str) -> bool:
    return bool((stored := desired_cards.get(tx, key)) and stored.shown)


def forget(tx: Tx, key: str) -> None:
    """Leave a card as it is shown, so that the next one with its key is a new message."""
    stored_buttons.delete(tx, stored_buttons.c.desired_card == key)
    # Its row stays, under another name, so that the next one cannot get its position too:
    # delivery would take the two for one message.
    desired_cards.change(tx, desired_cards.c.id == key, id=new_id(), state="shown", retired=True)


def release(tx: Tx, chat: Chat) -> None:
    """Try again to send what a chat refused, now that someone has written there."""
    if _RELEASE.run(tx.db, on=chat.channel, within=chat.chat):
        tx.wake(chat)


def release_withheld(tx: Tx, person: str) -> None:
    for stored in desired_cards.find(tx, desired_cards.c.withheld_from == person):
        _revise(tx, replace(stored, withheld_from=""))


def waits(tx: Tx, stored: DesiredCard) -> bool:
    """Whether delivery knows of it, and will come back when its time has come."""
    return stored.state == "due" and stored.not_before > tx.now


def _revise(tx: Tx, stored: DesiredCard, *, wake: bool = True) -> None:
    if stored.card.kind == "progress" or stored.retired:
        rank = SPARE
    elif stored.card.kind in ("request", "result") and not stored.shown:
        rank = AWAITED
        if stored.card.kind == "result":
            _close_last_request_first(tx, stored)
    else:
        rank = ORDINARY
    revised = replace(stored, revision=stored.revision + 1, rank=rank, changed_at=tx.now)
    desired_cards.save(tx, replace(revised, state="held" if stored.withheld_from else "due"))
    if wake:
        tx.wake(Chat(stored.channel, stored.chat))


def _with_button_ids(tx: Tx, to: Audience, key: str, card: Card) -> tuple[Card, list[StoredButton]]:
    """The card with opaque ids, and its new buttons. Old ones stay, to answer a late press."""
    if not card.buttons:
        return card, []
    stored = stored_buttons.having(tx, desired_card=key)
    known, new = {(each.kind, each.fields): each.id for each in stored}, []

    def with_id(button: Button) -> Button:
        if (action := stored_form(button)) not in known:
            new.append(StoredButton(new_code(20), key, *action, to.session, to.presser))
            known[action] = new[-1].id
        return Button(button.label, known[action], button.style, button.asks, button.typed)

    return replace(card, buttons=tuple(tuple(map(with_id, row)) for row in card.buttons)), new


def _close_last_request_first(tx: Tx, result: DesiredCard) -> None:
    """Or the result would stand under a card that still seems to ask. It waits one send at most."""
    edits = desired_cards.all_of(tx, _ORDINARY, on=result.channel, within=result.chat)
    if requests := [each for each in edits if each.card.kind == "request"]:
        desired_cards.amend(tx, max(requests, key=lambda each: each.position).id, rank=AWAITED)

"""Hands a guest's card to the workstation's owner, if it has buttons that only they may press.

The guest's copy says who was asked, and every copy then shows what came of it.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace

from pydantic import BaseModel

from cards.card import Card
from cards.wording import Words
from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.model import Person
from gateway.store import tables
from gateway.store.rows import Document
from gateway.store.transaction import Tx
from gateway.views import handoff as views
from gateway.views.actions import Withdraw, kind_of
from gateway.views.phrases import keeping

FOLLOWED = 10  # the latest cards of one topic


class Outcome(BaseModel, frozen=True):
    """What came of a topic."""

    said: str  # a key of the wording
    values: dict[str, str] = {}
    spent: tuple[str, ...] = ()  # the actions whose buttons go; by default all of the owner's
    done: bool = True  # false if it was only turned down


class Topic(BaseModel):
    """What is known of one decision in one session."""

    cards: list[str] = []  # the keys of those that wait for it
    kinds: list[str] = []  # the kinds of action on the owner's buttons
    guest: str = ""  # who asked, if it was not the owner
    outcome: Outcome | None = None

    def concluded(self, card: Card, words: Words, kinds: Mapping[str, str] | None = None) -> Card:
        assert self.outcome
        spent = Withdraw.kind, *(self.outcome.spent or self.kinds)
        card = keeping(card, lambda each: (kinds[each.id] if kinds else kind_of(each)) not in spent)
        return replace(card, status=words(self.outcome.said, **self.outcome.values))


def post(
    tx: Tx,
    to: Audience,
    card: Card,
    *,
    key: str,
    person: str,
    redraw: Callable[[Words], Card] | None,
    document: Document | None = None,
    withdrawable: bool = True,
    once: bool = False,
) -> None:
    """Like `desired.post`, for a card about `person`'s work in `to.session`.

    `redraw` makes the card in the owner's words; without it the owner is not asked. They have one
    open card for a topic, which later ones update. A card that has its own way to decline is not
    `withdrawable`. What is done only `once` is not asked for again after it is done.
    """
    if not (to.session and (name := views.topic_of(card))):
        desired.post(tx, to, card, key=key, document=document)
        return
    session, owner = to.session, _owner(tx, to.session)
    topic, kinds = find(tx, session, name), views.owner_kinds(card)
    if topic.outcome and (key in topic.cards or (once and topic.outcome.done)):
        card = topic.concluded(usable(tx, person, session, card), to.words)
    elif person == owner.id:
        if card.status:  # it says what it waits for
            _follow(tx, session, name, Topic(cards=[key], kinds=kinds))
    elif redraw and owner.home:
        theirs, their_key = Audience.of(owner, owner.home, session), f"owner:{session}:{name}"
        if topic.outcome:
            desired.forget(tx, their_key)
        copy = redraw(theirs.words)
        copy = views.owner_card(theirs.words, copy, person, withdrawable=withdrawable)
        desired.post(tx, theirs, copy, key=their_key)
        card = views.guest_card(to.words, card, owner.id, withdrawable=withdrawable)
        _follow(tx, session, name, Topic(cards=[key, their_key], kinds=kinds, guest=person))
    else:
        card = views.without_owner_buttons(card)
    desired.post(tx, to, card, key=key, document=document)


def usable(tx: Tx, person: str, session: str, card: Card) -> Card:
    """The card with only the buttons that work for this person, and nobody else asked."""
    return card if _owner(tx, session).id == person else views.without_owner_buttons(card)


def settle(tx: Tx, session: str, name: str, outcome: Outcome, *also: str) -> None:
    """Show what came of this topic on every card that waits for it, and `also` on these."""
    topic = find(tx, session, name).model_copy(update={"outcome": outcome})
    cards, buttons = tables.desired_cards, tables.stored_buttons
    for stored in cards.find(tx, cards.c.id.in_([*topic.cards, *also])):
        on_card = buttons.find(tx, buttons.c.desired_card == stored.id)
        card = topic.concluded(stored.card, stored.words, {each.id: each.kind for each in on_card})
        desired.close(tx, stored.id, card.status)
        cards.amend(tx, stored.id, card=card)  # with the buttons that stay
    if topic.cards:
        _save(tx, session, name, topic)


def find(tx: Tx, session: str, name: str) -> Topic:
    return Topic.model_validate_json(tables.notes.read(tx, _note_id(session, name)) or "{}")


def forget(tx: Tx, session: str) -> None:
    """Delete what is known of all a session's topics."""
    tables.notes.delete(tx, tables.notes.keyed(_note_id(session, "")))


def _follow(tx: Tx, session: str, name: str, new: Topic) -> None:
    if not (known := find(tx, session, name)).outcome:
        earlier = [key for key in known.cards if key not in new.cards]
        kinds = sorted({*known.kinds, *new.kinds})
        cards = [*earlier, *new.cards][-FOLLOWED:]
        new = Topic(cards=cards, kinds=kinds, guest=new.guest or known.guest)
    _save(tx, session, name, new)


def _save(tx: Tx, session: str, name: str, topic: Topic) -> None:
    tables.notes.write(tx, _note_id(session, name), topic.model_dump_json())


def _note_id(session: str, name: str) -> str:
    return f"session:{session}:handoff:{name}"


def _owner(tx: Tx, session: str) -> Person:
    host = tables.hosts.one(tx, tables.sessions.one(tx, session).host)
    return tables.people.one(tx, host.owner)

"""Keeps one card for all that a person has waiting for a limit, in one chat or thread."""

from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.features.limits import views
from gateway.model import Host, Person, Place, Turn
from gateway.sessions import turns
from gateway.store import tables
from gateway.store.transaction import Tx
from gateway.views import zones

AT_ONCE = 0.5  # seconds in which the prompts behind the first join its card


def clock(tx: Tx, reader: Person, place: Place, host: Host) -> views.Clock:
    words, zone = reader.words(place), zones.of(reader, host)
    return lambda at: zones.moment(words, at, zone, tx.now)


def key_of(turn: Turn) -> str | None:
    """The card that the turn is on. Another time of lifting is news, and so another card."""
    if not (wait := turn.activity.limit):
        return None
    chat = f"{turn.place.chat_id} {turn.place.thread} {turn.person}"
    return f"limit:{turn.host} {wait.agent} {wait.lifts_at} {chat}"


def update(tx: Tx, before: Turn, after: Turn) -> None:
    was, now = key_of(before), key_of(after)
    if was and not after.activity.wait:  # the model answers, so the others are merely queued
        for other in _on_card(tx, before, was):
            if other.activity.trying:
                turns.show(tx, other.stop_waiting())
    if was and was != now:
        _draw(tx, before, was)
    if now:
        _draw(tx, after, now)


def _draw(tx: Tx, turn: Turn, key: str) -> None:
    person, host = tables.people.one(tx, turn.person), tables.hosts.one(tx, turn.host)
    to = Audience.of(person, turn.place)
    if not (waiting := _on_card(tx, turn, key)):
        desired.close(tx, key, to.words("turn.held_over"))
        return
    if (stored := tables.desired_cards.get(tx, key)) and stored.card.status:
        desired.forget(tx, key)  # it was closed, and may be far up the chat
    wait = max(filter(None, (each.activity.limit for each in waiting)), key=lambda w: w.until)
    card = views.limit_card(to.words, wait, waiting, host.name, clock(tx, person, turn.place, host))
    theirs = Audience(to.place, to.words, presser=person.id, withheld_from=to.withheld_from)
    desired.post(tx, theirs, card, key=key, delay=AT_ONCE, about=waiting[0].session)


def _on_card(tx: Tx, turn: Turn, key: str) -> list[Turn]:
    theirs = tables.turns.c.host == turn.host, tables.turns.c.person == turn.person
    return [each for each in turns.unfinished(tx, *theirs) if key_of(each) == key]

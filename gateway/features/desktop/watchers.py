"""Shows a workstation's owner who is watching it, and records that."""

from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.features.desktop import views
from gateway.features.desktop.tables import Why, viewings
from gateway.model import Host
from gateway.people import audit
from gateway.store.tables import desired_cards, people
from gateway.store.transaction import Tx
from host_agent.api.desktop import WatchingBegan


def began(tx: Tx, host: Host, event: WatchingBegan) -> None:
    record = viewings.first(tx, viewings.c.host == host.id, viewings.c.remote_id == event.viewing)
    # The watcher gets the card too, but a host's word alone reaches nobody but its owner.
    places = {host.owner: people.one(tx, host.owner).home}
    if record:
        home = people.one(tx, record.person).home
        places[record.person] = record.place if record.place.direct else home
    for reader, place in places.items():
        if place:
            to = Audience(place, people.one(tx, reader).words(place), presser=reader)
            card = views.watching(to.words, host, event)
            desired.post(tx, to, card, key=_card(host, event.viewing, reader))
    detail = "desktop, with control" if event.control else "desktop, view only"
    audit.record(tx, event.person, record.place if record else None, "watched", detail, host)


def ended(
    tx: Tx, host: Host, viewing: str, person: str, why: Why, by: str = "", seconds: float = 0
) -> None:
    show_end(tx, host, viewing, person, why, by, seconds)
    detail = f"desktop, {why}" + (f" by {by}" if by else "")
    audit.record(tx, person, None, "left", detail, host)


def show_end(
    tx: Tx, host: Host, viewing: str, person: str, why: Why, by: str = "", seconds: float = 0
) -> None:
    for reader in {host.owner, person}:
        shown = desired_cards.get(tx, _card(host, viewing, reader))
        if shown and (shown.card.buttons or seconds):  # still open, or now known to the second
            card = views.watched(shown.words, host.name, person, why, by, seconds)
            desired.post(tx, Audience(shown.place, shown.words), card, key=shown.id)


def _card(host: Host, viewing: str, reader: str) -> str:
    return f"watching {host.id} {viewing} {reader}"

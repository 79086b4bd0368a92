"""A viewing's life: its link is offered, spent once, and honoured until it ends."""

import secrets
from dataclasses import dataclass, replace

from sqlalchemy import select

from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.features.desktop import views, watchers
from gateway.features.desktop.tables import Viewing, Why, viewings
from gateway.model import Host, Person, Place
from gateway.people import access, audit
from gateway.sessions import outbox
from gateway.store.rows import Note
from gateway.store.tables import desired_cards, hosts, notes, people
from gateway.store.transaction import Tx
from host_agent.api.desktop import UNUSED_SECONDS, Ending, Opened, StopViewing
from relay.connection import is_loopback
from relay.private import hash_secret
from storage.records import Condition

LINK_SECONDS = 120
CHECK_SECONDS = 1
_ADDRESS = "desktop address"


@dataclass(frozen=True)
class LinkOffered:
    """The signal that there is a viewing whose expiry has to be watched."""


class NotAdmittedError(Exception):
    """Its text is the cause, which the browser has wording for."""


def note_address(tx: Tx, url: str) -> None:
    """Stores the viewer's address, for the cards that follow from a workstation's events."""
    notes.save(tx, Note(_ADDRESS, url))


def is_only_local(tx: Tx) -> bool:
    note = notes.get(tx, _ADDRESS)
    return note is not None and is_loopback(note.value)


def offer(tx: Tx, person: Person, place: Place, host: Host, opened: Opened, url: str) -> None:
    # In hex, which no chat takes for markup or for the end of a sentence.
    secret, expires_at = secrets.token_hex(16), tx.now + LINK_SECONDS
    key, seconds = hash_secret(secret), opened.total_seconds
    viewing = Viewing(key, host.id, opened.viewing, person.id, place, seconds, expires_at)
    viewings.save(tx, viewing)
    to = Audience.of(person, person.in_private(place))
    # Browsers send a fragment to no server, so neither a proxy's log nor a preview has the secret.
    card = views.link(to.words, host.name, f"{url}/desktop/#{secret}", opened.control)
    desired.post(tx, to, card, key=_link_card(viewing))
    tx.wake(LinkOffered())


def spend(tx: Tx, secret: str) -> tuple[str, Host]:
    """Exchanges a link's secret for a token."""
    if not (viewing := viewings.get(tx, hash_secret(secret))):
        raise NotAdmittedError("unknown")
    if viewing.pass_hash:
        raise NotAdmittedError("spent")
    _require_live(tx, viewing)
    token, host = secrets.token_urlsafe(32), hosts.one(tx, viewing.host)
    expires_at = tx.now + UNUSED_SECONDS + viewing.seconds
    viewings.save(
        tx, replace(viewing, state="spent", pass_hash=hash_secret(token), expires_at=expires_at)
    )
    _withdraw_link(tx, viewing, "spent")
    audit.record(tx, viewing.person, viewing.place, "opened", "desktop link", host)
    return token, host


def admit(tx: Tx, token: str) -> Viewing:
    """The viewing that this token is good for, at this moment."""
    if not (viewing := viewings.first(tx, viewings.c.pass_hash == hash_secret(token))):
        raise NotAdmittedError("unknown")
    _require_live(tx, viewing)
    return viewing


def is_allowed(tx: Tx, viewing: str) -> bool:
    return any(not _why_over(tx, each) for each in live(tx, viewings.c.id == viewing))


def live(tx: Tx, *where: Condition) -> list[Viewing]:
    return viewings.find(tx, viewings.c.state != "ended", *where)


def stoppable_by(tx: Tx, person: Person) -> list[Viewing]:
    """What someone may end: their own viewings, and anyone's of their workstations."""
    owned = select(hosts.c.id).where(hosts.c.owner == person.id)
    return live(tx, (viewings.c.person == person.id) | viewings.c.host.in_(owned))


def end(tx: Tx, viewing: Viewing, why: Why) -> None:
    """Ends a viewing here. Video, which bypasses the gateway, ends with its lease."""
    viewings.save(tx, replace(viewing, state="ended", why=why))
    if viewing.state == "offered":
        _withdraw_link(tx, viewing, why)


def show_stops(tx: Tx, host: Host, by: str = "") -> None:
    """Closes the cards of stopped viewings, which an offline workstation cannot confirm."""
    for each in viewings.find(tx, viewings.c.host == host.id, viewings.c.why == "stopped"):
        watchers.show_end(tx, host, each.remote_id, each.person, "stopped", by)


def record_end(tx: Tx, host: str, remote_id: str, why: Ending) -> None:
    """Ends the viewing that its workstation says is over."""
    for viewing in live(tx, viewings.c.host == host, viewings.c.remote_id == remote_id):
        end(tx, viewing, why)


def expire(tx: Tx) -> float | None:
    """Ends what has lapsed, and returns the seconds until that is next needed."""
    for viewing in (found := live(tx)):
        if why := _why_over(tx, viewing):
            end(tx, viewing, why)
            _enforce(tx, viewing, why)
        elif viewing.state == "offered":
            _forget_secret(tx, viewing)
    return CHECK_SECONDS if found else None


def _why_over(tx: Tx, viewing: Viewing) -> Why | None:
    host, person = hosts.one(tx, viewing.host), people.one(tx, viewing.person)
    if host.revoked:
        return "revoked"
    allowed = host.owner == person.id or access.projects(tx, person, viewing.place, host, "prompt")
    if not (allowed and access.has_role(person, "member")):
        return "barred"
    if tx.now >= viewing.expires_at:
        return "expired" if viewing.state == "offered" else "time_limit"
    return None


def _require_live(tx: Tx, viewing: Viewing) -> None:
    if why := viewing.why or _why_over(tx, viewing):
        raise NotAdmittedError(why)


def _enforce(tx: Tx, viewing: Viewing, why: Why) -> None:
    host = hosts.one(tx, viewing.host)
    if why == "barred":
        outbox.order_as_owner(tx, host.id, StopViewing(viewing=viewing.remote_id))
    elif why == "revoked" and viewing.state == "spent":  # its journal will never be read again
        watchers.ended(tx, host, viewing.remote_id, viewing.person, why)


def _forget_secret(tx: Tx, viewing: Viewing) -> None:
    """Once the chat has the link, the stored card loses it, without that counting as a change."""
    shown = desired_cards.get(tx, _link_card(viewing))
    if shown and shown.state == "shown" and shown.card.body:
        desired_cards.save(tx, replace(shown, card=replace(shown.card, body=())))


def _withdraw_link(tx: Tx, viewing: Viewing, why: str) -> None:
    if not (shown := desired_cards.get(tx, _link_card(viewing))):
        return
    to = Audience.of(people.one(tx, viewing.person), shown.place)
    card = views.dead_link(to.words, hosts.one(tx, viewing.host).name, why)
    if why == "spent":  # the card of who is watching takes its place
        desired.retire(tx, _link_card(viewing), card)
    else:
        desired.post(tx, to, card, key=_link_card(viewing))


def _link_card(viewing: Viewing) -> str:
    return f"link {viewing.id}"

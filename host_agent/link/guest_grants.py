"""An Always that a guest gave, and a mode that a guest set, last only as long as their share."""

from dataclasses import dataclass, replace

from host_agent.api.values import Actor, Mode
from host_agent.policy import lowest
from host_agent.store import sessions
from host_agent.store.transaction import Transaction
from host_agent.workstation.rights import Rights


@dataclass(frozen=True)
class _FromGuests:
    rules: tuple[tuple[Actor, str], ...] = ()  # each Always, with the guest who gave it
    mode_set_by: Actor | None = None
    owners_mode: Mode | None = None  # before a guest set it: the owner's choice, or the default


_FROM_GUESTS = sessions.Attribute("from_guests", _FromGuests, _FromGuests())


def grant(rights: Rights, tx: Transaction, session: str, actor: Actor, rule: str) -> None:
    sessions.grant(tx, session, rule)
    if actor.person != rights.owner:
        given = _FROM_GUESTS.of(sessions.get(tx, session))
        _FROM_GUESTS.set(tx, session, replace(given, rules=(*given.rules, (actor, rule))))


def revoke(tx: Transaction, session: str, rule: str) -> None:
    """Takes it back, whoever gave it and however often."""
    record = sessions.get(tx, session)
    for _ in range(record.always.count(rule)):
        sessions.revoke(tx, session, rule)
    given = _FROM_GUESTS.of(record)
    left = tuple(each for each in given.rules if each[1] != rule)
    _FROM_GUESTS.set(tx, session, replace(given, rules=left))


def note_mode(rights: Rights, tx: Transaction, session: str, actor: Actor, before: Mode) -> None:
    """That person has just set the session's mode."""
    given = _FROM_GUESTS.of(sessions.get(tx, session))
    if actor.person == rights.owner:
        _FROM_GUESTS.set(tx, session, _FromGuests(given.rules))
    else:
        _FROM_GUESTS.set(tx, session, _FromGuests(given.rules, actor, given.owners_mode or before))


def revoke_lapsed(rights: Rights, tx: Transaction) -> None:
    """Takes back what a guest could no longer give."""
    for session in _FROM_GUESTS.holders(tx):
        given, kept = _FROM_GUESTS.of(session), []
        for guest, rule in given.rules:
            if rights.may(tx, guest, "approve", session.project):
                kept.append((guest, rule))
            else:
                sessions.revoke(tx, session.id, rule)
        setter, owners = given.mode_set_by, given.owners_mode
        if setter and owners and not rights.may_set(tx, setter, session.mode, session.project):
            sessions.set_mode(tx, session.id, lowest(session.mode, owners))
            setter = owners = None
        _FROM_GUESTS.set(tx, session.id, _FromGuests(tuple(kept), setter, owners))

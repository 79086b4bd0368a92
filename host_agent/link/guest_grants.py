"""An Always that a guest gave, and a mode that a guest set, last only as long as their share."""

from dataclasses import dataclass

from host_agent.api.values import Actor, Mode
from host_agent.policy import lowest
from host_agent.store import sessions
from host_agent.store.transaction import Transaction
from host_agent.workstation.rights import Rights


@dataclass(frozen=True)
class _GuestMode:
    guest: Actor  # who set the session's present mode
    owners: Mode  # what the owner last set, or else the default


_MODE = sessions.Attribute[_GuestMode | None]("guest_mode", _GuestMode | None, None)
_RULES = sessions.Attribute("guest_rules", tuple[tuple[Actor, str], ...], ())


def grant(rights: Rights, tx: Transaction, session: str, actor: Actor, rule: str) -> None:
    sessions.grant(tx, session, rule)
    if actor.person != rights.owner:
        _RULES.set(tx, session, (*_RULES.of(sessions.get(tx, session)), (actor, rule)))


def note_mode(rights: Rights, tx: Transaction, session: str, actor: Actor, before: Mode) -> None:
    """That person has just set the session's mode."""
    earlier = _MODE.of(sessions.get(tx, session))
    set_by = _GuestMode(actor, earlier.owners if earlier else before)
    _MODE.set(tx, session, None if actor.person == rights.owner else set_by)


def revoke_lapsed(rights: Rights, tx: Transaction) -> None:
    """Takes back what a guest could no longer give."""
    for session in _RULES.holders(tx):
        given = _RULES.of(session)
        kept = tuple(each for each in given if rights.may(tx, each[0], "approve", session.project))
        for actor, rule in given:
            if (actor, rule) not in kept:
                sessions.revoke(tx, session.id, rule)
        _RULES.set(tx, session.id, kept)
    for session in _MODE.holders(tx):
        set_by = _MODE.of(session)
        if set_by and not rights.may_set(tx, set_by.guest, session.mode, session.project):
            sessions.set_mode(tx, session.id, lowest(session.mode, set_by.owners))
            _MODE.set(tx, session.id, None)

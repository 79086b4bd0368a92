"""What changes in a gateway's store when it returns from a backup.

The world has gone on since then: what waited has probably been done, and what was open has been
spent. Results that were unsent stay, since showing one twice is better than losing it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from gateway.delivery import desired
from gateway.model import ROLES, Person, new_id
from gateway.sessions import modes, outbox, requests, turns
from gateway.store import tables
from gateway.store.rows import QueuedOrder
from gateway.store.transaction import Tx
from gateway.upkeep import confirmation, removal
from host_agent.api.invokes import Prompt
from host_agent.api.sharing import SetShare


@dataclass(frozen=True)
class Revocations:
    """What the store that a restore replaces knew, if it could still be read."""

    people: Sequence[Person] = ()  # with the role that each had by then, or as removed
    hosts: Sequence[str] = ()


def predates(tx: Tx, sent_at: float) -> bool:
    """Whether a message is older than the last restore, which may have lost the record of it."""
    return 0 < sent_at < float(tables.notes.read(tx, "restored_at") or 0)


def make_safe(tx: Tx, since: Revocations) -> str:
    """Undo what a backup must not bring back. Returns the code by which an admin gets back in."""
    tables.notes.write(tx, "restored_at", str(tx.now))
    tables.notes.write(tx, "epoch", new_id())
    # Also for a workstation that had never linked, whose first link would compare nothing.
    tables.hosts.change(tx, epochs="restored", online=False)
    tables.invites.delete(tx)
    tables.link_codes.delete(tx)
    modes.forget_all(tx)  # a lower one may have been picked since
    for hooks in tx.hooks:
        hooks.restored(tx)
    for turn in turns.unfinished(tx):
        requests.void(tx, turn)
    for stored in tables.desired_cards.find(tx, tables.desired_cards.c.state != "shown"):
        if stored.card.kind == "request" and not stored.shown:
            desired.retire(tx, stored.id)
    for outgoing in tables.outbox.find(tx):
        if not _harmless(outgoing):  # its host forgets keys in time, and would obey it again
            outbox.drop(tx, outgoing)
    _revoke_again(tx, since)
    return confirmation.require(tx)


def _revoke_again(tx: Tx, since: Revocations) -> None:
    for later in since.people:
        person = tables.people.get(tx, later.id) or later
        if later.removed:
            removal.remove_person(tx, replace(person, configured=later.configured))
        elif ROLES.index(later.role) < ROLES.index(person.role):
            tables.people.save(tx, replace(person, role=later.role))
    revoked = tables.hosts.c.id.in_(since.hosts), tables.PAIRED
    for host in tables.hosts.find(tx, *revoked):
        removal.revoke_host(tx, host)


def _harmless(outgoing: QueuedOrder) -> bool:
    """Whether an order may stay: one that only takes away, or a prompt, which will be held."""
    if outgoing.name == SetShare.name:
        return not SetShare.model_validate_json(outgoing.body).share.rights
    return outgoing.name == Prompt.name or outbox.order_types()[outgoing.name].only_ends

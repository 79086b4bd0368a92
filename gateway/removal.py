"""Taking access away. It holds at the gateway at once, and on a workstation as soon as it hears."""

from dataclasses import replace

from gateway import outbox, requests, turns
from gateway.model import UNSENT, Host, Person, Place, Turn, new_id
from gateway.roster import RosterChanged
from gateway.store import tables
from gateway.store.transaction import Tx
from host_agent.api.events import TurnEnded
from host_agent.api.invokes import Stop
from host_agent.api.sharing import SetShare
from host_agent.api.values import Actor, Problem, Share


def remove_person(tx: Tx, person: Person) -> None:
    tables.accounts.delete(tx, tables.accounts.c.person == person.id)
    tables.link_codes.delete(tx, tables.link_codes.c.person == person.id)
    tables.invites.delete(tx, tables.invites.c.owner == person.id)
    tables.people.save(tx, replace(person, removed=True, home=None))
    tx.wake(RosterChanged())
    halt_work(tx, person)
    for host in tables.hosts.find(tx, ~tables.hosts.c.revoked):
        if host.owner == person.id and not host.local:
            revoke_host(tx, host)
            continue
        for share in host.offer.shares if host.offer else ():
            if share.person == person.id or host.owner == person.id:
                end_share(tx, host, share)


def halt_work(tx: Tx, person: Person) -> None:
    """Nothing more is done in this person's name."""
    for turn in turns.unfinished(tx, tables.turns.c.person == person.id):
        _stop(tx, turn)
    tables.outbox.delete(
        tx, tables.outbox.c.person == person.id, ~tables.outbox.c.name.in_(_UNDOING)
    )


def end_share(tx: Tx, host: Host, share: Share, reply_to: Place | None = None) -> None:
    """The host stops the turns that it covered."""
    host = tables.hosts.one(tx, host.id)
    assert host.offer, "shares are known from an offer"
    others = tuple(each for each in host.offer.shares if each != share)
    tables.hosts.save(tx, replace(host, offer=host.offer.model_copy(update={"shares": others})))
    ended = share.model_copy(update={"rights": ()})
    order = SetShare(key=new_id(), actor=Actor(person=host.owner), session="", share=ended)
    outbox.enqueue(tx, host.id, order, reply_to, in_line=True)


def revoke_host(tx: Tx, host: Host) -> None:
    """Its link closes, and the host then ends whatever it was running."""
    tables.hosts.save(tx, replace(host, revoked=True, online=False))
    tx.wake(RosterChanged())
    revoked = Problem(code="host_revoked", values={"host": host.name})
    for turn in turns.unfinished(tx, tables.turns.c.host == host.id):
        requests.void(tx, turn)
        turns.end(tx, turn, TurnEnded(outcome="stopped", problem=revoked))
    tables.outbox.delete(tx, tables.outbox.c.host == host.id)


_UNDOING = (Stop.name, SetShare.name)


def _stop(tx: Tx, turn: Turn) -> None:
    if turn.phase in UNSENT:
        turns.withdraw(tx, turn)
    owner = Actor(person=tables.hosts.one(tx, turn.host).owner)
    stop = Stop(key=new_id(), actor=owner, session=turn.session, turns=(turn.id,))
    outbox.enqueue(tx, turn.host, stop, None, in_line=False)

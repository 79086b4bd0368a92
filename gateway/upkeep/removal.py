"""Taking access away. It holds at the gateway at once, and on a workstation as soon as it hears."""

from dataclasses import replace

from gateway.model import UNSENT, Host, Person, Place, Turn, new_id
from gateway.people import access
from gateway.people.roster import RosterChanged
from gateway.sessions import outbox, requests, turns
from gateway.store import tables
from gateway.store.transaction import Tx
from host_agent.api.events import TurnEnded
from host_agent.api.invokes import Decide, Stop
from host_agent.api.sharing import SetShare
from host_agent.api.values import Actor, Problem, Share


def remove_person(tx: Tx, person: Person) -> None:
    tables.accounts.delete(tx, tables.accounts.c.person == person.id)
    tables.link_codes.delete(tx, tables.link_codes.c.person == person.id)
    tables.invites.delete(tx, tables.invites.c.owner == person.id)
    tables.people.save(tx, person.remove())
    tx.wake(RosterChanged())
    halt_work(tx, person)
    for host in tables.hosts.find(tx, tables.PAIRED):
        if host.owner == person.id and not host.local:
            revoke_host(tx, host)
            continue
        pending = [order.share for order in _on_the_way(tx, host) if order.share.rights]
        for share in (*(host.offer.shares if host.offer else ()), *pending):
            if share.person == person.id or host.owner == person.id:
                end_share(tx, host, share)


def halt_work(tx: Tx, person: Person) -> None:
    """Stop all that is being done in this person's name."""
    _tell_features(tx, person)
    for turn in turns.unfinished(tx, tables.turns.c.person == person.id):
        _stop(tx, turn)
    for request in requests.waiting(tx, *turns.unfinished(tx)):
        if any(person.id in names for names in request.given):  # their yes must not be one of two
            turn = tables.turns.one(tx, request.turn)
            why = f"{person.id} had approved it, and no longer may. Ask again."
            denial = Decide(request=request.remote_id, verdict="deny", reason=why)
            outbox.order_as_owner(tx, turn.host, denial, turn.session)
    still_sent = [SetShare.name, *(n for n, kind in outbox.order_types().items() if kind.only_ends)]
    c = tables.outbox.c
    tables.outbox.delete(tx, c.person == person.id, c.name.not_in(still_sent))


def end_share(tx: Tx, host: Host, share: Share, reply_to: Place | None = None) -> bool:
    """End a share, given or on its way, and return whether there was one."""
    host, found = tables.hosts.one(tx, host.id), False
    for pending in _on_the_way(tx, host):
        if pending.share.rights and pending.share.key == share.key:
            found = bool(outbox.remove(tx, pending.key))
    if host.offer and share.key in (each.key for each in host.offer.shares):
        others = tuple(each for each in host.offer.shares if each.key != share.key)
        tables.hosts.save(tx, replace(host, offer=host.offer.model_copy(update={"shares": others})))
        found = True
    if found:
        ended = share.model_copy(update={"rights": ()})
        order = SetShare(key=new_id(), actor=Actor(person=host.owner), session="", share=ended)
        outbox.enqueue(tx, host.id, order, reply_to, in_line=True)
        _withdraw_unshared(tx, host)
        _tell_features(tx, host)
    return found


def share_as_ordered(tx: Tx, host: Host, whose: Share) -> Share:
    """The share with that key, once the orders on their way have arrived. Else `whose` itself."""
    known = [*(host.offer.shares if host.offer else ()), *(o.share for o in _on_the_way(tx, host))]
    last = next((share for share in reversed(known) if share.key == whose.key), whose)
    return last if last.rights and last.lasts(tx.now) else whose


def _on_the_way(tx: Tx, host: Host) -> list[SetShare]:
    c = tables.outbox.c
    waiting = tables.outbox.find(tx, c.host == host.id, c.name == SetShare.name, by=(c.position,))
    return [SetShare.model_validate_json(each.body) for each in waiting]


def _withdraw_unshared(tx: Tx, host: Host) -> None:
    """What guests left waiting could otherwise reach the host before the news does."""
    unsent = tables.turns.c.host == host.id, tables.turns.c.phase.in_(UNSENT)
    for turn in turns.unfinished(tx, *unsent):
        person, session = tables.people.one(tx, turn.person), tables.sessions.one(tx, turn.session)
        if not access.may(tx, person, turn.place, session, "prompt"):
            _stop(tx, turn)
    decisions = tables.outbox.c.host == host.id, tables.outbox.c.name == Decide.name
    for outgoing in tables.outbox.find(tx, *decisions, tables.outbox.c.person != host.owner):
        outbox.drop(tx, outgoing)


def revoke_host(tx: Tx, host: Host) -> None:
    """Put a workstation out. Its link closes, and it then ends whatever it was running."""
    tables.hosts.save(tx, host.revoke())
    tx.wake(RosterChanged())
    revoked = Problem(code="host_revoked", values={"host": host.name})
    for turn in turns.unfinished(tx, tables.turns.c.host == host.id):
        requests.void(tx, turn)
        turns.end(tx, turn, TurnEnded(outcome="stopped", problem=revoked))
    tables.outbox.delete(tx, tables.outbox.c.host == host.id)
    _tell_features(tx, host)


def _stop(tx: Tx, turn: Turn) -> None:
    if turn.phase in UNSENT:
        turns.withdraw(tx, turn)
    outbox.order_as_owner(tx, turn.host, Stop(turns=(turn.id,)), turn.session)


def _tell_features(tx: Tx, of: Person | Host) -> None:
    for hooks in tx.hooks:
        hooks.access_changed(tx, of)

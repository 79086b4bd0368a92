"""Introduces workstations whose settings name each other, and says when that changes."""

import asyncio

from sqlalchemy import select

from gateway.links.host_link import HostLink
from gateway.links.peer_owners import report_mistakes
from gateway.model import Host
from gateway.people.roster import PresenceChanged, RosterChanged
from gateway.store.tables import hosts, people
from gateway.store.transaction import Store, Tx
from host_agent.api.mesh import Contact, Introduce
from host_agent.api.values import PeerName


async def keep_introducing(store: Store, line: HostLink) -> None:
    changed, told = asyncio.Event(), None
    changed.set()
    with (
        store.listening(RosterChanged, lambda _: changed.set()),
        store.listening(PresenceChanged, lambda _: changed.set()),
    ):
        while await changed.wait():
            changed.clear()
            await store.run(report_mistakes, line.host)
            if (now := await store.run(contacts, line.host)) != told:
                await line.ask(Introduce(contacts=now))
                told = now


def contacts(tx: Tx, host_id: str) -> tuple[Contact, ...]:
    host = hosts.one(tx, host_id)
    wanted = _wanted(host)
    names = {peer.owner for peer in wanted}
    theirs = hosts.c.owner.in_(
        [each for each in tx.db.scalars(select(people.c.id)) if each.lower() in names]
    )
    admitted = hosts.c.standing == "active"
    others = hosts.find(tx, theirs, hosts.c.id != host.id, admitted, by=(hosts.c.paired_at,))
    # Of two that go by one name, the one paired later has replaced the other.
    named = {_name(other): other for other in others}
    return tuple(
        Contact(
            name=key.name, owner=other.owner, certificate=other.certificate, online=other.online
        )
        for key, other in named.items()
        if key in wanted and _name(host) in _wanted(other) and not host.revoked
    )


def _name(host: Host) -> PeerName:
    name = host.offer.name if host.offer else ""
    return PeerName(name=name.strip().lower(), owner=host.owner.lower())


def _wanted(host: Host) -> set[PeerName]:
    peers = host.offer.peers if host.offer else ()
    return {PeerName(name=peer.name, owner=peer.owner or host.owner.lower()) for peer in peers}

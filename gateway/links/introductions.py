"""Introduces workstations whose settings name each other, and reports names that match none."""

import asyncio

from sqlalchemy import Text, func, select, type_coerce

from gateway import typed
from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.links.host_link import HostLink
from gateway.model import Host
from gateway.people.roster import PresenceChanged, RosterChanged
from gateway.store.tables import PAIRED, desired_cards, hosts, people
from gateway.store.transaction import Store, Tx
from gateway.views.phrases import notice
from host_agent.api.mesh import Contact, Introduce
from host_agent.api.values import PeerName


async def keep_introducing(store: Store, link: HostLink) -> None:
    changed, told = asyncio.Event(), None
    changed.set()
    with (
        store.listening(RosterChanged, lambda _: changed.set()),
        store.listening(PresenceChanged, lambda _: changed.set()),
    ):
        while await changed.wait():
            changed.clear()
            await store.run(report_mistakes, link.host)
            if (now := await store.run(contacts, link.host)) != told:
                await link.ask(Introduce(contacts=now))
                told = now


def contacts(tx: Tx, host_id: str) -> tuple[Contact, ...]:
    host = hosts.one(tx, host_id)
    wanted = _wanted(host)
    names = {peer.owner for peer in wanted}
    owners = [each for each in tx.db.scalars(select(people.c.id)) if each.lower() in names]
    theirs = hosts.c.owner.in_(owners), hosts.c.standing == "active"
    others = hosts.find(tx, *theirs, hosts.c.id != host.id, by=(hosts.c.paired_at,))
    # Of two that go by one name, the one paired later has replaced the other.
    named = {_name(other): other for other in others}
    return tuple(
        Contact(name=key.name, owner=each.owner, certificate=each.certificate, online=each.online)
        for key, each in named.items()
        if key in wanted and _name(host) in _wanted(each) and not host.revoked
    )


def report_mistakes(tx: Tx, host_id: str) -> None:
    """Tell the owner of each peer that can match nobody, once while its card is remembered."""
    host = hosts.one(tx, host_id)
    owner = people.one(tx, host.owner)
    if not (host.offer and host.offer.peers and owner.home):
        return
    to = Audience.of(owner, owner.home)
    present = select(people.c.id).where(people.c.standing != "removed")
    everyone = {each.lower() for each in tx.db.scalars(present)}
    for peer in host.offer.peers:
        key, named = f"peer:{host.id}:{peer.name}:{peer.owner}", peer.owner or owner.id.lower()
        facts = {"host": host.name, "peer": peer.name, "owner": named}
        if desired_cards.get(tx, key):
            continue
        if (claimants := _owners_naming(tx, host, peer.name)) and named not in claimants:
            said = to.words("mesh.other_owner", real=min(claimants), **facts)
        elif named not in everyone:
            near = typed.nearest(named, everyone)
            said = to.words("mesh.near_owner" if near else "mesh.no_owner", near=near, **facts)
        else:
            continue
        desired.post(tx, to, notice(said, "attention"), key=key)


def _owners_naming(tx: Tx, host: Host, name: str) -> set[str]:
    """The owners of the workstations of this name whose own settings name `host`."""
    # Reading every offer would be slow in a large fleet.
    named = func.lower(type_coerce(hosts.c.offer, Text)).contains(name, autoescape=True)
    return {
        other.owner.lower()
        for other in hosts.find(tx, PAIRED, hosts.c.id != host.id, named)
        if _name(other).name == name and _name(host) in _wanted(other)
    }


def _name(host: Host) -> PeerName:
    name = host.offer.name if host.offer else ""
    return PeerName(name=name.strip().lower(), owner=host.owner.lower())


def _wanted(host: Host) -> set[PeerName]:
    peers = host.offer.peers if host.offer else ()
    return {PeerName(name=peer.name, owner=peer.owner or host.owner.lower()) for peer in peers}

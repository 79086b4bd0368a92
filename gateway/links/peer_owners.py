"""Tells a workstation's owner when a peer's `owner` in its settings can match nobody."""

from sqlalchemy import Text, func, select, type_coerce

from gateway import typed
from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.model import Host
from gateway.store.tables import PAIRED, desired_cards, hosts, people
from gateway.store.transaction import Tx
from gateway.views.phrases import notice
from host_agent.api.values import PeerName


def report_mistakes(tx: Tx, host_id: str) -> None:
    """Tell the owner of each peer that can match nobody, once while its card is remembered."""
    host = hosts.one(tx, host_id)
    owner = people.one(tx, host.owner)
    if not (host.offer and host.offer.peers and owner.home):
        return
    to = Audience.of(owner, owner.home)
    everyone = {
        each.lower()
        for each in tx.db.scalars(select(people.c.id).where(people.c.standing != "removed"))
    }
    for peer in host.offer.peers:
        key, named = f"peer:{host.id}:{peer.name}:{peer.owner}", peer.owner or owner.id.lower()
        facts = {"host": host.name, "peer": peer.name, "owner": named}
        if desired_cards.get(tx, key):
            continue
        if (suitors := _owners_naming(tx, host, peer.name)) and named not in suitors:
            said = to.words("mesh.other_owner", real=min(suitors), **facts)
        elif named not in everyone:
            near = typed.nearest(named, everyone)
            said = to.words("mesh.near_owner" if near else "mesh.no_owner", near=near, **facts)
        else:
            continue
        desired.post(tx, to, notice(said, "attention"), key=key)


def _owners_naming(tx: Tx, host: Host, name: str) -> set[str]:
    """The owners of the workstations of this name whose own settings name `host`."""
    assert host.offer
    own = host.offer.name.strip().lower()
    wanted = PeerName(name=own, owner=host.owner.lower())
    # Reading every offer would be slow in a large fleet.
    named = func.lower(type_coerce(hosts.c.offer, Text)).contains(name, autoescape=True)
    return {
        other.owner.lower()
        for other in hosts.find(tx, PAIRED, hosts.c.id != host.id, named)
        if other.offer and other.offer.name.strip().lower() == name
        for peer in other.offer.peers
        if PeerName(name=peer.name, owner=peer.owner or other.owner.lower()) == wanted
    }

"""Who did what, where and when."""

from dataclasses import replace
from typing import Any

from gateway.model import AuditEntry, Host, Person, Place, Session, new_id
from gateway.store import tables
from gateway.store.rows import Outgoing
from gateway.store.transaction import Tx
from host_agent.api.invokes import Order

LONGEST_DETAIL = 2000


def record(
    tx: Tx,
    person: str,
    place: Place | None,
    action: str,
    detail: str = "",
    on: Session | Host | None = None,
) -> None:
    host = tables.hosts.one(tx, on.host) if isinstance(on, Session) else on
    entry = AuditEntry(
        new_id(),
        tables.audit.next_position(tx),
        tx.now,
        person,
        action,
        place.chat_id if place else "",
        host.id if host else "",
        (on.setup_on(host).project or "") if host and isinstance(on, Session) else "",
        detail[:LONGEST_DETAIL],
    )
    tables.audit.save(tx, entry)


def record_order(tx: Tx, outgoing: Outgoing, order: Order[Any]) -> None:
    if order.deed:
        what = order.model_dump_json(exclude={"key", "actor", "session"}, exclude_defaults=True)
        on = tables.sessions.get(tx, order.session) or tables.hosts.one(tx, outgoing.host)
        record(tx, order.actor.person, outgoing.place, order.deed, f"{order.name} {what}", on)


def visible(tx: Tx, reader: Person, most: int) -> list[AuditEntry]:
    """One's own deeds and workstations in full; to an admin, the rest without its contents."""
    audit, hosts = tables.audit, tables.hosts
    owned = [host.id for host in hosts.find(tx, hosts.c.owner == reader.id)]
    theirs = (audit.c.person == reader.id) | audit.c.host.in_(owned)
    where = () if reader.role == "admin" else (theirs,)
    return [
        entry
        if entry.person == reader.id or entry.host in ("", *owned)
        else replace(entry, project="", detail="")
        for entry in audit.find(tx, *where, by=(audit.c.position.desc(),), limit=most)
    ]

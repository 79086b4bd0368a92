"""Who did what, where and when."""

from dataclasses import replace
from typing import Any

from gateway.model import AuditEntry, Host, Person, Place, Session, Turn, new_id
from gateway.store import tables
from gateway.store.rows import QueuedOrder
from gateway.store.transaction import Tx
from host_agent.api.events import ToolCalled, ToolFinished
from host_agent.api.invokes import Order
from host_agent.api.sharing import SetShare

LONGEST_DETAIL = 2000


def record(
    tx: Tx,
    person: str,
    place: Place | None,
    action: str,
    detail: str = "",
    on: Session | Host | None = None,
    key: str = "",
) -> None:
    host = tables.hosts.one(tx, on.host) if isinstance(on, Session) else on
    entry = AuditEntry(
        id=key or new_id(),
        position=tables.audit.next_position(tx),
        at=tx.now,
        person=person,
        action=action,
        where=place.chat_id if place else "",
        host=host.id if host else "",
        project=(on.setup_on(host).project or "") if host and isinstance(on, Session) else "",
        detail=detail[:LONGEST_DETAIL],
    )
    tables.audit.save(tx, entry)


def record_order(tx: Tx, outgoing: QueuedOrder, order: Order[Any]) -> None:
    if deed := order.deed:
        if isinstance(order, SetShare) and not order.share.rights:
            deed = "unshared"
        fields = order.model_dump(exclude={"key", "actor", "session"}, exclude_defaults=True)
        on = tables.sessions.get(tx, order.session) or tables.hosts.one(tx, outgoing.host)
        record(tx, order.actor.person, outgoing.place, deed, _flat(order.name, fields), on)


def record_tool(tx: Tx, turn: Turn, event: ToolCalled | ToolFinished) -> None:
    """Record a tool call: as tried, until it is known to have succeeded."""
    key = f"{turn.id} {event.call}"
    if isinstance(event, ToolCalled):
        session = tables.sessions.one(tx, turn.session)
        record(tx, turn.person, turn.place, "tried", f"{event.tool} {event.summary}", session, key)
    elif event.ok:
        tables.audit.amend(tx, key, action="ran")


def _flat(name: str, value: object) -> str:
    if isinstance(value, dict):
        return " ".join([name, *(_flat(key, inner) for key, inner in value.items() if inner)])
    return f"{name}={','.join(map(str, value)) if isinstance(value, tuple) else value}"


def visible(tx: Tx, reader: Person, most: int, before: float) -> list[AuditEntry]:
    """One's own actions and workstations in full; to an admin, the rest without its contents."""
    audit, hosts = tables.audit, tables.hosts
    owned = [host.id for host in hosts.find(tx, hosts.c.owner == reader.id)]
    theirs = (audit.c.person == reader.id) | audit.c.host.in_(owned)
    where = () if reader.role == "admin" else (theirs,)
    found = audit.find(tx, *where, audit.c.at <= before, by=(audit.c.position.desc(),), limit=most)
    return [
        entry
        if entry.person == reader.id or entry.host in ("", *owned)
        else replace(entry, project="", detail="")
        for entry in found
    ]

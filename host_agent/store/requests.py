"""Approvals and questions as they are stored: open, then settled exactly once."""

import time
from dataclasses import asdict, dataclass, field

from sqlalchemy import insert, select, update

from host_agent.api.events import RequestSettled, Settlement
from host_agent.store.tables import requests
from host_agent.store.transaction import Transaction


@dataclass(frozen=True)
class RequestRecord:
    id: str
    session: str
    turn: str
    rule: str = ""
    questions: int = 0
    settlement: Settlement | None = None
    settled_by: str | None = None
    created: float = field(default_factory=time.time)


def find(tx: Transaction, request: str) -> RequestRecord | None:
    row = tx.execute(select(requests).where(requests.c.id == request)).first()
    return None if row is None else RequestRecord(*row)


def find_open(tx: Transaction, request: str) -> RequestRecord | None:
    found = find(tx, request)
    return found if found and found.settlement is None else None


def add(tx: Transaction, request: RequestRecord) -> None:
    tx.execute(insert(requests), asdict(request))


def settle(tx: Transaction, settled: RequestSettled) -> None:
    """Does nothing to a request that is settled already."""
    if request := find_open(tx, settled.request):
        outcome = {"settlement": settled.settlement, "settled_by": settled.by}
        tx.execute(update(requests).where(requests.c.id == request.id), outcome)
        tx.append(request.session, request.turn, settled)


def void(tx: Transaction, turn: str | None = None) -> None:
    """Void the open requests of one turn, or of all."""
    whose = [] if turn is None else [requests.c.turn == turn]
    still_open = select(requests.c.id).where(requests.c.settlement.is_(None), *whose)
    for request in tx.execute(still_open).scalars().all():
        settle(tx, RequestSettled(request=request, settlement="void"))

"""Approvals and questions as they are stored: open, then settled exactly once."""

import time

from pydantic import BaseModel, ConfigDict
from sqlalchemy import bindparam, insert, select

from host_agent.api.events import RequestSettled, Settlement
from host_agent.api.values import Quorum
from host_agent.store.tables import requests
from host_agent.store.transaction import Transaction

_OPEN = select(requests.c.id).where(requests.c.settlement.is_(None))
_OPEN_IN_TURN = _OPEN.where(requests.c.turn == bindparam("turn"))


class RequestRecord(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str
    session: str
    turn: str
    expires_at: float
    rule: str = ""
    questions: int = 0  # none, for an approval
    quorums: tuple[Quorum, ...] = ()  # none, for questions
    given: tuple[tuple[str, ...], ...] = ()  # for each quorum, who has approved
    settlement: Settlement | None = None
    settled_by: str = ""


def find(tx: Transaction, request: str) -> RequestRecord | None:
    record = tx.execute(select(requests.c.record).where(requests.c.id == request)).scalar()
    return None if record is None else RequestRecord.model_validate(record)


def find_open(tx: Transaction, request: str) -> RequestRecord | None:
    found = find(tx, request)
    return found if found and found.settlement is None else None


def save(tx: Transaction, request: RequestRecord) -> None:
    row = request.model_dump(include={"id", "turn", "settlement"})
    row |= {"record": request.model_dump(mode="json"), "changed": time.time()}
    tx.execute(insert(requests).prefix_with("OR REPLACE"), row)


def settle(tx: Transaction, settled: RequestSettled) -> None:
    """Does nothing to a request that is settled already."""
    if request := find_open(tx, settled.request):
        save(
            tx,
            request.model_copy(update={"settlement": settled.settlement, "settled_by": settled.by}),
        )
        tx.append(request.session, request.turn, settled)


def void(tx: Transaction, turn: str | None = None) -> None:
    """Void the open requests of one turn, or of all."""
    still_open = tx.execute(_OPEN) if turn is None else tx.execute(_OPEN_IN_TURN, {"turn": turn})
    for request in still_open.scalars().all():
        settle(tx, RequestSettled(request=request, settlement="void"))

"""Approvals and questions as they are stored: open, then settled exactly once."""

from pydantic import BaseModel, ConfigDict
from sqlalchemy import bindparam

from host_agent.api.events import RequestSettled, Settlement
from host_agent.api.values import Quorum
from host_agent.store import tables, turn_record
from host_agent.store.transaction import Transaction
from storage.records import Records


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
    settled: RequestSettled | None = None  # with the reason and the answers
    call: str = ""  # the tool call that it is about, where that is known
    fingerprint: str = ""  # of what it asks
    inherited: bool = False  # from the last host, and not asked of this one yet


_requests = Records(
    RequestRecord,
    tables.metadata,
    "requests",
    "settlement",
    "turn",
    part_of={"turn": turn_record.records},
)
find, add = _requests.get, _requests.add

_OPEN = _requests.all.where(_requests.c.settlement.is_(None))
_OPEN_IN_TURN = _OPEN.where(_requests.c.turn == bindparam("turn"))


def find_open(tx: Transaction, request: str) -> RequestRecord | None:
    found = find(tx, request)
    return found if found and found.settlement is None else None


def note_approvals(tx: Transaction, request: str, given: tuple[tuple[str, ...], ...]) -> None:
    _requests.amend(tx, request, given=given)


def settle(tx: Transaction, settled: RequestSettled) -> None:
    """Does nothing to a request that is settled already."""
    if request := find_open(tx, settled.request):
        outcome = {"settlement": settled.settlement, "settled_by": settled.by, "settled": settled}
        _requests.amend(tx, request.id, **outcome)
        tx.append(request.session, request.turn, settled)


def inherit(tx: Transaction, turn: str) -> None:
    """The turn goes on under a new host, and its agent will ask again what it has no answer to.

    A decision is kept for that only if it names its call: the same words may be a new request.
    """
    column = _requests.c
    reusable = column.settlement.is_(None) | ((column.call != "") & (column.settlement != "void"))
    _requests.change(tx, column.turn == turn, reusable, inherited=True)


def take_inherited(tx: Transaction, turn: str, call: str, fingerprint: str) -> RequestRecord | None:
    column = _requests.c
    same = column.turn == turn, column.call == call, column.fingerprint == fingerprint
    if found := _requests.first(tx, *same, column.inherited):
        _requests.amend(tx, found.id, inherited=False)
    return found


def disinherit(tx: Transaction, turn: str) -> None:
    """Whatever has not been asked again by now is no longer wanted."""
    unclaimed = _requests.c.turn == turn, _requests.c.inherited
    for request in _requests.find(tx, *unclaimed):
        settle(tx, RequestSettled(request=request.id, settlement="void"))
    _requests.change(tx, *unclaimed, inherited=False)


def void(tx: Transaction, turn: str | None = None) -> None:
    """Void the open requests of one turn, or of all."""
    for request in _requests.all_of(tx, _OPEN if turn is None else _OPEN_IN_TURN, turn=turn):
        settle(tx, RequestSettled(request=request.id, settlement="void"))

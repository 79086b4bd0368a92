"""What each turn has used: one row, written again after every call to the model."""

from dataclasses import asdict, dataclass
from datetime import date, timedelta
from typing import Literal

from sqlalchemy import ColumnElement, bindparam, delete, func, insert, select

from host_agent.api.events import TurnEnded
from host_agent.api.spending import Total
from host_agent.api.values import Usage
from host_agent.features.usage.tables import ledger, raises
from host_agent.store import sessions
from host_agent.store.sessions import SessionRecord
from host_agent.store.transaction import Transaction
from host_agent.store.turns import TurnRecord

KEPT = timedelta(days=400)
TURNS_IN_A_RATE = 20

TOKENS = ledger.c.input_tokens + ledger.c.output_tokens
CHARGED = func.coalesce(ledger.c.cost_usd, ledger.c.estimate_usd)
SUMS = func.count(), func.sum(TOKENS), func.sum(ledger.c.cost_usd), func.count(ledger.c.cost_usd)

_RECORD = insert(ledger).prefix_with("OR REPLACE")
_LATEST_PRICED = (
    select(ledger.c.cost_usd, TOKENS)
    .where(ledger.c.harness == bindparam("harness"), ledger.c.model == bindparam("model"))
    .where(ledger.c.cost_usd.is_not(None))
    .order_by(ledger.c.position.desc())
    .limit(TURNS_IN_A_RATE)
)
_FORGET = tuple(delete(each).where(each.c.day < bindparam("day")) for each in (ledger, raises))


@dataclass(frozen=True)
class Payer:
    """Whose budgets a turn draws on."""

    turn: str
    session: str  # a worker's turns are booked to its lead
    person: str
    day: str


@dataclass(frozen=True)
class Account(Payer):
    """What a turn's usage is booked to."""

    project: str
    harness: str
    model: str


def payer_of(tx: Transaction, turn: TurnRecord, today: date) -> Payer:
    session = sessions.find(tx, turn.session)
    booked_to = (session and session.parent) or turn.session
    return Payer(turn.id, booked_to, turn.person, today.isoformat())


def account_of(tx: Transaction, turn: TurnRecord, session: SessionRecord, today: date) -> Account:
    payer = asdict(payer_of(tx, turn, today))
    return Account(**payer, project=session.project, harness=session.harness, model=session.model)


def record(tx: Transaction, account: Account, usage: Usage, rate: float | None) -> None:
    estimate = rate and rate * (usage.input_tokens + usage.output_tokens)
    row = asdict(account) | usage.model_dump() | {"estimate_usd": estimate}
    tx.execute(_RECORD, row)


def usage_of(tx: Transaction, turn: str) -> Usage | None:
    row = tx.execute(select(ledger).where(ledger.c.turn == turn)).first()
    return None if row is None else Usage.model_validate(row, from_attributes=True)


def with_usage(tx: Transaction, turn: str, ended: TurnEnded) -> TurnEnded:
    """For a turn that died with its host."""
    return ended.model_copy(update={"usage": usage_of(tx, turn)})


def day_of(tx: Transaction, turn: str) -> date:
    """On which it was first booked, or else today."""
    day = tx.execute(select(ledger.c.day).where(ledger.c.turn == turn)).scalar()
    return date.fromisoformat(day) if day else date.today()


def rate_for(tx: Transaction, account: Account) -> float | None:
    """Dollars a token, in the latest priced turns of the same harness and model."""
    rows = tx.execute(_LATEST_PRICED, {"harness": account.harness, "model": account.model}).all()
    tokens = sum(row[1] for row in rows)
    return sum(row[0] for row in rows) / tokens if tokens else None


def total(tx: Transaction, *among: ColumnElement[bool]) -> Total:
    return _total("", *tx.execute(select(*SUMS).where(*among)).one())


def totals(
    tx: Transaction, by: Literal["person", "project", "day"], *among: ColumnElement[bool]
) -> tuple[Total, ...]:
    name = ledger.c[by]
    order = name if by == "day" else func.sum(TOKENS)
    rows = tx.execute(select(name, *SUMS).where(*among).group_by(name).order_by(order.desc()))
    return tuple(_total(*row) for row in rows)


def forget(tx: Transaction, today: date) -> None:
    for statement in _FORGET:
        tx.execute(statement, {"day": (today - KEPT).isoformat()})


def _total(name: str, turns: int, tokens: int | None, cost: float | None, priced: int) -> Total:
    return Total(name=name, turns=turns, tokens=tokens or 0, cost_usd=cost, unpriced=turns - priced)

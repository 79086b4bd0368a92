"""What each turn has used: one row, written again after every call to the model."""

from dataclasses import asdict, dataclass
from datetime import date, timedelta
from typing import Literal

from sqlalchemy import ColumnElement, Index, bindparam, func, literal_column, select

from host_agent.api.events import TurnEnded
from host_agent.api.spending import Total
from host_agent.api.values import Usage
from host_agent.store import sessions
from host_agent.store.sessions import SessionRecord
from host_agent.store.tables import metadata
from host_agent.store.transaction import Transaction
from host_agent.store.turns import TurnRecord
from storage.records import Records
from storage.statements import Statement

KEPT = timedelta(days=400)
TURNS_IN_A_RATE = 20


@dataclass(frozen=True)
class Payer:
    """Whose budgets a turn draws on."""

    turn: str
    session: str  # a worker's turns are booked to its lead
    person: str
    day: str  # the ISO date on which the turn began


@dataclass(frozen=True)
class Account(Payer):
    """What a turn's usage is booked to."""

    project: str
    harness: str
    model: str


@dataclass(frozen=True)
class Entry(Account):
    """A row of the ledger. It outlasts its turn and its session."""

    input_tokens: int
    output_tokens: int
    cost_usd: float | None
    estimate_usd: float | None  # stands in for an unknown cost in budgets, and is never shown


entries = Records(Entry, metadata, "ledger", "day", "session", key="turn")
c = entries.c
Index("ledger_priced", c.harness, c.model, sqlite_where=c.cost_usd.is_not(None))

TOKENS = c.input_tokens + c.output_tokens
CHARGED = func.coalesce(c.cost_usd, c.estimate_usd)
SUMS = func.count(), func.sum(TOKENS), func.sum(c.cost_usd), func.count(c.cost_usd)
_LATEST_PRICED = Statement(
    select(c.cost_usd, TOKENS)
    .where(c.harness == bindparam("harness"), c.model == bindparam("model"))
    .where(c.cost_usd.is_not(None))
    .order_by(literal_column("rowid").desc())
    .limit(TURNS_IN_A_RATE)
)
_FORGET = Statement(entries.table.delete().where(c.day < bindparam("first")))


def payer_of(tx: Transaction, turn: TurnRecord, today: date) -> Payer:
    session = sessions.find(tx, turn.session)
    booked_to = (session and session.parent) or turn.session
    return Payer(turn.id, booked_to, turn.person, today.isoformat())


def account_of(tx: Transaction, turn: TurnRecord, session: SessionRecord, today: date) -> Account:
    payer = asdict(payer_of(tx, turn, today))
    return Account(**payer, project=session.project, harness=session.harness, model=session.model)


def record(tx: Transaction, account: Account, usage: Usage, rate: float | None) -> None:
    estimate = rate and rate * (usage.input_tokens + usage.output_tokens)
    entries.save(tx, Entry(**asdict(account), **usage.model_dump(), estimate_usd=estimate))


def usage_of(tx: Transaction, turn: str) -> Usage | None:
    entry = entries.get(tx, turn)
    return Usage.model_validate(entry, from_attributes=True) if entry else None


def with_usage(tx: Transaction, turn: str, ended: TurnEnded) -> TurnEnded:
    """Adds what was booked to the ending of a turn that died with its host."""
    return ended.model_copy(update={"usage": usage_of(tx, turn)})


def day_of(tx: Transaction, turn: str) -> date:
    """The day on which a turn was first booked, or else today."""
    entry = entries.get(tx, turn)
    return date.fromisoformat(entry.day) if entry else date.today()


def rate_for(tx: Transaction, account: Account) -> float | None:
    """Dollars a token, in the latest priced turns of the same harness and model."""
    rows = _LATEST_PRICED.rows(tx.db, harness=account.harness, model=account.model)
    tokens = sum(row[1] for row in rows)
    return sum(row[0] for row in rows) / tokens if tokens else None


def total(tx: Transaction, *among: ColumnElement[bool]) -> Total:
    return _total("", *tx.execute(select(*SUMS).where(*among)).one())


def totals(
    tx: Transaction, by: Literal["person", "project", "day"], *among: ColumnElement[bool]
) -> tuple[Total, ...]:
    name = c[by]
    order = name if by == "day" else func.sum(TOKENS)
    rows = tx.execute(select(name, *SUMS).where(*among).group_by(name).order_by(order.desc()))
    return tuple(_total(*row) for row in rows)


def forget(tx: Transaction, today: date) -> None:
    _FORGET.run(tx.db, first=(today - KEPT).isoformat())


def _total(name: str, turns: int, tokens: int | None, cost: float | None, priced: int) -> Total:
    return Total(name=name, turns=turns, tokens=tokens or 0, cost_usd=cost, unpriced=turns - priced)

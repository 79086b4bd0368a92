"""What the agent has said in each running turn, so that a crash loses none of it."""

from collections.abc import Iterable
from itertools import groupby

from sqlalchemy import Row, bindparam, delete, insert, select, update

from host_agent.store.tables import passages
from host_agent.store.transaction import Transaction

_ADD = insert(passages)
_OF_TURN = passages.c.turn == bindparam("of")
_READ = select(passages.c.number, passages.c.text).where(_OF_TURN).order_by(passages.c.position)
_FORGET = delete(passages).where(_OF_TURN)


def extend(tx: Transaction, turn: str, number: int, text: str) -> None:
    tx.execute(_ADD, {"turn": turn, "number": number, "text": text, "shown": False})


def of_turn(tx: Transaction, turn: str) -> list[str]:
    return _joined(tx.execute(_READ, {"of": turn}).all())


def take_unshown(tx: Transaction, turn: str) -> list[str]:
    """Those that have not gone with a request yet."""
    rows = tx.execute(_READ.where(~passages.c.shown), {"of": turn}).all()
    tx.execute(update(passages).where(_OF_TURN).values(shown=True), {"of": turn})
    return _joined(rows)


def forget(tx: Transaction, turn: str) -> None:
    tx.execute(_FORGET, {"of": turn})


def _joined(rows: Iterable[Row[int, str]]) -> list[str]:
    return ["".join(text for _, text in run) for _, run in groupby(rows, lambda row: row[0])]

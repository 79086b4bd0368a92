"""What the agent has said in each running turn, so that a crash loses none of it."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import groupby

from sqlalchemy import bindparam

from host_agent.store import tables, turn_record
from host_agent.store.transaction import Transaction
from storage.records import Records
from storage.statements import Statement


@dataclass(frozen=True)
class _Part:
    position: int
    turn: str
    number: int  # of the passage, which is written in several parts
    text: str
    shown: bool = False  # it has gone with a request


_parts = Records(
    _Part,
    tables.metadata,
    "passages",
    "turn",
    key="position",
    part_of={"turn": turn_record.records},
)
_FORGET = Statement(_parts.table.delete().where(_parts.c.turn == bindparam("turn")))


def extend(tx: Transaction, turn: str, number: int, text: str) -> None:
    _parts.add(tx, _Part(_parts.next_position(tx), turn, number, text))


def of_turn(tx: Transaction, turn: str) -> list[str]:
    return _joined(_parts.find(tx, _parts.c.turn == turn, by=(_parts.key,)))


def take_unshown(tx: Transaction, turn: str) -> list[str]:
    unshown = _parts.c.turn == turn, ~_parts.c.shown
    parts = _parts.find(tx, *unshown, by=(_parts.key,))
    _parts.change(tx, *unshown, shown=True)
    return _joined(parts)


def forget(tx: Transaction, turn: str) -> None:
    _FORGET.run(tx.db, turn=turn)


def _joined(parts: Iterable[_Part]) -> list[str]:
    return ["".join(each.text for each in run) for _, run in groupby(parts, lambda p: p.number)]

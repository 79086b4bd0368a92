"""How far each running turn has come, for the host that carries it on after a restart."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy import bindparam

from host_agent.store import tables, turn_record
from host_agent.store.transaction import Transaction
from storage.records import Records
from storage.statements import Statement

UNBEGUN = "unbegun"  # counts its starts, while it has done nothing that cannot be done again
BEGUN = "begun"  # takes its place; a turn of an older version has neither


@dataclass(frozen=True)
class _Count:
    id: str
    turn: str
    count: int


_counts = Records(
    _Count, tables.metadata, "progress", "turn", part_of={"turn": turn_record.records}
)
_FORGET = Statement(_counts.table.delete().where(_counts.c.turn == bindparam("turn")))


def of_turn(tx: Transaction, turn: str) -> Counter[str]:
    found = _counts.find(tx, _counts.c.turn == turn)
    return Counter({each.id.removeprefix(f"{turn} "): each.count for each in found})


def save(tx: Transaction, turn: str, counts: Mapping[str, int]) -> None:
    for name, count in counts.items():
        _counts.save(tx, _Count(f"{turn} {name}", turn, count))


def reset(tx: Transaction, turn: str) -> None:
    """It has yet to begin: the next host may start it over."""
    forget(tx, turn)
    save(tx, turn, {UNBEGUN: 1})


def begin(tx: Transaction, turn: str) -> None:
    """Has to be committed before the turn does anything that must not be done twice."""
    _counts.remove(tx, f"{turn} {UNBEGUN}")
    save(tx, turn, {BEGUN: 1})


def forget(tx: Transaction, turn: str) -> None:
    _FORGET.run(tx.db, turn=turn)

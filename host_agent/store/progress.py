"""How far each running turn has come, for the host that carries it on after a restart."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

from sqlalchemy.dialects.sqlite import insert

from host_agent.store import tables, turn_record
from host_agent.store.transaction import Transaction
from storage.records import Records

UNBEGUN = "unbegun"  # counts its starts, while it has done nothing that cannot be done again


@dataclass(frozen=True)
class _Count:
    id: str
    turn: str
    count: int


_counts = Records(
    _Count, tables.metadata, "progress", "turn", part_of={"turn": turn_record.records}
)
_SAVE = insert(_counts.table).prefix_with("OR REPLACE")


def of_turn(tx: Transaction, turn: str) -> Counter[str]:
    found = _counts.find(tx, _counts.c.turn == turn)
    return Counter({each.id.removeprefix(f"{turn} "): each.count for each in found})


def save(tx: Transaction, turn: str, counts: Mapping[str, int]) -> None:
    if rows := [{"id": f"{turn} {name}", "turn": turn, "count": n} for name, n in counts.items()]:
        tx.execute(_SAVE, rows)


def reset(tx: Transaction, turn: str) -> None:
    """It has yet to begin: the next host may start it over."""
    forget(tx, turn)
    save(tx, turn, {UNBEGUN: 1})


def begin(tx: Transaction, turn: str) -> None:
    """Has to be committed before the turn does anything that must not be done twice."""
    _counts.delete(tx, _counts.c.id == f"{turn} {UNBEGUN}")


def forget(tx: Transaction, turn: str) -> None:
    _counts.delete(tx, _counts.c.turn == turn)

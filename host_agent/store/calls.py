"""The `orca` tool calls of running turns, so that one which is sent again does not run again."""

from dataclasses import dataclass

from sqlalchemy import bindparam

from host_agent.store import tables, turn_record
from host_agent.store.transaction import Transaction
from storage.records import Records
from storage.statements import Statement


@dataclass(frozen=True)
class Call:
    id: str
    turn: str
    result: str | None = None  # as JSON; none while it may or may not have taken effect


_calls = Records(Call, tables.metadata, "calls", "turn", part_of={"turn": turn_record.records})
find = _calls.get
_FORGET = Statement(_calls.table.delete().where(_calls.c.turn == bindparam("turn")))


def claim(tx: Transaction, call: str, turn: str) -> Call | None:
    """Notes that the call may take effect from now on. Returns what was noted of it before."""
    if (earlier := _calls.get(tx, call)) is None:
        _calls.add(tx, Call(call, turn))
    return earlier


def release(tx: Transaction, call: str) -> None:
    """It has had no effect so far."""
    _calls.delete(tx, _calls.c.id == call)


def finish(tx: Transaction, call: str, turn: str, result: str) -> None:
    _calls.save(tx, Call(call, turn, result))


def forget(tx: Transaction, turn: str) -> None:
    _FORGET.run(tx.db, turn=turn)

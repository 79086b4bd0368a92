"""Turns that were cut off and went back to their queue, with what they had done by then."""

from dataclasses import dataclass

from host_agent.api.events import TurnEnded
from host_agent.store import passages, requests, tables, turn_record
from host_agent.store.transaction import Transaction
from storage.records import Records


@dataclass(frozen=True)
class _Postponed:
    turn: str
    so_far: TurnEnded


_postponed = Records(
    _Postponed, tables.metadata, "postponed", key="turn", part_of={"turn": turn_record.records}
)


def put_back(tx: Transaction, turn: str, ended: TurnEnded) -> None:
    """From running to queued, in its old place. `ended` becomes part of its real ending."""
    requests.void(tx, turn)
    passages.forget(tx, turn)
    _postponed.add(tx, _Postponed(turn, whole(tx, turn, ended)))
    turn_record.records.amend(tx, turn, state="queued", steers=False)


def has_run(tx: Transaction, turn: str) -> bool:
    return _postponed.get(tx, turn) is not None


def whole(tx: Transaction, turn: str, ended: TurnEnded) -> TurnEnded:
    """The ending of a turn's last run, together with the earlier ones, which are then forgotten."""
    if (found := _postponed.get(tx, turn)) is None:
        return ended
    _postponed.delete(tx, _postponed.c.turn == turn)
    earlier = found.so_far
    joined = {
        "answer": "\n\n".join(filter(None, (earlier.answer, ended.answer))),
        "narration": earlier.narration + ended.narration,
        "cut": earlier.cut or ended.cut,
        "seconds": earlier.seconds + ended.seconds,
        "usage": ended.usage or earlier.usage,  # each run counts on from the one before
        "changes": ended.changes or earlier.changes,  # likewise
        "tests": ended.tests
        or (earlier.tests and earlier.tests.model_copy(update={"stale": True})),
    }
    return ended.model_copy(update=joined)

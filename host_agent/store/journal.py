"""Reading the journal, and forgetting what is no longer needed."""

import json
import time

from sqlalchemy import bindparam, delete, func, select, text

from host_agent.api.events import Entry
from host_agent.api.invokes import Entries
from host_agent.store import receipts, sessions, tables, turns
from host_agent.store.transaction import Transaction
from storage.statements import Statement

BATCH_BYTES = 256 * 1024
BATCH_ENTRIES = 500
PRUNE_EVERY = 200  # entries; pruning on every read would add a commit to every turn
RETENTION_SECONDS = 30 * 24 * 3600

_NUMBER = tables.journal.c.number
_AFTER = select(tables.journal).where(bindparam("after") < _NUMBER).order_by(_NUMBER)
_OLDEST = Statement(select(func.min(_NUMBER)))


def newest(tx: Transaction) -> int:
    last = tx.execute(text("SELECT seq FROM sqlite_sequence WHERE name = 'journal'")).scalar()
    return int(last or 0)


def read(tx: Transaction, after: int) -> Entries:
    """One batch, which holds at least one entry however large."""
    entries: list[Entry] = []
    size = 0
    with tx.execute(_AFTER, {"after": after}) as rows:
        for row in rows:
            size += len(row.event.encode())
            if entries and (size > BATCH_BYTES or len(entries) == BATCH_ENTRIES):
                return Entries(entries=tuple(entries), more=True)
            entries.append(Entry.model_validate({**row._mapping, "event": json.loads(row.event)}))
    return Entries(entries=tuple(entries), more=False)


def confirm(tx: Transaction, number: int) -> None:
    oldest = _OLDEST.scalar(tx.db)
    # A number that was never given out belongs to another epoch, and confirms nothing.
    if oldest is not None and oldest + PRUNE_EVERY <= number <= newest(tx):
        tx.execute(delete(tables.journal).where(tables.journal.c.number <= number))
        forget(tx, time.time())


def forget(tx: Transaction, now: float) -> None:
    """Drop the keys, turns, requests and sessions that are older than they are kept."""
    cutoff = now - RETENTION_SECONDS
    receipts.forget(tx, cutoff)
    turns.forget(tx, cutoff)
    sessions.forget(tx, now, but={turn.session for turn in turns.unfinished(tx)})

"""Reading the journal, the epochs that date it, and forgetting what is no longer needed."""

import json
import time
import uuid

from sqlalchemy import bindparam, delete, func, insert, select, text

from host_agent.api.events import Entry
from host_agent.api.invokes import Entries
from host_agent.store import sessions, tables
from host_agent.store.transaction import Transaction
from host_agent.store.turns import UNFINISHED, unfinished

BATCH_BYTES = 256 * 1024
BATCH_ENTRIES = 500
PRUNE_EVERY = 200  # entries; pruning on every read would add a commit to every turn
RETENTION_SECONDS = 30 * 24 * 3600

_NUMBER = tables.journal.c.number
_AFTER = select(tables.journal).where(bindparam("after") < _NUMBER).order_by(_NUMBER)
_OLDEST = select(func.min(_NUMBER))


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
    oldest = tx.execute(_OLDEST).scalar()
    # A number that was never given out belongs to another epoch, and confirms nothing.
    if oldest is not None and oldest + PRUNE_EVERY <= number <= newest(tx):
        tx.execute(delete(tables.journal).where(tables.journal.c.number <= number))
        forget(tx, time.time())


def forget(tx: Transaction, now: float) -> None:
    """Drop the keys, turns, requests and sessions that are older than they are kept."""
    cutoff = now - RETENTION_SECONDS
    turns, requests = tables.turns.c, tables.requests.c
    tx.execute(delete(tables.receipts).where(tables.receipts.c.created < cutoff))
    tx.execute(delete(tables.turns).where(turns.changed < cutoff, turns.state.not_in(UNFINISHED)))
    tx.execute(
        delete(tables.requests).where(requests.changed < cutoff, requests.settlement.is_not(None))
    )
    sessions.forget(tx, now, but={turn.session for turn in unfinished(tx)})


def epoch(tx: Transaction) -> str:
    if (known := _fact(tx, "epoch")) is None:
        _set_fact(tx, "epoch", known := uuid.uuid4().hex)
    return known


def meet_gateway(tx: Transaction, its_epoch: str) -> bool:
    """Whether the gateway's store is another than last time."""
    last = _fact(tx, "gateway_epoch")
    if last != its_epoch:
        _set_fact(tx, "gateway_epoch", its_epoch)
    return last not in (None, its_epoch)


def _fact(tx: Transaction, name: str) -> str | None:
    return tx.execute(select(tables.facts.c.value).where(tables.facts.c.name == name)).scalar()


def _set_fact(tx: Transaction, name: str, value: str) -> None:
    tx.execute(insert(tables.facts).prefix_with("OR REPLACE"), {"name": name, "value": value})

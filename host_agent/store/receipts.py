"""The replies to orders, by key, so that a repeated order repeats only its reply."""

import time
from collections.abc import Callable

from sqlalchemy import bindparam, insert, select, update

from host_agent.api.invokes import Receipt
from host_agent.store.tables import receipts
from host_agent.store.transaction import Transaction

_REPLY = select(receipts.c.reply).where(receipts.c.key == bindparam("key"))
_ADD = insert(receipts)


def once(tx: Transaction, key: str, effect: Callable[[Transaction], Receipt]) -> bytes:
    return _find(tx, key) or _add(tx, key, effect(tx))


def claim(tx: Transaction, key: str, meanwhile: Receipt) -> bytes | None:
    """The key's reply, if it has one. Otherwise it has `meanwhile` until it is concluded."""
    if (earlier := _find(tx, key)) is None:
        _add(tx, key, meanwhile)
    return earlier


def conclude(tx: Transaction, key: str, reply: str) -> None:
    tx.execute(update(receipts).where(receipts.c.key == key), {"reply": reply})


def _find(tx: Transaction, key: str) -> bytes | None:
    reply: str | None = tx.execute(_REPLY, {"key": key}).scalar()
    return None if reply is None else reply.encode()


def _add(tx: Transaction, key: str, receipt: Receipt) -> bytes:
    reply = receipt.model_dump_json()
    tx.execute(_ADD, {"key": key, "reply": reply, "created": time.time()})
    return reply.encode()

"""The replies to orders, by key, so that a repeated order repeats only its reply."""

import time
from collections.abc import Callable

from sqlalchemy import bindparam, insert, select

from host_agent.api.invokes import Receipt
from host_agent.store.tables import receipts
from host_agent.store.transaction import Transaction

_REPLY = select(receipts.c.reply).where(receipts.c.key == bindparam("key"))
_ADD = insert(receipts)


def once(tx: Transaction, key: str, effect: Callable[[Transaction], Receipt]) -> bytes:
    reply: str | None = tx.execute(_REPLY, {"key": key}).scalar()
    if reply is None:
        reply = effect(tx).model_dump_json()
        tx.execute(_ADD, {"key": key, "reply": reply, "created": time.time()})
    return reply.encode()

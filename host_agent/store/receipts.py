"""The replies to orders, by key, so that a repeated order repeats only its reply."""

import time
from collections.abc import Callable

from sqlalchemy import insert, select

from host_agent.api.invokes import Receipt
from host_agent.store.tables import receipts
from host_agent.store.transaction import Transaction


def once(tx: Transaction, key: str, effect: Callable[[Transaction], Receipt]) -> bytes:
    reply: str | None = tx.execute(select(receipts.c.reply).where(receipts.c.key == key)).scalar()
    if reply is None:
        reply = effect(tx).model_dump_json()
        tx.execute(insert(receipts), {"key": key, "reply": reply, "created": time.time()})
    return reply.encode()

"""What the owner has shared. The workstation's copy is the one that counts."""

import time

from sqlalchemy import delete, insert, select

from host_agent.api.values import Share
from host_agent.store.tables import shares
from host_agent.store.transaction import Transaction


def current(tx: Transaction) -> list[Share]:
    stored = map(Share.model_validate, tx.execute(select(shares.c.record)).scalars())
    return [share for share in stored if share.lasts(time.time())]


def replace(tx: Transaction, share: Share) -> None:
    key = repr(share.key)
    tx.execute(delete(shares).where(shares.c.id == key))
    if share.rights:
        tx.execute(insert(shares), {"id": key, "record": share.model_dump(mode="json")})

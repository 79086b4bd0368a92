"""What the owner has shared. The workstation's copy is the one that counts."""

import time

from host_agent.api.values import Share
from host_agent.store import tables
from host_agent.store.transaction import Transaction
from storage.records import Records


class _Stored(Share):
    id: str  # from its `key`


_shares = Records(_Stored, tables.metadata, "shares")


def current(tx: Transaction) -> list[Share]:
    return [share for share in _shares.all_of(tx, _shares.all) if share.lasts(time.time())]


def replace(tx: Transaction, share: Share) -> None:
    _shares.delete(tx, _shares.key == repr(share.key))
    if share.rights:
        _shares.add(tx, _Stored(id=repr(share.key), **vars(share)))


def clear(tx: Transaction) -> None:
    _shares.delete(tx)

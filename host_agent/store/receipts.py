"""The replies to orders, by key, so that a repeated order repeats only its reply."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from host_agent.api.invokes import Receipt
from host_agent.store import tables
from host_agent.store.transaction import Transaction
from storage.records import Records


@dataclass(frozen=True)
class _Reply:
    key: str
    reply: str
    created: float


_replies = Records(_Reply, tables.metadata, "receipts", "created", key="key")


def once(tx: Transaction, key: str, effect: Callable[[Transaction], Receipt]) -> bytes:
    return _find(tx, key) or _add(tx, key, effect(tx))


def claim(tx: Transaction, key: str, meanwhile: Receipt) -> bytes | None:
    """The key's reply, if it has one. Otherwise it has `meanwhile` until it is concluded."""
    if (earlier := _find(tx, key)) is None:
        _add(tx, key, meanwhile)
    return earlier


def conclude(tx: Transaction, key: str, receipt: Receipt) -> None:
    _replies.amend(tx, key, reply=receipt.model_dump_json())


def forget(tx: Transaction, before: float) -> None:
    _replies.delete(tx, _replies.c.created < before)


def _find(tx: Transaction, key: str) -> bytes | None:
    found = _replies.get(tx, key)
    return found.reply.encode() if found else None


def _add(tx: Transaction, key: str, receipt: Receipt) -> bytes:
    reply = receipt.model_dump_json()
    _replies.add(tx, _Reply(key, reply, time.time()))
    return reply.encode()

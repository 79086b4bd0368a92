"""Epochs, by which the host and the gateway notice that the other's store was replaced."""

import uuid

from host_agent.store.facts import Fact, facts
from host_agent.store.transaction import Transaction


def own(tx: Transaction) -> str:
    known = facts.get(tx, "epoch")
    return known.value if known else renew(tx)


def renew(tx: Transaction) -> str:
    return facts.save(tx, Fact("epoch", uuid.uuid4().hex)).value


def meet_gateway(tx: Transaction, its_epoch: str) -> bool:
    """Whether the gateway's store is another than last time."""
    last, now = facts.get(tx, "gateway_epoch"), Fact("gateway_epoch", its_epoch)
    if last != now:
        facts.save(tx, now)
    return last not in (None, now)

"""Tells people on their other channels that one bot can no longer write."""

from collections.abc import Collection

from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.model import Place
from gateway.people import people
from gateway.store.transaction import Tx
from gateway.views.phrases import notice

DAY = 86400


def announce(tx: Tx, why: str, channel: str, channels: Collection[str]) -> None:
    """Tell the admins and that bot's users, at most once a day."""
    for person in people.everyone(tx):
        accounts = [account.partition(":")[::2] for account in people.accounts_of(tx, person.id)]
        if person.role != "admin" and all(name != channel for name, _ in accounts):
            continue
        for name, user in accounts:
            if name != channel and name in channels:
                to = Audience.of(person, Place(name, user, prefix="!"))
                card = notice(to.words("delivery.no_quota", channel=channel, why=why), "failure")
                desired.post(tx, to, card, key=f"quota {channel} {name}:{user} {tx.now // DAY:.0f}")

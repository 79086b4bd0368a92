"""Who is behind an account."""

from collections.abc import Mapping
from dataclasses import replace

from cards.wording import language_of
from channels.protocol import Sender
from gateway.model import Account, Person, Place
from gateway.settings import PersonSettings
from gateway.store.tables import accounts, people
from gateway.store.transaction import Tx


def enrol(tx: Tx, configured: Mapping[str, PersonSettings]) -> None:
    """Make the accounts and roles those of the settings. Someone with no account is a stranger."""
    accounts.delete(tx)
    for name, settings in configured.items():
        person = people.get(tx, name) or Person(name, settings.role)
        people.save(tx, replace(person, role=settings.role))
        for account in settings.accounts:
            accounts.save(tx, Account(account, name))


def identify(tx: Tx, channel: str, user: str) -> Person | None:
    account = accounts.get(tx, f"{channel}:{user}")
    return people.one(tx, account.person) if account else None


def meet(tx: Tx, person: Person, sender: Sender, place: Place) -> Person:
    """Note how to reach someone who just wrote, and at first also their language."""
    met = replace(
        person,
        language=person.language or (language_of(sender.language) if sender.language else None),
        home=Place(place.channel, sender.id, prefix=place.prefix),
    )
    return met if met == person else people.save(tx, met)

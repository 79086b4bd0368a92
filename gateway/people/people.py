"""Who is behind an account, and how accounts are joined to a person."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace

from cards.wording import language_of
from channels.protocol import Sender
from gateway import typed
from gateway.model import Account, LinkCode, Person, Place, RefusalError, new_code
from gateway.settings import PersonSettings
from gateway.store.tables import accounts, link_codes, people
from gateway.store.transaction import Tx
from relay.private import hash_secret

LINK_SECONDS = 600
LINK_LENGTH = 10  # too many to guess in that time


def enrol(tx: Tx, configured: Mapping[str, PersonSettings]) -> list[Person]:
    """Apply the entries that changed since the last start; for the rest, chat has the last word.

    Returns those whose entry is gone.
    """
    for name, settings in configured.items():
        person = people.get(tx, name) or Person(name, settings.role)
        entry = settings.model_dump_json()
        if person.configured == entry:
            continue
        if person.configured:
            dropped = json.loads(person.configured)["accounts"]
            accounts.delete(tx, accounts.c.person == name, accounts.c.id.in_(dropped))
        person = person.confirm() if person.removed else person
        person = replace(person, role=settings.role, configured=entry, home=None)
        people.save(tx, person)
        for account in dict.fromkeys([*settings.accounts, *accounts_of(tx, name)]):
            person = add_account(tx, person, account)
    return people.find(tx, people.c.configured != "", people.c.id.not_in(configured))


def add_account(tx: Tx, person: Person, account: str) -> Person:
    channel, _, user = account.partition(":")
    # Until they write, how commands start there is not known, and this way works everywhere.
    met = people.save(tx, replace(person, home=person.home or Place(channel, user, prefix="!")))
    accounts.save(tx, Account(account, person.id))
    return met


def accounts_of(tx: Tx, person: str) -> list[str]:
    return [account.id for account in accounts.find(tx, accounts.c.person == person)]


def identify(tx: Tx, channel: str, user: str) -> Person | None:
    """The person behind an account, unless they still wait for an admin after a restore."""
    person = account_holder(tx, channel, user)
    return person if person and person.standing != "unconfirmed" else None


def account_holder(tx: Tx, channel: str, user: str) -> Person | None:
    account = accounts.get(tx, f"{channel}:{user}")
    return people.one(tx, account.person) if account else None


def everyone(tx: Tx) -> list[Person]:
    return people.find(tx, people.c.standing != "removed", by=(people.c.id,))


def admins(tx: Tx) -> list[Person]:
    """Those who can act as one now."""
    return people.find(tx, people.c.role == "admin", people.c.standing == "active")


def named(tx: Tx, written: str) -> Person:
    names = [person.id for person in everyone(tx)]
    if not (name := typed.choose(typed.name(written).lstrip("@"), names)):
        raise RefusalError("people.unknown", name=written[:60], choices=", ".join(names[:40]))
    return people.one(tx, name)


def unused_name(tx: Tx, display_name: str) -> str:
    """A name that nobody has ever had, since workstations trust people by name."""
    stem = re.sub(r"\W+", "-", typed.word(display_name)).strip("-")[:24] or "person"
    taken = {typed.word(person.id) for person in people.find(tx)}
    candidates = (f"{stem}{number if number > 1 else ''}" for number in range(1, len(taken) + 2))
    return next(name for name in candidates if name not in taken)


def meet(tx: Tx, person: Person, sender: Sender, place: Place) -> Person:
    """Note how to reach someone who just wrote, and at first also their language."""
    met = replace(
        person,
        language=person.language or (language_of(sender.language) if sender.language else None),
        home=Place(place.channel, sender.id, prefix=place.prefix),
    )
    return met if met == person else people.save(tx, met)


def new_link_code(tx: Tx, person: str) -> str:
    link_codes.delete(tx, link_codes.c.person == person)
    code = new_code(LINK_LENGTH)
    link_codes.save(tx, LinkCode(code_hash(code), person, tx.now + LINK_SECONDS))
    return code


def spend_link_code(tx: Tx, written: str) -> Person | None:
    code = link_codes.get(tx, code_hash(written))
    if not code or code.expires_at <= tx.now:
        return None
    link_codes.delete(tx, link_codes.c.id == code.id)
    return people.one(tx, code.person)


def code_hash(written: str) -> str:
    return hash_secret(re.sub(r"[\s-]", "", typed.name(written)).upper())

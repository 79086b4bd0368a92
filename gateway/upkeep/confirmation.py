"""After a restore, people and workstations have no access until an admin confirms them.

Any of them may have been removed since the backup, and the backup cannot know.
"""

from collections.abc import Mapping

from gateway.delivery import desired
from gateway.delivery.desired import Audience
from gateway.model import Host, Person, Place, new_code
from gateway.people import people
from gateway.people.roster import RosterChanged
from gateway.settings import PersonSettings
from gateway.store import tables
from gateway.store.transaction import Tx
from gateway.views.confirmation import confirmation_card

CODE_LENGTH = 10
_CODE = "confirmation code"  # a note of its hash, until an admin has used it
_DUE = "confirmation due"  # a note, from a restore until the next start
_CARD = "confirmation:"


def require(tx: Tx) -> str:
    """Make all access unconfirmed. Returns the code by which an admin can confirm themselves."""
    tables.hosts.change(tx, tables.PAIRED, ~tables.hosts.c.local, standing="unconfirmed")
    tables.notes.write(tx, _DUE, "")
    code = new_code(CODE_LENGTH)
    tables.notes.write(tx, _CODE, people.code_hash(code))
    return code


def begin(tx: Tx, configured: Mapping[str, PersonSettings]) -> None:
    """Make people unconfirmed, at the start after a restore, when the settings are known.

    If they name one admin, that is who runs the gateway. Of several, one may have removed another.
    """
    if not tables.notes.delete(tx, tables.notes.c.id == _DUE):
        return
    admins = [name for name, settings in configured.items() if settings.role == "admin"]
    tables.people.change(tx, tables.people.c.standing == "active", standing="unconfirmed")
    admin = tables.people.one(tx, admins[0]) if len(admins) == 1 else None
    if admin and admin.role == "admin" and admin.home:
        ask(tx, keep_person(tx, admin), admin.home)


def keep_person(tx: Tx, person: Person) -> Person:
    desired.release_withheld(tx, person.id)
    return tables.people.save(tx, person.confirm())


def keep_host(tx: Tx, host: Host) -> None:
    tables.hosts.save(tx, host.confirm())
    tx.wake(RosterChanged())


def spend_code(tx: Tx, written: str) -> bool:
    notes = tables.notes
    return bool(notes.delete(tx, notes.c.id == _CODE, notes.c.value == people.code_hash(written)))


def waiting(tx: Tx) -> tuple[list[Person], list[Host]]:
    hosts = tables.hosts
    return (
        [person for person in people.everyone(tx) if person.standing == "unconfirmed"],
        hosts.find(tx, hosts.c.standing == "unconfirmed", by=(hosts.c.owner, hosts.c.name)),
    )


def ask(tx: Tx, admin: Person, place: Place) -> bool:
    """Send an admin the card, if anything waits."""
    if not any(waiting(tx)):
        return False
    desired.close(tx, key := _CARD + admin.id, "")
    desired.forget(tx, key)
    _show(tx, key, Audience.of(admin, place))
    return True


def refresh(tx: Tx) -> None:
    for stored in tables.desired_cards.find(tx, tables.desired_cards.keyed(_CARD)):
        _show(tx, stored.id, Audience(stored.place, stored.words))


def _show(tx: Tx, key: str, to: Audience) -> None:
    persons, hosts = waiting(tx)
    accounts = {person.id: people.accounts_of(tx, person.id) for person in persons}
    desired.post(tx, to, confirmation_card(to.words, persons, accounts, hosts), key=key)

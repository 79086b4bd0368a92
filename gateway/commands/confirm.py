"""`/confirm`, and the buttons that keep or drop what a restore brought back."""

from gateway.calls import Call, command
from gateway.model import Host, Person, RefusalError
from gateway.people.roster import RosterChanged
from gateway.store import tables
from gateway.upkeep import confirmation, removal


@command("confirm", "people", role="admin")
def confirm(call: Call, code: str) -> None:
    confirmation.spend_code(call.tx, code)
    if not any(confirmation.waiting(call.tx)):
        raise RefusalError("restore.nothing_waits")
    confirmation.ask(call.tx, call.person, call.turn_private().place)


@command("keep_person", None, role="admin")
def keep_person(call: Call, name: str) -> None:
    _keep(call, [_person(call, name)], [])


@command("keep_host", None, role="admin")
def keep_host(call: Call, host_id: str) -> None:
    _keep(call, [], [_host(call, host_id)])


@command("keep_all", None, role="admin")
def keep_all(call: Call, _argument: str) -> None:
    _keep(call, *confirmation.waiting(call.tx))


@command("drop_person", None, role="admin")
def drop_person(call: Call, name: str) -> None:
    removal.remove_person(call.tx, _person(call, name))
    call.record("removed", name)
    confirmation.refresh(call.tx)


@command("drop_host", None, role="admin")
def drop_host(call: Call, host_id: str) -> None:
    removal.revoke_host(call.tx, host := _host(call, host_id))
    call.record("revoked", host.name, host)
    confirmation.refresh(call.tx)


def _keep(call: Call, people: list[Person], hosts: list[Host]) -> None:
    for person in people:
        tables.people.amend(call.tx, person.id, unconfirmed=False)
        call.record("confirmed", f"{person.id} {person.role}")
    for host in hosts:
        tables.hosts.amend(call.tx, host.id, unconfirmed=False)
        call.record("confirmed", host.name, host)
    call.tx.wake(RosterChanged())
    confirmation.refresh(call.tx)


def _person(call: Call, name: str) -> Person:
    if (person := tables.people.one(call.tx, name)) not in confirmation.waiting(call.tx)[0]:
        raise RefusalError("restore.settled_already")
    return person


def _host(call: Call, host_id: str) -> Host:
    if (host := tables.hosts.one(call.tx, host_id)) not in confirmation.waiting(call.tx)[1]:
        raise RefusalError("restore.settled_already")
    return host

"""`/confirm`, and the buttons that keep or drop what a restore brought back."""

from gateway.calls import Call, command, on_press
from gateway.model import RefusalError
from gateway.upkeep import confirmation, removal
from gateway.views.actions import ConfirmAccess


@command("confirm", "people", role="admin")
def confirm(call: Call, code: str) -> None:
    confirmation.spend_code(call.tx, code)
    if not any(confirmation.waiting(call.tx)):
        raise RefusalError("restore.nothing_waits")
    confirmation.ask(call.tx, call.person, call.answered_privately().place)


@on_press(ConfirmAccess, role="admin")
def settle(call: Call, action: ConfirmAccess) -> None:
    people, hosts = confirmation.waiting(call.tx)
    people = [each for each in people if each.id in action.people]
    hosts = [each for each in hosts if each.id in action.hosts]
    if not people and not hosts:
        raise RefusalError("restore.settled_already")
    for person in people:
        if action.keep:
            confirmation.keep_person(call.tx, person)
            call.record("confirmed", f"{person.id} {person.role}")
        else:
            removal.remove_person(call.tx, person)
            call.record("removed", person.id)
    for host in hosts:
        (confirmation.keep_host if action.keep else removal.revoke_host)(call.tx, host)
        call.record("confirmed" if action.keep else "revoked", host.name, host)
    confirmation.refresh(call.tx)

"""Who may do what. The gateway's check gives a quick answer; the workstation has the last word."""

from gateway.model import ROLES, Person, RefusalError, Role, Session
from gateway.store.tables import hosts
from gateway.store.transaction import Tx


def has_role(person: Person, least: Role) -> bool:
    return ROLES.index(person.role) >= ROLES.index(least)


def require_role(person: Person, least: Role) -> None:
    if not has_role(person, least):
        raise RefusalError("chat.role_too_low")


def require_use(tx: Tx, person: Person, session: Session) -> None:
    host = hosts.one(tx, session.host)
    if host.owner != person.id:
        raise RefusalError("chat.not_your_workstation", owner=host.owner)

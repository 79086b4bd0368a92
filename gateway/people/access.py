"""Who may do what. The gateway's check gives a quick answer; the workstation has the last word."""

from sqlalchemy import Text, type_coerce

from gateway.model import ROLES, Host, Person, Place, RefusalError, Role, Session
from gateway.store.tables import PAIRED, hosts
from gateway.store.transaction import Tx
from host_agent.api.values import Right


def has_role(person: Person, least: Role) -> bool:
    return person.standing == "active" and ROLES.index(person.role) >= ROLES.index(least)


def require_role(person: Person, least: Role) -> None:
    if not has_role(person, least):
        raise RefusalError("chat.role_too_low")


def projects(tx: Tx, person: Person, place: Place, host: Host, right: Right) -> list[str]:
    """The projects on which someone has this right, when they speak in this place."""
    if not host.offer or host.revoked or not has_role(person, "member"):
        return []
    actor, shares = person.actor(place), host.offer.shares
    return [
        project
        for project in host.offer.projects
        if host.owner == person.id or any(s.grants(actor, right, project, tx.now) for s in shares)
    ]


def may(tx: Tx, person: Person, place: Place, session: Session, right: Right) -> bool:
    host = hosts.one(tx, session.host)
    if host.owner == person.id:
        return not host.revoked
    return session.setup_on(host).project in projects(tx, person, place, host, right)


def require_use(tx: Tx, person: Person, place: Place, session: Session) -> None:
    if not may(tx, person, place, session, "prompt"):
        host = hosts.one(tx, session.host)
        if host.revoked:
            raise RefusalError("host.was_revoked", host=host.name)
        mine = session.person == person.id
        raise RefusalError("share.ended" if mine else "chat.not_your_workstation", owner=host.owner)


def owned(tx: Tx, person: Person) -> list[Host]:
    return hosts.find(tx, hosts.c.owner == person.id, PAIRED, by=(hosts.c.name,))


def usable(tx: Tx, person: Person, place: Place) -> list[Host]:
    """The workstations on which someone may prompt here, the likeliest to be wanted first."""
    likeliest = hosts.c.owner != person.id, hosts.c.online.desc(), hosts.c.paired_at.desc()
    # Only a few workstations are shared, and reading every offer would be slow in a large fleet.
    shared = type_coerce(hosts.c.offer, Text).contains('"shares":[{')
    found = hosts.find(tx, PAIRED, (hosts.c.owner == person.id) | shared, by=likeliest)
    return [h for h in found if h.owner == person.id or projects(tx, person, place, h, "prompt")]

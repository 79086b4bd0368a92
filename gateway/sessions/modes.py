"""The mode that each person last picked in a project. Their next session there starts in it."""

from dataclasses import replace

from gateway.model import Host, Session
from gateway.people import access
from gateway.store.tables import hosts, notes, people
from gateway.store.transaction import Tx
from host_agent.api.values import Mode

# Planning is for one task, and running with no safeguard has to be chosen each time.
FOR_ONE_SESSION = ("plan", "full")
_PREFIX = "mode:"


def remember(tx: Tx, session: Session, mode: Mode) -> None:
    """The session's own person has picked it."""
    host = hosts.one(tx, session.host)
    if host.offer and mode not in FOR_ONE_SESSION and _may_start_in(tx, session, host, mode):
        notes.write(tx, _key(session, host), f"{mode} {host.offer.mode}")


def remembered(tx: Tx, session: Session) -> Mode | None:
    """A pick lapses when the workstation's own `mode` changes, which is the later choice."""
    host = hosts.one(tx, session.host)
    if not (host.offer and (note := notes.read(tx, key := _key(session, host)))):
        return None
    picked, default = note.split()
    if default != host.offer.mode:
        notes.delete(tx, notes.key == key)
        return None
    mode = next((each for each in host.offer.modes if each == picked), None)
    return mode if mode and _may_start_in(tx, session, host, mode) else None


def applied(tx: Tx, new: Session) -> Session:
    return replace(new, setup=new.setup.model_copy(update={"mode": remembered(tx, new)}))


def forget_all(tx: Tx) -> None:
    notes.delete(tx, notes.keyed(_PREFIX))


def _may_start_in(tx: Tx, session: Session, host: Host, mode: Mode) -> bool:
    person = people.one(tx, session.person)
    allowed = mode == "ask" or access.may(tx, person, session.place, session, "approve")
    return allowed and host.offer is not None and mode in host.offer.modes


def _key(session: Session, host: Host) -> str:
    return f"{_PREFIX}{host.id}:{session.person}:{session.setup_on(host).project}"

"""Which session a conversation is in."""

from dataclasses import replace

from gateway.delivery.desired import Audience
from gateway.model import Conversation, Host, Person, Place, RefusalError, Session, new_id
from gateway.people import access
from gateway.sessions import modes
from gateway.store.tables import conversations, hosts, people, sessions
from gateway.store.transaction import Tx
from gateway.views.phrases import dotted, task_name, whereabouts
from host_agent.api.values import Setup

RECENT = 50  # sessions that are looked through for a list


def current(tx: Tx, person: Person, place: Place) -> Session | None:
    conversation = conversations.get(tx, _conversation(person, place))
    return sessions.get(tx, conversation.session) if conversation else None


def audience(tx: Tx, session: Session) -> Audience:
    return Audience.of(people.one(tx, session.person), session.place, session.id)


def where(tx: Tx, session: Session) -> str:
    """The footer of a card in the session's own chat: its task, and where it runs."""
    return dotted(task_name(session.title), whereabouts(hosts.one(tx, session.host), session))


def task_of(tx: Tx, session: Session) -> Session:
    """The session that people write in: this one, or the one that it works for."""
    return (session.parent and sessions.get(tx, session.parent)) or session


def is_open_to(tx: Tx, person: Person, place: Place, session: Session) -> bool:
    """Whether what was said in a session may be shown to this person, in this place."""
    if session.chat_id == place.chat_id:
        return True
    return place.direct and person.id in (session.person, hosts.one(tx, session.host).owner)


def switch(tx: Tx, person: Person, place: Place, session: Session) -> Session:
    if session.chat_id != place.chat_id and not (session.place.direct and place.direct):
        # Or the group would see what is said in it elsewhere.
        conversations.delete(tx, conversations.c.session == session.id)
    moved = sessions.save(tx, replace(session, place=place, chat_id=place.chat_id, used_at=tx.now))
    conversations.save(tx, Conversation(_conversation(person, place), session.id))
    return moved


def recent(tx: Tx, person: Person) -> list[Session]:
    theirs = sessions.c.person == person.id, sessions.c.parent == ""
    return sessions.find(tx, *theirs, by=(sessions.c.used_at.desc(),), limit=RECENT)


def blank(tx: Tx, session_id: str, host: str, person: Person, place: Place) -> Session:
    return Session(session_id, host, person.id, place, tx.now, place.chat_id)


def begin(tx: Tx, person: Person, place: Place, on: Host | None = None, **choices: str) -> Session:
    """Start a session where the chat's last one ran, in the mode that its person picked there."""
    usable = [on] if on else access.usable(tx, person, place)
    if not usable:
        raise RefusalError("chat.no_workstation")
    here = (
        sessions.c.chat_id == place.chat_id,
        sessions.c.parent == "",
        sessions.c.host.in_([host.id for host in usable]),
    )
    previous = (
        current(tx, person, place),
        sessions.first(tx, *here, by=(sessions.c.used_at.desc(),)),
    )
    pairs = ((last, host) for last in previous for host in usable if last and last.host == host.id)
    last, host = next(pairs, (None, usable[0]))
    setup = _still_offered(last.chosen, host) if last else Setup()
    allowed = access.projects(tx, person, place, host, "prompt")
    if setup.project not in allowed:
        project = allowed[0] if host.owner != person.id else None
        setup = setup.model_copy(update={"project": project})
    setup = setup.model_copy(update=choices)
    quiet = bool(last and last.quiet and last.person == person.id)
    session = blank(tx, new_id(), host.id, person, place)
    session = replace(session, setup=setup, chosen=setup, quiet=quiet)
    return switch(tx, person, place, modes.applied(tx, session))


def _still_offered(chosen: Setup, host: Host) -> Setup:
    if host.offer and chosen.harness in (None, *host.offer.harnesses):
        return chosen.model_copy(update={"mode": None, "branch": None})
    return Setup(project=chosen.project)


def _conversation(person: Person, place: Place) -> str:
    return f"{place.chat_id} {place.thread or ('' if place.direct else '@' + person.id)}"

"""Which session a conversation is in."""

from dataclasses import replace

from gateway.model import Conversation, Host, Person, Place, RefusalError, Session, new_id
from gateway.store.tables import conversations, hosts, sessions
from gateway.store.transaction import Tx
from host_agent.api.values import Setup

RECENT = 50  # sessions that are looked through for a chat's habits, or for a list


def current(tx: Tx, person: Person, place: Place) -> Session | None:
    conversation = conversations.get(tx, _conversation(person, place))
    return sessions.get(tx, conversation.session) if conversation else None


def switch(tx: Tx, person: Person, place: Place, session: Session) -> Session:
    conversations.save(tx, Conversation(_conversation(person, place), session.id))
    return sessions.save(tx, replace(session, place=place, used_at=tx.now))


def recent(tx: Tx, person: Person) -> list[Session]:
    latest = (sessions.c.used_at.desc(),)
    return sessions.find(tx, sessions.c.person == person.id, by=latest, limit=RECENT)


def owned(tx: Tx, person: Person) -> list[Host]:
    """A person's workstations, the likeliest to be wanted first."""
    likeliest = hosts.c.online.desc(), hosts.c.paired_at.desc()
    return hosts.find(tx, hosts.c.owner == person.id, by=likeliest)


def begin(tx: Tx, person: Person, place: Place, **choices: str) -> Session:
    """Start a session where the chat's last one ran. A raised mode is not carried over."""
    mine = owned(tx, person)
    if not mine:
        raise RefusalError("chat.no_workstation")
    habits = [current(tx, person, place), *(s for s in recent(tx, person) if same_chat(s, place))]
    usable = ((last, host) for last in habits for host in mine if last and last.host == host.id)
    last, host = next(usable, (None, mine[0]))
    setup = _still_offered(last.chosen, host) if last else Setup()
    setup = setup.model_copy(update=choices)
    quiet = bool(last and last.quiet)
    session = Session(new_id(), host.id, person.id, place, tx.now, "", setup, setup, quiet=quiet)
    return switch(tx, person, place, session)


def same_chat(session: Session, place: Place) -> bool:
    return (session.place.channel, session.place.chat) == (place.channel, place.chat)


def _still_offered(chosen: Setup, host: Host) -> Setup:
    if not (offer := host.offer):
        return Setup()
    project = chosen.project if chosen.project in offer.projects else None
    if chosen.harness in (None, *offer.harnesses):
        return chosen.model_copy(update={"project": project, "mode": None, "branch": None})
    return Setup(project=project)


def _conversation(person: Person, place: Place) -> str:
    share = place.thread or ("" if place.direct else f"@{person.id}")
    return f"{place.channel} {place.chat} {share}"

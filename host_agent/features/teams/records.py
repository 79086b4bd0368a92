"""Finds teams, workers and their messages in the store."""

from sqlalchemy import select

from host_agent.errors import ProblemError
from host_agent.features.teams import tables
from host_agent.features.teams.attributes import TEAM
from host_agent.features.teams.model import (
    GuestWorker,
    LoggedMessage,
    Message,
    RemoteWorker,
    Team,
    Worker,
    folded,
)
from host_agent.store import sessions
from host_agent.store.transaction import Transaction

MOST_MESSAGES = 2000  # of one team; the mirror's history has the older ones
KEPT_SECONDS = 90 * 24 * 3600  # once a team has ended


def team_of(tx: Transaction, session: str) -> Team | None:
    """The latest team that the session leads or works in."""
    found = sessions.find(tx, session)
    return tables.teams.get(tx, TEAM.of(found)) if found and TEAM.of(found) else None


def workers(tx: Transaction, team_id: str) -> list[Worker]:
    return tables.workers.find(tx, tables.workers.c.team == team_id)


def present(tx: Transaction, team_id: str) -> list[Worker]:
    return [each for each in workers(tx, team_id) if each.state != "archived"]


def named(tx: Transaction, team_id: str, name: str, *, archived: bool = False) -> Worker:
    """The team's worker with this label or id."""
    everyone = workers(tx, team_id)
    found = next((each for each in everyone if folded(name) in (each.label, each.id)), None)
    if found is None:
        choices = ", ".join(each.label for each in everyone if each.state != "archived")
        raise ProblemError("unknown_worker", name=name[:40], choices=choices or "–")
    if found.state == "archived" and not archived:
        raise ProblemError("worker_archived", name=found.label)
    return found


def held_by_peers(tx: Transaction) -> list[RemoteWorker]:
    return tables.remote_workers.find(tx, ~tables.remote_workers.c.dismissed)


def present_guests(tx: Transaction) -> list[GuestWorker]:
    return tables.guest_workers.find(tx, tables.guest_workers.c.archived_at == 0)


def log(tx: Transaction, team_id: str, message: Message) -> None:
    column, position = tables.messages.c, tables.messages.next_position(tx)
    tables.messages.add(tx, LoggedMessage(position=position, team=team_id, **vars(message)))
    newest = select(column.position).where(column.team == team_id).order_by(column.position.desc())
    tables.messages.delete(tx, column.position.in_(newest.offset(MOST_MESSAGES)))


def messages(tx: Transaction, team_id: str) -> list[LoggedMessage]:
    return tables.messages.find(tx, tables.messages.c.team == team_id)


def find_message(tx: Transaction, team_id: str, message_id: str) -> Message | None:
    column = tables.messages.c
    return tables.messages.first(tx, column.team == team_id, column.id == message_id)


def forget(tx: Transaction, now: float) -> None:
    """Drops the teams that ended long ago, and the guest workers that were archived then."""
    long_ago = 1, now - KEPT_SECONDS
    tables.teams.delete(tx, tables.teams.c.ended_at.between(*long_ago))
    tables.guest_workers.delete(tx, tables.guest_workers.c.archived_at.between(*long_ago))

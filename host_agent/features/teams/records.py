"""Teams, workers and their messages as they are stored."""

import time

from sqlalchemy import delete, insert, select, update

from host_agent.errors import ProblemError
from host_agent.features.teams import tables
from host_agent.features.teams.attributes import DELEGATING, TEAM
from host_agent.features.teams.model import Away, Message, Span, Team, Worker, folded
from host_agent.store import sessions
from host_agent.store.transaction import Transaction

MOST_MESSAGES = 2000  # of one team; the mirror's history has the older ones
KEPT_SECONDS = 90 * 24 * 3600  # once a team has ended


def find_team(tx: Transaction, team: str) -> Team | None:
    record = tx.execute(select(tables.teams.c.record).where(tables.teams.c.id == team)).scalar()
    return None if record is None else Team.model_validate(record)


def team(tx: Transaction, team_id: str) -> Team:
    if found := find_team(tx, team_id):
        return found
    raise ProblemError("no_team")


def team_of(tx: Transaction, session: str) -> Team | None:
    """The latest that the session leads or works in."""
    found = sessions.find(tx, session)
    return find_team(tx, TEAM.of(found)) if found and TEAM.of(found) else None


def teams(tx: Transaction) -> list[Team]:
    return list(map(Team.model_validate, tx.execute(select(tables.teams.c.record)).scalars()))


def save_team(tx: Transaction, record: Team) -> Team:
    if TEAM.of(sessions.get(tx, record.lead)) == record.id:
        DELEGATING.set(tx, record.lead, record.state == "active")
    row = {"id": record.id, "record": record.model_dump(mode="json"), "changed": time.time()}
    tx.execute(insert(tables.teams).prefix_with("OR REPLACE"), row)
    return record


def change_team(tx: Transaction, team_id: str, /, **changes: object) -> Team:
    return save_team(tx, team(tx, team_id).model_copy(update=changes))


def workers(tx: Transaction, team_id: str) -> list[Worker]:
    column = tables.workers.c
    query = select(column.record).where(column.team == team_id).order_by(column.position)
    return list(map(Worker.model_validate, tx.execute(query).scalars()))


def present(tx: Transaction, team_id: str) -> list[Worker]:
    return [each for each in workers(tx, team_id) if each.state != "archived"]


def worker(tx: Transaction, worker_id: str) -> Worker:
    query = select(tables.workers.c.record).where(tables.workers.c.id == worker_id)
    return Worker.model_validate(tx.execute(query).scalar_one())


def named(tx: Transaction, team_id: str, name: str, *, archived: bool = False) -> Worker:
    """By label or id, and only within that team."""
    everyone = workers(tx, team_id)
    found = next((each for each in everyone if folded(name) in (each.label, each.id)), None)
    if found is None:
        choices = ", ".join(each.label for each in everyone if each.state != "archived")
        raise ProblemError("unknown_worker", name=name[:40], choices=choices or "–")
    if found.state == "archived" and not archived:
        raise ProblemError("worker_archived", name=found.label)
    return found


def add_worker(tx: Transaction, record: Worker) -> None:
    row = {"id": record.id, "team": record.team, "record": record.model_dump(mode="json")}
    tx.execute(insert(tables.workers), row)


def change_worker(tx: Transaction, worker_id: str, /, **changes: object) -> Worker:
    changed = worker(tx, worker_id).model_copy(update=changes)
    which = update(tables.workers).where(tables.workers.c.id == worker_id)
    tx.execute(which, {"record": changed.model_dump(mode="json")})
    return changed


def note_merge(tx: Transaction, worker_id: str, before: str, after: str) -> None:
    """The team's branch has moved between these commits, by this worker's work."""
    landed = (*worker(tx, worker_id).landed, Span(before=before, after=after))
    change_worker(tx, worker_id, merged=True, rejected="", landed=landed)


def away(tx: Transaction, worker_id: str) -> Away:
    found = worker(tx, worker_id).away
    assert found, "only a worker on a peer is asked where it is"
    return found


def change_away(tx: Transaction, worker_id: str, /, **changes: object) -> None:
    change_worker(tx, worker_id, away=away(tx, worker_id).model_copy(update=changes))


def undismissed(tx: Transaction) -> list[Worker]:
    """Of all teams, the workers that a peer still holds."""
    record = tables.workers.c.record
    query = select(record).where(record["away", "dismissed"].as_boolean().is_(False))
    return list(map(Worker.model_validate, tx.execute(query).scalars()))


def log(tx: Transaction, team_id: str, message: Message) -> None:
    column = tables.mail.c
    tx.execute(insert(tables.mail), {"team": team_id, "record": message.model_dump(mode="json")})
    newest = select(column.position).where(column.team == team_id).order_by(column.position.desc())
    tx.execute(delete(tables.mail).where(column.position.in_(newest.offset(MOST_MESSAGES))))


def messages(tx: Transaction, team_id: str) -> dict[int, Message]:
    """By position, oldest first."""
    column = tables.mail.c
    query = select(column.position, column.record).where(column.team == team_id)
    rows = tx.execute(query.order_by(column.position))
    return {position: Message.model_validate(record) for position, record in rows}


def find_message(tx: Transaction, team_id: str, message_id: str) -> Message | None:
    column = tables.mail.c
    same = column.team == team_id, column.record["id"].as_string() == message_id
    record = tx.execute(select(column.record).where(*same).limit(1)).scalar()
    return None if record is None else Message.model_validate(record)


def forget(tx: Transaction, now: float) -> None:
    column = tables.teams.c
    over = column.record["state"].as_string() == "ended", column.changed < now - KEPT_SECONDS
    for table in (tables.mail, tables.workers):
        tx.execute(delete(table).where(table.c.team.in_(select(column.id).where(*over))))
    tx.execute(delete(tables.teams).where(*over))

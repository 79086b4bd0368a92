"""Each turn's pair of snapshots, as it is stored."""

import time
import uuid
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import ColumnElement, delete, insert, select, update

from host_agent.api.values import Changes, Problem
from host_agent.store.tables import snapshots
from host_agent.store.transaction import Transaction

KEPT_SECONDS = 30 * 24 * 3600
KEPT_TURNS = 200  # of each project

# `open` until the turn ends. Then `changed`, or `missed` if a snapshot could not be taken; a turn
# that changed nothing has no record. `undone` until the agent has been `told` so.
State = Literal["open", "changed", "missed", "undone", "told"]


class Recording(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str = Field(default_factory=lambda: uuid.uuid4().hex)  # safe in a ref's or a file's name
    turn: str
    session: str
    project: str
    folder: Path
    state: State = "open"
    before: str = ""  # a tree
    after: str = ""
    unseen: tuple[str, ...] = ()  # by the first snapshot, while the turn is open
    changes: Changes = Changes(files=())
    late: bool = False  # the second snapshot was taken some time after the host died
    problem: Problem | None = None  # why it was missed


def add(tx: Transaction, recording: Recording) -> None:
    tx.execute(insert(snapshots), _row(recording) | {"created": time.time()})


def save(tx: Transaction, /, recording: Recording, **changes: object) -> None:
    row = _row(recording.model_copy(update=changes))
    tx.execute(update(snapshots).where(snapshots.c.turn == recording.turn), row)


def remove(tx: Transaction, *recordings: Recording) -> None:
    tx.execute(delete(snapshots).where(snapshots.c.turn.in_([each.turn for each in recordings])))


def still_open(tx: Transaction) -> list[Recording]:
    return _where(tx, snapshots.c.state == "open")


def of_session(tx: Transaction, session: str, *states: State) -> list[Recording]:
    """The latest first."""
    return _where(tx, snapshots.c.session == session, snapshots.c.state.in_(states))


def expired(tx: Transaction, project: str) -> list[Recording]:
    column = snapshots.c
    over = column.project == project, column.state != "open"
    latest = select(column.position).where(*over).order_by(column.position.desc())
    old = column.created < time.time() - KEPT_SECONDS
    return _where(tx, *over, old | column.position.not_in(latest.limit(KEPT_TURNS)))


def _where(tx: Transaction, *conditions: ColumnElement[bool]) -> list[Recording]:
    query = select(snapshots.c.record).where(*conditions).order_by(snapshots.c.position.desc())
    return [Recording.model_validate(record) for record in tx.execute(query).scalars()]


def _row(recording: Recording) -> dict[str, object]:
    # Not in pydantic's JSON mode, which refuses a file name that is not valid text.
    record = recording.model_dump() | {"folder": str(recording.folder)}
    return {key: record[key] for key in ("turn", "session", "project", "state")} | {
        "record": record
    }

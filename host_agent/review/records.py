"""Each turn's pair of snapshots, as it is stored."""

import time
import uuid
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field
from sqlalchemy import (
    JSON,
    Column,
    Float,
    Integer,
    Select,
    Table,
    Text,
    bindparam,
    delete,
    insert,
    select,
    update,
)

from host_agent.api.values import Changes, Problem
from host_agent.store.tables import metadata
from host_agent.store.transaction import Transaction

KEPT_SECONDS = 30 * 24 * 3600
KEPT_TURNS = 200  # of each project

# `open` until the turn ends. Then `changed`, or `missed` if a snapshot could not be taken; a turn
# that changed nothing has no record, or one that stays `open` with no `before` while it is a spare.
# `undone` until the agent has been `told` so.
State = Literal["open", "changed", "missed", "undone", "told"]

snapshots = Table(
    "snapshots",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("turn", Text, nullable=False, unique=True),
    Column("session", Text, nullable=False),
    Column("project", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("record", JSON, nullable=False),
    Column("created", Float, nullable=False),
)

_C = snapshots.c
_ADD = insert(snapshots)
_SAVE = update(snapshots).where(_C.turn == bindparam("wanted"))
_REMOVE = delete(snapshots).where(_C.turn == bindparam("wanted"))
_LATEST_FIRST = select(_C.record).order_by(_C.position.desc())
_OPEN = _LATEST_FIRST.where(_C.state == "open")
_OF_SESSION = _LATEST_FIRST.where(_C.session == bindparam("session"))
_IN_STATES = _OF_SESSION.where(_C.state.in_(bindparam("states")))
_OF_PROJECT = _C.project == bindparam("project")
_OVER = select(_C.position).where(_OF_PROJECT, _C.state != "open").order_by(_C.position.desc())
_SURPLUS = _C.position.in_(_OVER.offset(bindparam("kept")))
_EXPIRED = _LATEST_FIRST.where(_OF_PROJECT, _SURPLUS | (_C.created < bindparam("cutoff")))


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
    tx.execute(_ADD, _row(recording) | {"created": time.time()})


def save(tx: Transaction, /, recording: Recording, **changes: object) -> None:
    row = _row(recording.model_copy(update=changes))
    tx.execute(_SAVE, row | {"wanted": recording.turn})


def remove(tx: Transaction, *recordings: Recording) -> None:
    tx.execute(_REMOVE, [{"wanted": each.turn} for each in recordings])


def succeed(tx: Transaction, old: Recording, new: Recording) -> None:
    remove(tx, old)
    add(tx, new)


def still_open(tx: Transaction) -> list[Recording]:
    return _found(tx, _OPEN)


def of_session(tx: Transaction, session: str, *states: State) -> list[Recording]:
    """The latest first."""
    return _found(tx, _IN_STATES, session=session, states=states)


def expired(tx: Transaction, project: str) -> list[Recording]:
    return _found(tx, _EXPIRED, project=project, kept=KEPT_TURNS, cutoff=time.time() - KEPT_SECONDS)


def _found(tx: Transaction, query: Select[Any], **values: object) -> list[Recording]:
    return [Recording.model_validate(record) for record in tx.execute(query, values).scalars()]


def _row(recording: Recording) -> dict[str, object]:
    # Not in pydantic's JSON mode, which refuses a file name that is not valid text.
    record = recording.model_dump() | {"folder": str(recording.folder)}
    return {key: record[key] for key in ("turn", "session", "project", "state")} | {
        "record": record
    }

"""What each turn changed, as it is stored."""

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
from host_agent.features.review.trees import Edit
from host_agent.store.tables import metadata
from host_agent.store.transaction import Transaction

KEPT_SECONDS = 30 * 24 * 3600
KEPT_TURNS = 200  # of each project

# `open` until the turn ends. Then `changed`, or `missed` if a snapshot could not be taken; a turn
# that changed nothing has no record. `undone` until the agent has been `told` so, and `redone`
# likewise until it is `changed` again.
State = Literal["open", "changed", "missed", "undone", "told", "redone"]
STANDING: tuple[State, ...] = ("changed", "missed", "redone")
OVER: tuple[State, ...] = (*STANDING, "undone", "told")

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
_LATEST_FIRST = select(_C.record, _C.created).order_by(_C.position.desc())
_OPEN = _LATEST_FIRST.where(_C.state == "open")
_OF_SESSION = _LATEST_FIRST.where(_C.session == bindparam("session"))
_IN_STATES = _OF_SESSION.where(_C.state.in_(bindparam("states")))
_OF_PROJECT = _C.project == bindparam("project")
_OVER = select(_C.position).where(_OF_PROJECT, _C.state != "open").order_by(_C.position.desc())
_SURPLUS = _C.position.in_(_OVER.offset(bindparam("kept")))
_EXPIRED = _LATEST_FIRST.where(_OF_PROJECT, _SURPLUS | (_C.created < bindparam("cutoff")))


class Recording(BaseModel):
    model_config = ConfigDict(frozen=True)

    id: str = Field(default_factory=lambda: uuid.uuid4().hex)  # safe in a file's name
    turn: str
    session: str
    project: str
    folder: Path
    state: State = "open"
    began: float = Field(default_factory=time.time)
    head: str = ""  # the commit that was checked out before it changed anything
    # Trees that differ by the agent's work. While it is open, `before` is the latest snapshot.
    before: str = ""
    after: str = ""
    changes: Changes = Changes(files=())
    unsure: tuple[str, ...] = ()  # the files that may hold somebody else's changes
    unrecorded: tuple[str, ...] = ()  # files that changed, but are ignored or too large
    spared: tuple[str, ...] = ()  # the files that an undo was told to leave
    # If a later turn acted and left nothing to undo: what it changed that is unrecorded.
    followed: tuple[str, ...] | None = None
    problem: Problem | None = None  # why it was missed

    # While it is open, what the next host needs to close it.
    unseen: tuple[str, ...] = ()  # by the snapshots
    edits: dict[str, Edit] = {}  # the agent's so far
    watched: dict[str, str] = {}  # the latest version of each file that the agent has named
    busy: bool = True  # something was under way that may change files
    late: bool = False  # it was closed after the host died, with no record of who changed what


def add(tx: Transaction, recording: Recording) -> None:
    tx.execute(_ADD, _row(recording) | {"created": time.time()})


def save(tx: Transaction, /, recording: Recording, **changes: object) -> None:
    row = _row(recording.model_copy(update=changes))
    tx.execute(_SAVE, row | {"wanted": recording.turn})


def remove(tx: Transaction, *recordings: Recording) -> None:
    tx.execute(_REMOVE, [{"wanted": each.turn} for each in recordings])


def find(tx: Transaction, turn: str) -> Recording | None:
    return next(iter(_found(tx, _LATEST_FIRST.where(_C.turn == turn))), None)


def every(tx: Transaction) -> list[Recording]:
    return _found(tx, _LATEST_FIRST)


def tell(tx: Transaction, *told: Recording) -> None:
    """The agent has heard of these states."""
    for each in told:
        if (now := find(tx, each.turn)) and now.state == each.state:
            save(tx, now, state="told" if now.state == "undone" else "changed")


def follow(tx: Transaction, session: str, unrecorded: tuple[str, ...]) -> None:
    """Notes on what `/undo` would take back next that it is not the last turn to have acted."""
    for each in of_session(tx, session, *OVER):
        save(tx, each, followed=tuple(dict.fromkeys((*(each.followed or ()), *unrecorded))))
        if each.state in STANDING:
            return


def still_open(tx: Transaction) -> list[Recording]:
    return _found(tx, _OPEN)


def of_session(tx: Transaction, session: str, *states: State) -> list[Recording]:
    """The latest first."""
    return _found(tx, _IN_STATES, session=session, states=states)


def expired(tx: Transaction, project: str) -> list[Recording]:
    return _found(tx, _EXPIRED, project=project, kept=KEPT_TURNS, cutoff=time.time() - KEPT_SECONDS)


def _found(tx: Transaction, query: Select[Any], **values: object) -> list[Recording]:
    rows = tx.execute(query, values)
    return [Recording.model_validate({"began": row.created} | row.record) for row in rows]


def _row(recording: Recording) -> dict[str, object]:
    # Not in pydantic's JSON mode, which refuses a file name that is not valid text.
    record = recording.model_dump() | {"folder": str(recording.folder)}
    return {key: record[key] for key in ("turn", "session", "project", "state")} | {
        "record": record
    }

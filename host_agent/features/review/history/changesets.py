"""Stores changesets: the record of what one turn changed, if it changed anything."""

import time
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import quote, unquote

from pydantic import AfterValidator, BaseModel, Field, PlainSerializer, ValidationInfo
from sqlalchemy import bindparam, literal_column

from host_agent.api.values import NOTHING, Changes, Problem
from host_agent.features.review.history.trees import Edit
from host_agent.store.tables import metadata
from host_agent.store.transaction import Transaction
from storage.records import Records

KEPT_SECONDS = 30 * 24 * 3600
KEPT_TURNS = 200  # of each project

# `open` until the turn ends. Then `applied`, or `failed` if a snapshot could not be taken.
State = Literal["open", "applied", "failed", "undone"]
APPLIED: tuple[State, ...] = ("applied", "failed")  # its changes are in the files
CLOSED: tuple[State, ...] = (*APPLIED, "undone")


def _decoded(path: str, info: ValidationInfo) -> str:
    return unquote(path, errors="surrogateescape") if info.mode == "json" else path


def _encoded(path: str) -> str:
    return quote(path, errors="surrogateescape")


# Stored percent-encoded, since a file's name need not be valid text.
GitPath = Annotated[str, AfterValidator(_decoded), PlainSerializer(_encoded)]


class Progress(BaseModel, frozen=True):
    """What is known of a running turn, so that the next host can close it after a crash."""

    excluded: tuple[GitPath, ...] = ()  # from the snapshots
    edits: dict[GitPath, Edit] = {}  # the agent's so far
    watched: dict[GitPath, str] = {}  # the latest version of each file that the agent has named
    busy: bool = True  # something is under way that may change files


class Changeset(BaseModel, frozen=True):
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
    progress: Progress | None = None  # while it is open
    changes: Changes = NOTHING
    unsure: tuple[GitPath, ...] = ()  # files that may hold somebody else's changes
    all_unsure: bool = False  # the first release did not record who changed what
    unrecorded: tuple[GitPath, ...] = ()  # files that changed, but are ignored or too large
    skipped: tuple[GitPath, ...] = ()  # files that an undo was told to leave
    untold: bool = False  # it was undone or redone, and the agent has not heard so yet
    # If a later turn acted and left nothing to undo: what it changed that is unrecorded.
    later_unrecorded: tuple[GitPath, ...] | None = None
    problem: Problem | None = None  # why it failed

    def advanced(self, snapshot: str, head: str, progress: Progress) -> Self:
        return self.model_copy(update={"before": snapshot, "head": head, "progress": progress})

    def closed(
        self, trees: tuple[str, str], changes: Changes, unsure: set[str], unrecorded: set[str]
    ) -> Self:
        found = {"before": trees[0], "after": trees[1], "changes": changes}
        doubts = {"unsure": tuple(sorted(unsure)), "unrecorded": tuple(sorted(unrecorded))}
        return self.model_copy(update={"state": "applied", "progress": None, **found, **doubts})

    def failed(self, problem: Problem) -> Self:
        return self.model_copy(update={"state": "failed", "progress": None, "problem": problem})

    def undone(self, skipped: tuple[str, ...]) -> Self:
        return self.model_copy(update={"state": "undone", "untold": True, "skipped": skipped})

    def redone(self) -> Self:
        return self.model_copy(update={"state": "applied", "untold": True})


table = Records(Changeset, metadata, "changesets", "session", "project", key="turn")
find, save = table.get, table.save

_C = table.c
_LATEST_FIRST = table.all.order_by(literal_column("rowid").desc())
_OF_SESSION = _LATEST_FIRST.where(
    _C.session == bindparam("session"), _C.state.in_(bindparam("states"))
)
_CLOSED = _LATEST_FIRST.where(_C.project == bindparam("project"), _C.state != "open")
_SURPLUS = _C.turn.in_(_CLOSED.with_only_columns(_C.turn).offset(bindparam("kept")))
_EXPIRED = _CLOSED.where(_SURPLUS | (_C.began < bindparam("cutoff")))


def of_session(tx: Transaction, session: str, *states: State) -> list[Changeset]:
    """The session's changesets in these states, the latest first."""
    return table.all_of(tx, _OF_SESSION, session=session, states=states)


def files_changed(tx: Transaction, turns: Sequence[str]) -> list[str]:
    """The files that these turns changed, unless that was undone."""
    standing = table.find(tx, _C.turn.in_(turns), _C.state.in_(APPLIED))
    return sorted({file.path for each in standing for file in each.changes.files})


def untold(tx: Transaction, session: str) -> list[Changeset]:
    return table.having(tx, session=session, untold=True)


def still_open(tx: Transaction) -> list[Changeset]:
    return table.find(tx, _C.state == "open")


def expired(tx: Transaction, project: str) -> list[Changeset]:
    cutoff = time.time() - KEPT_SECONDS
    return table.all_of(tx, _EXPIRED, project=project, kept=KEPT_TURNS, cutoff=cutoff)


def remove(tx: Transaction, *changesets: Changeset) -> None:
    for each in changesets:
        table.remove(tx, each.turn)


def set_aside(tx: Transaction, turn: str) -> Changeset | None:
    """Gives the changeset of a turn's earlier run, if it has one, a name of its own."""
    if earlier := find(tx, turn):
        table.change(tx, _C.turn == turn, turn=earlier.id)
    return earlier and find(tx, earlier.id)


def succeed(tx: Transaction, earlier: Changeset, later: Changeset) -> None:
    remove(tx, earlier)
    save(tx, later)


def set_trees(tx: Transaction, turn: str, before: str, after: str) -> None:
    table.amend(tx, turn, before=before, after=after)


def mark_told(tx: Transaction, *told: Changeset) -> None:
    """Notes that the agent has heard of these, unless their state has changed again since."""
    for each in told:
        table.change(tx, _C.turn == each.turn, _C.state == each.state, untold=False)


def note_later_turn(tx: Transaction, session: str, unrecorded: set[str]) -> None:
    """Notes on what `/undo` would take back next that it is not the last turn to have acted."""
    for each in of_session(tx, session, *CLOSED):
        paths = tuple(sorted(unrecorded.union(each.later_unrecorded or ())))
        table.amend(tx, each.turn, later_unrecorded=paths)
        if each.state in APPLIED:
            return

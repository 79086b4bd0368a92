"""Gives sessions, turns, requests and shares a column for each field of their JSON records.

The records are read in Python, since SQLite's JSON functions cut a text at its first NUL.
"""

import json
from collections.abc import Iterable
from typing import Any

from alembic import op
from sqlalchemy import Boolean, Column, Double, ForeignKey, Integer, Text, text

revision = "0002"
down_revision = "0001"

Row = dict[str, Any]
# The fields that features had in a session's record. Those that are set become its attributes.
ATTRIBUTES = "branch terminals team runs_on led_from plan delegating"


def upgrade() -> None:
    _create(
        "sessions",
        map(_session, _take("sessions")),
        *_required(Text, "id project folder harness mode model effort parent label"),
        *_required(Text, "commands conversations quoted_to always attributes"),
        *_required(Double, "used"),
        indexes=["used"],
    )
    turns = [{"continues": "", "joint": "\n"} | row for row in _take("turns")]
    _create(
        "turns",
        turns,
        *_required(Text, "id session state origin person chat sender cap"),
        *_required(Text, "text excerpts files continues joint"),
        *_required(Boolean, "shell slash steers scheduled"),
        *_required(Integer, "position"),
        *_required(Double, "changed"),
        indexes=["state session", "position", "changed"],
    )
    known = {turn["id"] for turn in turns}
    _create(
        "requests",
        [row for row in _take("requests") if row["turn"] in known],
        *_required(Text, "id session rule quorums given settled_by"),
        *_required(Double, "expires_at"),
        *_required(Integer, "questions"),
        Column("turn", Text, ForeignKey("turns.id", ondelete="CASCADE"), nullable=False),
        Column("settlement", Text),
        indexes=["settlement", "turn"],
    )
    texts = _required(Text, "id project person chat rights")
    _create("shares", _take("shares"), *texts, Column("until", Double))
    columns = *_required(Text, "key reply"), *_required(Double, "created")
    _create("receipts", _take("receipts"), *columns, indexes=["created"])


def _session(row: Row) -> Row:
    row["guest_worktree"] = bool(row["led_from"])
    attributes = {name: row[name] for name in [*ATTRIBUTES.split(), "guest_worktree"] if row[name]}
    folder = json.dumps(row["folder"], ensure_ascii=False)
    return row | {"folder": folder, "quoted_to": [], "attributes": attributes}


def _required(kind: Any, names: str) -> list[Column[Any]]:
    return [Column(n, kind, nullable=False, primary_key=n in ("id", "key")) for n in names.split()]


def _take(table: str) -> list[Row]:
    """Drops the table. Returns its rows, each with the fields of its record."""
    rows = op.get_bind().execute(text(f"SELECT * FROM {table} ORDER BY rowid")).mappings().all()
    op.drop_table(table)
    return [json.loads(row.get("record", "{}")) | dict(row) for row in rows]


def _create(
    name: str, rows: Iterable[Row], *columns: Column[Any], indexes: Iterable[str] = ()
) -> None:
    table = op.create_table(name, *columns)
    op.bulk_insert(table, [{c.name: _stored(row[c.name]) for c in columns} for row in rows])
    for index in indexes:
        op.create_index("_".join([name, "by", *index.split()]), name, index.split())


def _stored(value: object) -> object:
    is_json = isinstance(value, list | dict)
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")) if is_json else value

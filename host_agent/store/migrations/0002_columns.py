"""Gives sessions, turns, requests and shares a column for each field of their JSON records."""

from typing import Any

from alembic import op
from sqlalchemy import Boolean, Column, Double, ForeignKey, Integer, Text
from sqlalchemy.types import TypeEngine

revision = "0002"
down_revision = "0001"

# The fields that features had in a session's record. Those that are set become its attributes.
ATTRIBUTES = "branch target landed terminals team runs_on led_from plan delegating"
COLLECTED = f"""(
    SELECT json_group_object(key, CASE type WHEN 'true' THEN json('true')
        WHEN 'array' THEN json(value) ELSE json_quote(value) END)
    FROM json_each(record) WHERE key IN {tuple(ATTRIBUTES.split())}
        AND value NOT IN ('', '[]', 0)
)"""

Filled = tuple[Column[Any], str]  # a new column, and the SQL that gives its value


def upgrade() -> None:
    _rebuild(
        "sessions",
        (Column("id", Text, primary_key=True), "id"),
        *_fields(Text(), "project harness mode model effort label parent"),
        *_fields(Text(), "commands quoted_to always", "'[]'"),
        *_fields(Text(), "conversations", "'{}'"),
        (Column("folder", Text, nullable=False), "json_quote(json_extract(record, '$.folder'))"),
        (Column("attributes", Text, nullable=False), COLLECTED),
        (Column("used", Double, nullable=False), "used"),
    )
    _rebuild(
        "turns",
        (Column("id", Text, primary_key=True), "id"),
        (Column("position", Integer, nullable=False), "position"),
        *_fields(Text(), "session state origin person chat sender text cap continues"),
        *_fields(Text(), "joint", "char(10)"),
        *_fields(Text(), "excerpts files", "'[]'"),
        *_fields(Boolean(), "shell slash steers scheduled", "0"),
        (Column("changed", Double, nullable=False), "changed"),
    )
    _rebuild(
        "requests",
        (Column("id", Text, primary_key=True), "id"),
        (Column("turn", Text, ForeignKey("turns.id", ondelete="CASCADE"), nullable=False), "turn"),
        *_fields(Text(), "session rule settled_by"),
        *_fields(Text(), "quorums given", "'[]'"),
        *_fields(Double(), "expires_at", "0"),
        *_fields(Integer(), "questions", "0"),
        (Column("settlement", Text), "settlement"),
        where="turn IN (SELECT id FROM turns)",
    )
    _rebuild(
        "shares",
        (Column("id", Text, primary_key=True), "id"),
        *_fields(Text(), "project person chat rights"),
        (Column("until", Double), "json_extract(record, '$.until')"),
    )
    _rebuild(
        "receipts",
        (Column("key", Text, primary_key=True), "key"),
        (Column("reply", Text, nullable=False), "reply"),
        (Column("created", Double, nullable=False), "created"),
    )
    op.execute(
        "UPDATE sessions SET attributes = json_set(attributes, '$.guest_worktree', json('true')) "
        "WHERE json_type(attributes, '$.led_from') IS NOT NULL"
    )
    op.create_index("sessions_by_used", "sessions", ["used"])
    op.create_index("turns_by_state_session", "turns", ["state", "session"])
    op.create_index("turns_by_position", "turns", ["position"])
    op.create_index("turns_by_changed", "turns", ["changed"])
    op.create_index("requests_by_settlement", "requests", ["settlement"])
    op.create_index("requests_by_turn", "requests", ["turn"])
    op.create_index("receipts_by_created", "receipts", ["created"])


def _fields(kind: TypeEngine[Any], names: str, default: str = "''") -> list[Filled]:
    value = "coalesce(json_extract(record, '$.{}'), {})"
    return [(Column(n, kind, nullable=False), value.format(n, default)) for n in names.split()]


def _rebuild(table: str, *columns: Filled, where: str = "1") -> None:
    op.rename_table(table, "old")
    op.create_table(table, *(column for column, _ in columns))
    values = ", ".join(value for _, value in columns)
    op.execute(f"INSERT INTO {table} SELECT {values} FROM old WHERE {where}")
    op.drop_table("old")

"""The first tables."""

from alembic import op
from sqlalchemy import JSON, Column, Float, Integer, Text

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "facts",
        Column("name", Text, primary_key=True),
        Column("value", Text, nullable=False),
    )
    op.create_table(
        "journal",
        Column("number", Integer, primary_key=True),
        Column("session", Text, nullable=False),
        Column("turn", Text, nullable=False),
        Column("event", Text, nullable=False),
        Column("at", Float, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "receipts",
        Column("key", Text, primary_key=True),
        Column("reply", Text, nullable=False),
        Column("created", Float, nullable=False),
    )
    op.create_index("receipts_by_created", "receipts", ["created"])
    op.create_table(
        "sessions",
        Column("id", Text, primary_key=True),
        Column("record", JSON, nullable=False),
        Column("used", Float, nullable=False),
    )
    op.create_index("sessions_by_used", "sessions", ["used"])
    op.create_table(
        "turns",
        Column("position", Integer, primary_key=True),
        Column("id", Text, nullable=False, unique=True),
        Column("session", Text, nullable=False),
        Column("state", Text, nullable=False),
        Column("record", JSON, nullable=False),
        Column("changed", Float, nullable=False),
    )
    op.create_index("turns_by_state", "turns", ["state", "session"])
    op.create_index("turns_by_changed", "turns", ["changed"])
    op.create_table(
        "shares",
        Column("id", Text, primary_key=True),
        Column("record", JSON, nullable=False),
    )
    op.create_table(
        "requests",
        Column("id", Text, primary_key=True),
        Column("turn", Text, nullable=False),
        Column("settlement", Text),
        Column("record", JSON, nullable=False),
        Column("changed", Float, nullable=False),
    )
    op.create_index("requests_by_settlement", "requests", ["settlement"])
    op.create_index("requests_by_changed", "requests", ["changed"])
    op.create_table(
        "snapshots",
        Column("position", Integer, primary_key=True),
        Column("turn", Text, nullable=False, unique=True),
        Column("session", Text, nullable=False),
        Column("project", Text, nullable=False),
        Column("state", Text, nullable=False),
        Column("record", JSON, nullable=False),
        Column("created", Float, nullable=False),
    )

"""The first tables."""

from alembic import op
from sqlalchemy import JSON, Column, Float, Integer, Text, text

revision = "0001"
down_revision = None


def upgrade() -> None:
    _sessions()
    _review()
    _spending()
    _teams()
    _plans()
    _memory()


def _sessions() -> None:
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


def _review() -> None:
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


def _spending() -> None:
    op.create_table(
        "ledger",
        Column("position", Integer, primary_key=True),
        Column("turn", Text, nullable=False, unique=True),
        Column("session", Text, nullable=False),
        Column("person", Text, nullable=False),
        Column("project", Text, nullable=False),
        Column("harness", Text, nullable=False),
        Column("model", Text, nullable=False),
        Column("day", Text, nullable=False),
        Column("input_tokens", Integer, nullable=False),
        Column("output_tokens", Integer, nullable=False),
        Column("cost_usd", Float),
        Column("estimate_usd", Float),
    )
    op.create_index("ledger_by_day", "ledger", ["day"])
    op.create_index("ledger_by_session", "ledger", ["session"])
    priced = text("cost_usd IS NOT NULL")
    op.create_index("ledger_priced", "ledger", ["harness", "model"], sqlite_where=priced)
    op.create_table(
        "raises",
        Column("budget", Text, primary_key=True),
        Column("holder", Text, primary_key=True),
        Column("ceiling", Float, nullable=False),
        Column("day", Text, nullable=False),
    )


def _teams() -> None:
    op.create_table(
        "teams",
        Column("id", Text, primary_key=True),
        Column("record", JSON, nullable=False),
        Column("changed", Float, nullable=False),
    )
    op.create_table(
        "workers",
        Column("position", Integer, primary_key=True),
        Column("id", Text, nullable=False, unique=True),
        Column("team", Text, nullable=False),
        Column("record", JSON, nullable=False),
    )
    op.create_index("workers_by_team", "workers", ["team"])
    op.create_table(
        "mail",
        Column("position", Integer, primary_key=True),
        Column("team", Text, nullable=False),
        Column("record", JSON, nullable=False),
    )
    op.create_index("mail_by_team", "mail", ["team"])
    op.create_table(
        "news",
        Column("visitor", Text, primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("kind", Text, nullable=False),
        Column("record", JSON, nullable=False),
    )


def _plans() -> None:
    op.create_table(
        "plans",
        Column("position", Integer, primary_key=True),
        Column("id", Text, nullable=False, unique=True),
        Column("home", Text, nullable=False),
        Column("phase", Text, nullable=False),
        Column("record", JSON, nullable=False),
        Column("changed", Float, nullable=False),
    )


def _memory() -> None:
    op.create_table(
        "bindings",
        Column("session", Text, primary_key=True),
        Column("record", JSON, nullable=False),
    )

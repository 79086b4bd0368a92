"""What turns have used, and the budgets that were raised."""

from alembic import op
from sqlalchemy import Column, Float, Integer, Text, text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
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

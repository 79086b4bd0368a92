"""Gives plans and memory bindings a column for each field, and budgets' tables one key each."""

from alembic import op
from sqlalchemy import Boolean, Column, Double, ForeignKey, Integer, Text, text

from host_agent.store.migrating import create, required, take

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    sessions = set(op.get_bind().scalars(text("SELECT id FROM sessions")))
    plans = [
        {"parent": row["home"], "revision": row["wish"], "target": "", "attempts": []} | row
        for row in take("plans")
    ]
    create(
        "plans",
        [row for row in plans if row["parent"] in sessions],
        *required(Text, "id actor goal cap phase steps passed allowed proposed replacing revision"),
        *required(Text, "report failure lessons resumes paused_in turn judge activity"),
        *required(Text, "base target checkpoint candidate changes candidate_changes attempts"),
        *required(Integer, "repairs replans pauses"),
        *required(Boolean, "prepared"),
        *required(Double, "changed"),
        Column("parent", Text, ForeignKey("sessions.id", ondelete="CASCADE"), nullable=False),
        Column("problem", Text),
        indexes=["parent"],
    )
    create(
        "bindings",
        [row for row in take("bindings") if row["session"] in sessions],
        Column("session", Text, ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True),
        *(Column(name, Text) for name in ("scope", "recall", "capture")),
    )
    create(
        "ledger",
        take("ledger"),
        Column("turn", Text, primary_key=True),
        *required(Text, "session person day project harness model"),
        *required(Integer, "input_tokens output_tokens"),
        *(Column(name, Double) for name in ("cost_usd", "estimate_usd")),
        indexes=["day", "session"],
    )
    priced = text("cost_usd IS NOT NULL")
    op.create_index("ledger_priced", "ledger", ["harness", "model"], sqlite_where=priced)
    raises = [row | {"id": f"{row['budget']} {row['holder']}"} for row in take("raises")]
    create("raises", raises, *required(Text, "id day"), *required(Double, "ceiling"))

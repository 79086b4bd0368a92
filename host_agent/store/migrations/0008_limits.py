"""Providers' limits, and the turns that wait for them."""

from alembic import op
from sqlalchemy import Column, Double, ForeignKey, Integer, Text

from host_agent.store.migrating import required

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    def turn() -> Column[str]:
        return Column("turn", Text, ForeignKey("turns.id", ondelete="CASCADE"), primary_key=True)

    op.create_table("postponed", turn(), *required(Text, "so_far"))
    op.create_table(
        "waits",
        turn(),
        *required(Text, "session harness model"),
        *required(Integer, "tries"),
        *required(Double, "waited"),
        Column("wait", Text),
    )
    op.create_table("holds", *required(Text, "id harness wait"))
    op.create_table("readings", *required(Text, "id windows"), *required(Double, "at"))
    op.create_table("recaps", turn(), *required(Text, "session harness text"))
    op.create_index("recaps_by_session", "recaps", ["session"])

"""What a host needs to carry on the turns of the one before it."""

from typing import Any

from alembic import op
from sqlalchemy import Boolean, Column, ForeignKey, Integer, Text, false

from host_agent.store.migrating import required

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    def of_turns(table: str, *columns: Column[Any]) -> None:
        turn = Column("turn", Text, ForeignKey("turns.id", ondelete="CASCADE"), nullable=False)
        op.create_table(table, Column("id", Text, primary_key=True), turn, *columns)
        op.create_index(f"{table}_by_turn", table, ["turn"])

    of_turns("progress", *required(Integer, "count"))
    of_turns("calls", Column("result", Text))
    for name in ("call", "fingerprint"):
        op.add_column("requests", Column(name, Text, nullable=False, server_default=""))
    op.add_column("requests", Column("inherited", Boolean, nullable=False, server_default=false()))
    op.add_column("requests", Column("settled", Text))

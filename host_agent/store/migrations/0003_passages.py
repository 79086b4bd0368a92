"""What an agent has said in a running turn."""

from alembic import op
from sqlalchemy import Boolean, Column, ForeignKey, Integer, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "passages",
        Column("position", Integer, primary_key=True),
        Column("turn", Text, ForeignKey("turns.id", ondelete="CASCADE"), nullable=False),
        Column("number", Integer, nullable=False),
        Column("text", Text, nullable=False),
        Column("shown", Boolean, nullable=False),
    )
    op.create_index("passages_by_turn", "passages", ["turn"])

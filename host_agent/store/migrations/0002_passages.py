"""What an agent has said in a running turn."""

from alembic import op
from sqlalchemy import Boolean, Column, Integer, Text

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "passages",
        Column("position", Integer, primary_key=True),
        Column("turn", Text, nullable=False),
        Column("number", Integer, nullable=False),
        Column("text", Text, nullable=False),
        Column("shown", Boolean, nullable=False),
    )
    op.create_index("passages_by_turn", "passages", ["turn"])

"""Plans."""

from alembic import op
from sqlalchemy import JSON, Column, Float, Integer, Text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "plans",
        Column("position", Integer, primary_key=True),
        Column("id", Text, nullable=False, unique=True),
        Column("home", Text, nullable=False),
        Column("phase", Text, nullable=False),
        Column("record", JSON, nullable=False),
        Column("changed", Float, nullable=False),
    )

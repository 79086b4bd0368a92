"""Teams, their workers, and what they write to each other."""

from alembic import op
from sqlalchemy import JSON, Column, Float, Integer, Text

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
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

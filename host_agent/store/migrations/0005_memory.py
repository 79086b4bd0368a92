"""Each session's PowerContext scope, and how its latest recall and capture went."""

from alembic import op
from sqlalchemy import JSON, Column, Text

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "bindings",
        Column("session", Text, primary_key=True),
        Column("record", JSON, nullable=False),
    )

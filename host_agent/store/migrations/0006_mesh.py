"""What visiting workers have done, until their lead's workstation has heard of it."""

from alembic import op
from sqlalchemy import JSON, Column, Integer, Text

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "news",
        Column("visitor", Text, primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("kind", Text, nullable=False),
        Column("record", JSON, nullable=False),
    )

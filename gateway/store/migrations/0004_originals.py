"""Keeps what a prompt held besides its text, for Retry."""

from alembic import op
from sqlalchemy import Column, ForeignKey, Text

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "originals",
        Column("id", Text, ForeignKey("turns.id", ondelete="CASCADE"), primary_key=True),
        Column("prompt", Text, nullable=False),
        Column("draft", Text),
    )

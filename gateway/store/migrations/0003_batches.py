"""Lets approvals that wait together share a card."""

from alembic import op
from sqlalchemy import Boolean, Column, Text, false

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("requests", Column("batch", Text, nullable=False, server_default=""))
    op.add_column("requests", Column("late", Boolean, nullable=False, server_default=false()))

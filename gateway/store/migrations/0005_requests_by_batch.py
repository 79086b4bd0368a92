"""Finds the approvals that share a card."""

from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_index("requests_by_batch", "requests", ["batch"])

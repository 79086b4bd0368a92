"""Schedules."""

from alembic import op
from sqlalchemy import Boolean, Column, Double, Text, false

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    texts = "person place host session timing task state why missed accounts"
    op.create_table(
        "jobs",
        Column("id", Text, primary_key=True),
        *(Column(name, Text) for name in texts.split()),
        *(Column(name, Double) for name in ("created_at", "due_at", "reckoned_at")),
    )
    op.create_index("jobs_by_state_due_at", "jobs", ["state", "due_at"])
    op.add_column("people", Column("timezone", Text, server_default=""))
    op.add_column("turns", Column("job", Text, server_default=""))
    op.add_column("turns", Column("silent", Boolean, server_default=false()))

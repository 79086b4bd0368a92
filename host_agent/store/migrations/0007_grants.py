"""The rules that Always keeps for a project."""

from alembic import op
from sqlalchemy import Column, Text

from host_agent.store.migrating import required

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "grants", Column("id", Text, primary_key=True), *required(Text, "project folder rule")
    )
    op.create_index("grants_by_project", "grants", ["project"])

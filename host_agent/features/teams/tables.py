"""The teams' tables. A change here needs a revision in the store's `migrations/`."""

from sqlalchemy import JSON, Column, Float, Index, Integer, Table, Text

from host_agent.store.tables import metadata

teams = Table(
    "teams",
    metadata,
    Column("id", Text, primary_key=True),
    Column("record", JSON, nullable=False),
    Column("changed", Float, nullable=False),
)

workers = Table(
    "workers",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("team", Text, nullable=False),
    Column("record", JSON, nullable=False),
    Index("workers_by_team", "team"),
)

mail = Table(
    "mail",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("team", Text, nullable=False),
    Column("record", JSON, nullable=False),
    Index("mail_by_team", "team"),
)

news = Table(
    "news",
    metadata,
    Column("visitor", Text, primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("record", JSON, nullable=False),
)

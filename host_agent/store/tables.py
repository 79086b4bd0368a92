"""The host's tables. A change here needs a revision in `migrations/`."""

from sqlalchemy import JSON, Column, Float, Index, Integer, MetaData, Table, Text

metadata = MetaData()

facts = Table(
    "facts",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", Text, nullable=False),
)

journal = Table(
    "journal",
    metadata,
    Column("number", Integer, primary_key=True),
    Column("session", Text, nullable=False),
    Column("turn", Text, nullable=False),
    Column("event", Text, nullable=False),
    sqlite_autoincrement=True,  # or a pruned number would be used again
)

receipts = Table(
    "receipts",
    metadata,
    Column("key", Text, primary_key=True),
    Column("reply", Text, nullable=False),
    Column("created", Float, nullable=False),
)

sessions = Table(
    "sessions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("record", JSON, nullable=False),
)

turns = Table(
    "turns",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("id", Text, nullable=False, unique=True),
    Column("session", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("record", JSON, nullable=False),
    Column("changed", Float, nullable=False),
    Index("turns_by_state", "state", "session"),
)

shares = Table(
    "shares",
    metadata,
    Column("id", Text, primary_key=True),
    Column("record", JSON, nullable=False),
)

requests = Table(
    "requests",
    metadata,
    Column("id", Text, primary_key=True),
    Column("turn", Text, nullable=False),
    Column("settlement", Text),
    Column("record", JSON, nullable=False),
    Column("changed", Float, nullable=False),
    Index("requests_by_settlement", "settlement"),
)

snapshots = Table(
    "snapshots",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("turn", Text, nullable=False, unique=True),
    Column("session", Text, nullable=False),
    Column("project", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("record", JSON, nullable=False),
    Column("created", Float, nullable=False),
)

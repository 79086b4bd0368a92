"""The tables that sessions need. A feature declares its own in its package, on this `metadata`.

A change to any of them needs a revision in `migrations/`.
"""

import time

from sqlalchemy import JSON, Boolean, Column, Float, Index, Integer, MetaData, Table, Text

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
    Column("at", Float, nullable=False, default=time.time),
    sqlite_autoincrement=True,  # or a pruned number would be used again
)

receipts = Table(
    "receipts",
    metadata,
    Column("key", Text, primary_key=True),
    Column("reply", Text, nullable=False),
    Column("created", Float, nullable=False),
    Index("receipts_by_created", "created"),
)

sessions = Table(
    "sessions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("record", JSON, nullable=False),
    Column("used", Float, nullable=False),
    Index("sessions_by_used", "used"),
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
    Index("turns_by_changed", "changed"),
)

passages = Table(
    "passages",
    metadata,
    Column("position", Integer, primary_key=True),
    Column("turn", Text, nullable=False),
    Column("number", Integer, nullable=False),  # a passage is written in several rows
    Column("text", Text, nullable=False),
    Column("shown", Boolean, nullable=False),
    Index("passages_by_turn", "turn"),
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
    Index("requests_by_changed", "changed"),
)

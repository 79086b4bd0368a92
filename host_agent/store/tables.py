"""The store's metadata, and the journal. Every other table is a `Records` in its own module.

A change to any of them needs a revision in `migrations/`.
"""

import time

from sqlalchemy import Column, Float, Integer, MetaData, Table, Text

metadata = MetaData()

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

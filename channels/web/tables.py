"""The web chat's store, as its migrations leave it."""

from pathlib import Path

from sqlalchemy import Column, Float, Integer, LargeBinary, MetaData, Table, Text

MIGRATIONS = Path(__file__).with_name("migrations")
RETENTION_SECONDS = 90 * 24 * 3600

_metadata = MetaData()

entries = Table(
    "entries",
    _metadata,
    Column("position", Integer, primary_key=True),
    Column("user", Text),
    Column("id", Text),
    Column("revision", Integer),
    Column("at", Float),
    Column("content", Text),
)

files = Table(
    "files",
    _metadata,
    Column("position", Integer, primary_key=True),
    Column("user", Text),
    Column("id", Text),
    Column("at", Float),
    Column("data", LargeBinary),
)

secrets = Table(
    "secrets",
    _metadata,
    Column("hash", Text, primary_key=True),
    Column("purpose", Text),
    Column("user", Text),
    Column("expires", Float),
)

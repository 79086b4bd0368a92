"""Copies a store from SQLite to PostgreSQL."""

from pathlib import Path

from sqlalchemy import (
    URL,
    Connection,
    MetaData,
    NullPool,
    create_engine,
    func,
    literal_column,
    select,
)

BATCH = 20  # rows, each of which may hold a file


def copy_rows(db: Connection, source: Path) -> int:
    """Replace all rows with those of a file that has had the same migrations, and count them."""
    engine = create_engine(URL.create("sqlite", database=str(source)), poolclass=NullPool)
    schema, count = MetaData(), 0
    with engine.connect() as old:
        schema.reflect(old, only=lambda name, _: name != "alembic_version")
        for table in reversed(schema.sorted_tables):
            db.execute(table.delete())
        for table in schema.sorted_tables:
            rows = old.execute(table.select().order_by(literal_column("rowid"))).mappings()
            for batch in rows.partitions(BATCH):
                db.execute(table.insert(), [dict(row) for row in batch])
                count += len(batch)
            if (key := table.autoincrement_column) is not None:
                counter = func.pg_get_serial_sequence(table.name, key.name)
                db.execute(select(func.setval(counter, func.max(key))))
    return count

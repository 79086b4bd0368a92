"""Copies a store from SQLite to PostgreSQL."""

from pathlib import Path

import sqlalchemy as sa

BATCH = 20  # rows, each of which may hold a file


def copy_rows(db: sa.Connection, source: Path) -> int:
    """Replace all rows with those of a file that has had the same migrations, and count them."""
    engine = sa.create_engine(sa.URL.create("sqlite", database=str(source)), poolclass=sa.NullPool)
    schema, count = sa.MetaData(), 0
    with engine.connect() as old:
        schema.reflect(old, only=lambda name, _: name != "alembic_version")
        for table in reversed(schema.sorted_tables):
            db.execute(table.delete())
        for table in schema.sorted_tables:
            rows = old.execute(table.select().order_by(sa.literal_column("rowid"))).mappings()
            for batch in rows.partitions(BATCH):
                db.execute(table.insert(), [dict(row) for row in batch])
                count += len(batch)
            if (key := table.autoincrement_column) is not None:
                counter = sa.func.pg_get_serial_sequence(table.name, key.name)
                db.execute(sa.select(sa.func.setval(counter, sa.func.max(key))))
    return count

"""Helps migrations to rebuild a table whose rows held a JSON record. Released ones rely on it.

The records are read in Python, since SQLite's JSON functions cut a text at its first NUL.
"""

import json
from collections.abc import Iterable
from typing import Any

from alembic import op
from sqlalchemy import Column, text

Row = dict[str, Any]


def required(kind: Any, names: str) -> list[Column[Any]]:
    return [Column(n, kind, nullable=False, primary_key=n in ("id", "key")) for n in names.split()]


def take(table: str) -> list[Row]:
    """Drops the table. Returns its rows, each with the fields of its record."""
    rows = op.get_bind().execute(text(f"SELECT * FROM {table} ORDER BY rowid")).mappings().all()
    op.drop_table(table)
    return [json.loads(row.get("record", "{}")) | dict(row) for row in rows]


def create(
    name: str, rows: Iterable[Row], *columns: Column[Any], indexes: Iterable[str] = ()
) -> None:
    table = op.create_table(name, *columns)
    op.bulk_insert(table, [{c.name: _stored(row[c.name]) for c in columns} for row in rows])
    for index in indexes:
        op.create_index("_".join([name, "by", *index.split()]), name, index.split())


def _stored(value: object) -> object:
    is_json = isinstance(value, list | dict)
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")) if is_json else value

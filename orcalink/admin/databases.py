"""Checks a copy of a database, so that damage is found before anyone relies on it."""

import sqlite3
from contextlib import closing
from pathlib import Path


def check(path: Path) -> None:
    """Raises `sqlite3.Error` if the database is damaged."""
    with closing(sqlite3.connect(path)) as database:
        [verdict] = database.execute("PRAGMA integrity_check(1)").fetchone()
    if verdict != "ok":
        raise sqlite3.DatabaseError(verdict)

"""Keeps access that was taken away from coming back with a backup."""

import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from channels.web import tables as web
from gateway.model import Person
from gateway.upkeep.restore import Revocations
from storage.database import Opener

WEB_STORE = "chat.sqlite"  # in a web chat's folder


def known_to(store: Path) -> Revocations:
    """What a store of any age had revoked, read from a copy. Nothing if it is lost or damaged."""
    with suppress(sqlite3.Error, OSError), TemporaryDirectory() as scratch:
        for file in store.parent.glob(f"{store.name}*"):  # with its write-ahead log
            shutil.copy(file, scratch)
        with closing(sqlite3.connect(Path(scratch, store.name))) as copy:
            copy.row_factory = sqlite3.Row
            people = [dict(row) for row in copy.execute("SELECT * FROM people")]
            hosts = [dict(row) for row in copy.execute("SELECT * FROM hosts")]
            return Revocations(
                [_person(row) for row in people],
                [row["id"] for row in hosts if _stands(row, "revoked")],
            )
    return Revocations()


def _person(row: dict[str, Any]) -> Person:
    person = Person(row["id"], row["role"], configured=row["configured"])
    return person.remove() if _stands(row, "removed") else person


def _stands(row: dict[str, Any], standing: str) -> bool:
    """Whether a row has that standing, which is a flag in a store that has not been upgraded."""
    return bool(row.get(standing)) or row.get("standing") == standing


async def end_web_logins(store: Path, opener: Opener) -> None:
    """Signs everyone out of a web chat. The gateway prints new links when it starts."""
    async with opener(store, web.MIGRATIONS) as database:
        await web.transact(database, web.secrets.delete)

"""Keeps access that was taken away from coming back with a backup."""

import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from channels.web import tables as web
from gateway.model import Person
from gateway.restore import Revocations
from storage.database import Opener

WEB_STORE = "chat.sqlite"  # in a web chat's folder


def known_to(store: Path) -> Revocations:
    """Nothing, if that gateway's store is lost or damaged. It is only read, whatever its age."""
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"{store.absolute().as_uri()}?mode=ro", uri=True)) as database,
    ):
        people = database.execute("SELECT id, role, configured, removed FROM people")
        return Revocations(
            [
                Person(name, role, configured=entry, removed=gone)
                for name, role, entry, gone in people
            ],
            [host for (host,) in database.execute("SELECT id FROM hosts WHERE revoked")],
        )
    return Revocations()


async def end_web_logins(store: Path, opener: Opener) -> None:
    """The gateway prints new links when it starts."""
    async with opener(store, web.MIGRATIONS) as database:
        await database.run(lambda db: db.execute(web.secrets.delete()).rowcount)

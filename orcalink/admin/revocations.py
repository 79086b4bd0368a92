"""Keeps access that was taken away from coming back with a backup."""

import shutil
import sqlite3
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from channels.web import tables as web
from gateway.model import Person
from gateway.upkeep.restore import Revocations
from storage.database import Opener

WEB_STORE = "chat.sqlite"  # in a web chat's folder


def known_to(store: Path) -> Revocations:
    """Nothing, if that gateway's store is lost or damaged. It stays as it is, whatever its age."""
    with suppress(sqlite3.Error, OSError), TemporaryDirectory() as scratch:
        for file in store.parent.glob(f"{store.name}*"):  # with its write-ahead log
            shutil.copy(file, scratch)
        with closing(sqlite3.connect(Path(scratch, store.name))) as copy:
            rows = copy.execute("SELECT id, role, configured, removed FROM people")
            return Revocations(
                [Person(row[0], row[1], configured=row[2], removed=bool(row[3])) for row in rows],
                [host for (host,) in copy.execute("SELECT id FROM hosts WHERE revoked")],
            )
    return Revocations()


async def end_web_logins(store: Path, opener: Opener) -> None:
    """The gateway prints new links when it starts."""
    async with opener(store, web.MIGRATIONS) as database:
        await web.transact(database, web.secrets.delete)

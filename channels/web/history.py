"""Each user's entries. Every change takes a higher revision, so a page can catch up."""

import asyncio
import itertools
import secrets
from collections.abc import Callable
from typing import Self

from sqlalchemy import Connection, delete, func, insert, select, update

from channels.web.tables import RETENTION_SECONDS, entries
from channels.web.wire import Changes, Entry
from storage.database import Database

MAX_ENTRIES = 5000  # for each user
_BATCH = 100


class History:
    def __init__(self, database: Database, revision: int) -> None:
        self._database = database
        self._revisions = itertools.count(revision + 1)
        # The file may have been restored from a backup, so no cursor outlives one opening.
        self.epoch = secrets.token_hex(8)
        self.next_change = asyncio.Event()

    @classmethod
    async def open(cls, database: Database) -> Self:
        latest = select(func.max(entries.c.revision))
        return cls(database, await database.run(lambda db: db.scalar(latest)) or 0)

    async def add(self, user: str, entry: Entry) -> None:
        """Append the entry, unless its id is there already."""
        row = {"user": user, "id": entry.id, "at": entry.at, "content": entry.model_dump_json()}

        def append(db: Connection) -> bool:
            if new := _find(db, user, entry.id) is None:
                db.execute(insert(entries).values(**row, revision=next(self._revisions)))
            return new

        await self._write(append)

    async def find(self, user: str, entry: str) -> Entry | None:
        return await self._database.run(_find, user, entry)

    async def change(self, user: str, entry: str, **fields: object) -> bool:
        """Set fields of an entry. False if there is none, or it was removed."""

        def replace(db: Connection) -> bool:
            old = _find(db, user, entry)
            if old is None or old.removed:
                return False
            db.execute(
                update(entries)
                .filter_by(user=user, id=entry)
                .values(
                    content=old.model_copy(update=fields).model_dump_json(),
                    revision=next(self._revisions),
                )
            )
            return True

        return await self._write(replace)

    async def remove(self, user: str, entry: str) -> bool:
        """Its shell stays, to tell open pages and to stop a retry from bringing it back."""
        return await self.change(user, entry, removed=True, text="", card=None, files=(), quote="")

    async def changes(self, user: str, after: int) -> Changes:
        query = (
            select(entries)
            .where(entries.c.user == user, entries.c.revision > after)
            .order_by(entries.c.revision)
            .limit(_BATCH)
        )
        rows = await self._database.run(lambda db: db.execute(query).all())
        return Changes(
            epoch=self.epoch,
            cursor=rows[-1].revision if rows else after,
            entries=[(row.position, Entry.model_validate_json(row.content)) for row in rows],
            more=len(rows) == _BATCH,
        )

    async def prune(self, now: float) -> None:
        rank = func.row_number().over(
            partition_by=entries.c.user, order_by=entries.c.position.desc()
        )
        ranked = select(entries.c.position, rank.label("rank")).subquery()
        surplus = entries.c.position.in_(
            select(ranked.c.position).where(ranked.c.rank > MAX_ENTRIES)
        )
        statement = delete(entries).where(surplus | (entries.c.at < now - RETENTION_SECONDS))
        await self._database.run(lambda db: db.execute(statement))

    async def _write(self, work: Callable[[Connection], bool]) -> bool:
        try:
            return await self._database.run(work)
        finally:  # a cancelled write may still commit
            happened, self.next_change = self.next_change, asyncio.Event()
            happened.set()


def _find(db: Connection, user: str, entry: str) -> Entry | None:
    content = db.scalar(select(entries.c.content).filter_by(user=user, id=entry))
    return Entry.model_validate_json(content) if content else None

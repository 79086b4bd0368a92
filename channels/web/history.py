"""Each user's entries. Every change takes a higher revision, so a page can catch up."""

import asyncio
import itertools
import secrets
from collections.abc import Callable
from dataclasses import replace
from typing import Self

from sqlalchemy import func, select

from cards.card import Card
from channels.web.tables import RETENTION_SECONDS, StoredEntry, Tx, entries, transact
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

        def append(tx: Tx) -> bool:
            if new := _find(tx, user, entry.id) is None:
                position, revision = entries.next_position(tx), next(self._revisions)
                entries.add(tx, StoredEntry(position, user, entry.id, revision, entry.at, entry))
            return new

        await self._write(append)

    async def find(self, user: str, entry: str) -> Entry | None:
        stored = await transact(self._database, _find, user, entry)
        return stored.content if stored else None

    async def mark_received(self, user: str, entry: str) -> None:
        await self._change(user, entry, lambda old: replace(old, received=True))

    async def edit_text(self, user: str, entry: str, text: str) -> None:
        await self._change(user, entry, lambda old: replace(old, text=text, edited=True))

    async def edit_card(self, user: str, entry: str, card: Card) -> bool:
        """Replaces the card, and returns False if its entry is gone."""
        return await self._change(user, entry, lambda old: replace(old, card=card))

    async def remove(self, user: str, entry: str) -> None:
        """Empties it. It stays, to tell open pages and to stop a retry from bringing it back."""
        await self._change(user, entry, Entry.emptied)

    async def changes(self, user: str, after: int) -> Changes:
        c = entries.c
        newer = c.user == user, c.revision > after
        rows = await transact(self._database, entries.find, *newer, by=(c.revision,), limit=_BATCH)
        return Changes(
            epoch=self.epoch,
            cursor=rows[-1].revision if rows else after,
            entries=[(row.position, row.content) for row in rows],
            more=len(rows) == _BATCH,
        )

    async def prune(self, now: float) -> None:
        c = entries.c
        rank = func.row_number().over(partition_by=c.user, order_by=c.position.desc())
        ranked = select(c.position, rank.label("rank")).subquery()
        surplus = c.position.in_(select(ranked.c.position).where(ranked.c.rank > MAX_ENTRIES))
        await transact(self._database, entries.delete, surplus | (c.at < now - RETENTION_SECONDS))

    async def _change(self, user: str, entry: str, changed: Callable[[Entry], Entry]) -> bool:
        def save(tx: Tx) -> bool:
            old = _find(tx, user, entry)
            if old is None or old.content.removed:
                return False
            revision = next(self._revisions)
            entries.save(tx, replace(old, content=changed(old.content), revision=revision))
            return True

        return await self._write(save)

    async def _write(self, work: Callable[[Tx], bool]) -> bool:
        try:
            return await transact(self._database, work)
        finally:  # a cancelled write may still commit
            happened, self.next_change = self.next_change, asyncio.Event()
            happened.set()


def _find(tx: Tx, user: str, entry: str) -> StoredEntry | None:
    return entries.first(tx, entries.c.user == user, entries.c.id == entry)

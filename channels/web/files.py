"""The bytes of files sent either way, kept in the store so that one backup holds everything."""

import time

from sqlalchemy import func, select

from channels.web.tables import RETENTION_SECONDS, StoredFile, Tx, files, transact
from storage.database import Database

QUOTA_BYTES = 1_000_000_000  # for each user; the oldest files make room


class Files:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def put(self, user: str, file: str, data: bytes) -> None:
        """Keep the file, unless its id is there already."""
        await transact(self._database, _put, user, file, data)

    async def read(self, user: str, file: str) -> bytes | None:
        query = select(files.c.data).filter_by(user=user, id=file)
        data: bytes | None = await self._database.run(lambda db: db.scalar(query))
        return data

    async def size(self, user: str, file: str) -> int | None:
        query = select(func.length(files.c.data)).filter_by(user=user, id=file)
        size: int | None = await self._database.run(lambda db: db.scalar(query))
        return size

    async def prune(self, now: float) -> None:
        await transact(self._database, files.delete, files.c.at < now - RETENTION_SECONDS)


def _put(tx: Tx, user: str, file: str, data: bytes) -> None:
    if not files.count(tx, files.c.user == user, files.c.id == file):
        files.add(tx, StoredFile(files.next_position(tx), user, file, time.time(), data))
    total = func.sum(func.length(files.c.data)).over(order_by=files.c.position.desc())
    totals = select(files.c.position, total.label("total")).where(files.c.user == user).subquery()
    surplus = select(totals.c.position).where(totals.c.total > QUOTA_BYTES)
    files.delete(tx, files.c.position.in_(surplus))

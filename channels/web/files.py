"""The bytes of files sent either way, kept in the store so that one backup holds everything."""

import time

from sqlalchemy import Connection, delete, func, insert, select

from channels.web.tables import RETENTION_SECONDS, files
from storage.database import Database

QUOTA_BYTES = 1_000_000_000  # for each user; the oldest files make room


class Files:
    def __init__(self, database: Database) -> None:
        self._database = database

    async def put(self, user: str, file: str, data: bytes) -> None:
        """Keep the file, unless its id is there already."""
        await self._database.run(_put, user, file, data)

    async def read(self, user: str, file: str) -> bytes | None:
        query = select(files.c.data).filter_by(user=user, id=file)
        data: bytes | None = await self._database.run(lambda db: db.scalar(query))
        return data

    async def size(self, user: str, file: str) -> int | None:
        query = select(func.length(files.c.data)).filter_by(user=user, id=file)
        size: int | None = await self._database.run(lambda db: db.scalar(query))
        return size

    async def prune(self, now: float) -> None:
        statement = delete(files).where(files.c.at < now - RETENTION_SECONDS)
        await self._database.run(lambda db: db.execute(statement))


def _put(db: Connection, user: str, file: str, data: bytes) -> None:
    if db.scalar(select(files.c.id).filter_by(user=user, id=file)) is None:
        db.execute(insert(files).values(user=user, id=file, at=time.time(), data=data))
    total = func.sum(func.length(files.c.data)).over(order_by=files.c.position.desc())
    totals = select(files.c.position, total.label("total")).where(files.c.user == user).subquery()
    surplus = select(totals.c.position).where(totals.c.total > QUOTA_BYTES)
    db.execute(delete(files).where(files.c.position.in_(surplus)))

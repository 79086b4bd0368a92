"""One-use links, and the logins that they are exchanged for. Only hashes are stored."""

import hashlib
import time
from collections.abc import Callable, Sequence
from secrets import token_urlsafe
from typing import Literal

from sqlalchemy import Connection, delete, insert, select

from channels.web.tables import secrets
from storage.database import Database

Purpose = Literal["link", "login"]
LIFETIMES: dict[Purpose, int] = {"link": 3600, "login": 90 * 24 * 3600}


class Logins:
    def __init__(
        self, database: Database, users: Sequence[str], clock: Callable[[], float] = time.time
    ) -> None:
        self._database = database
        self._users = users
        self._clock = clock

    async def invite(self, user: str) -> str:
        """A new link's secret. It voids that user's earlier link."""

        def replace(db: Connection) -> str:
            db.execute(delete(secrets).filter_by(user=user, purpose="link"))
            return self._issue(db, "link", user)

        return await self._database.run(replace)

    async def redeem(self, secret: str) -> tuple[str, str] | None:
        """Spend a link, for its user and a login token."""

        def exchange(db: Connection) -> tuple[str, str] | None:
            user = self._holder(db, "link", secret)
            if user is None:
                return None
            _forget(db, secret)
            return user, self._issue(db, "login", user)

        return await self._database.run(exchange)

    async def user(self, token: str) -> str | None:
        return await self._database.run(self._holder, "login", token)

    async def end(self, token: str) -> None:
        await self._database.run(_forget, token)

    def _issue(self, db: Connection, purpose: Purpose, user: str) -> str:
        now, secret = self._clock(), token_urlsafe(32)
        db.execute(delete(secrets).where(secrets.c.expires <= now))
        db.execute(
            insert(secrets).values(
                hash=_hash(secret), purpose=purpose, user=user, expires=now + LIFETIMES[purpose]
            )
        )
        return secret

    def _holder(self, db: Connection, purpose: Purpose, secret: str) -> str | None:
        user: str | None = db.scalar(
            select(secrets.c.user)
            .filter_by(hash=_hash(secret), purpose=purpose)
            .where(secrets.c.expires > self._clock())
        )
        return user if user in self._users else None


def _forget(db: Connection, secret: str) -> None:
    db.execute(delete(secrets).filter_by(hash=_hash(secret)))


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()

"""One-use links, and the logins that they are exchanged for. Only hashes are stored."""

import hashlib
import time
from collections.abc import Callable, Sequence
from secrets import token_urlsafe

from channels.web.tables import Purpose, Secret, Tx, secrets, transact
from storage.database import Database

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

        def replace(tx: Tx) -> str:
            secrets.delete(tx, secrets.c.user == user, secrets.c.purpose == "link")
            return self._issue(tx, "link", user)

        return await transact(self._database, replace)

    async def redeem(self, secret: str) -> tuple[str, str] | None:
        """Spend a link, for its user and a login token."""

        def exchange(tx: Tx) -> tuple[str, str] | None:
            user = self._holder(tx, "link", secret)
            if user is None:
                return None
            _forget(tx, secret)
            return user, self._issue(tx, "login", user)

        return await transact(self._database, exchange)

    async def user(self, token: str) -> str | None:
        return await transact(self._database, self._holder, "login", token)

    async def end(self, token: str) -> None:
        await transact(self._database, _forget, token)

    def _issue(self, tx: Tx, purpose: Purpose, user: str) -> str:
        now, secret = self._clock(), token_urlsafe(32)
        secrets.delete(tx, secrets.c.expires <= now)
        secrets.add(tx, Secret(_hash(secret), purpose, user, now + LIFETIMES[purpose]))
        return secret

    def _holder(self, tx: Tx, purpose: Purpose, secret: str) -> str | None:
        found = secrets.get(tx, _hash(secret))
        if found and found.purpose == purpose and found.expires > self._clock():
            return found.user if found.user in self._users else None
        return None


def _forget(tx: Tx, secret: str) -> None:
    secrets.delete(tx, secrets.key == _hash(secret))


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()

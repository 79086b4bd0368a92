"""Looks after a gateway's PostgreSQL database: the move to it, and its return from a dump."""

import sqlite3
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from channels.web.tables import MIGRATIONS as WEB_MIGRATIONS
from gateway.service import make_restored_safe
from gateway.store import tables
from gateway.store.transaction import MIGRATIONS, Tx, open_store
from gateway.upkeep import failover
from orcalink.admin.databases import check
from orcalink.admin.revocations import WEB_STORE, end_web_logins
from orcalink.errors import StartError
from orcalink.process import claim
from orcalink.run_gateway import GatewayConfig
from storage.database import open_database
from storage.postgres.copy import copy_rows
from storage.postgres.leader_lock import LeaderLock


async def move(config: GatewayConfig, url: str) -> tuple[int, Path]:
    """Moves the stores, and returns the number of rows and the SQLite store's new name.

    The gateway's own store goes last, in one transaction, so a move that fails can be repeated.
    """
    if not (main := config.sqlite).exists():
        raise StartError(f"There is no {main} to move. Check --config and data_dir.")
    chats = sorted(config.folder.glob(f"channels/*/{WEB_STORE}"))
    async with _alone(config, url) as lock, open_store(main, time.time, lock.open) as store:
        await store.run(_refuse_if_used, main)
        for path, migrations in {main: MIGRATIONS, **dict.fromkeys(chats, WEB_MIGRATIONS)}.items():
            await _make_ready(path, migrations)
        count = 0
        for path in chats:
            async with lock.open(path, WEB_MIGRATIONS) as database:
                count += await database.run(copy_rows, path)
        count += await store.run(_copy_main, main)
        return count, main.replace(main.with_name("gateway.moved.db"))


async def make_safe(config: GatewayConfig, url: str) -> str:
    """Makes a restored dump safe, and returns the code by which an admin confirms themselves."""
    async with _alone(config, url) as lock:
        for name in (name for name, each in config.channels.items() if each.kind_name == "web"):
            await end_web_logins(config.folder / "channels" / name / WEB_STORE, lock.open)
        return await make_restored_safe(config.folder, lock.open)


@asynccontextmanager
async def _alone(config: GatewayConfig, url: str) -> AsyncIterator[LeaderLock]:
    lock = LeaderLock(url, config.folder)
    with claim(config.folder):
        async with lock.attempt() as taken:
            if not taken:
                raise StartError("A gateway is using that database. Stop it, and any standby.")
            yield lock


def _refuse_if_used(tx: Tx, main: Path) -> None:
    if tables.people.count(tx):
        raise StartError(
            "That database already holds a gateway's data, so nothing was moved. Name an empty "
            f"one, or to keep what it holds, take {main} out of its folder."
        )


async def _make_ready(path: Path, migrations: Path) -> None:
    """Brings it up to date, and leaves all of it in the one file."""
    async with open_database(path, migrations):
        pass
    try:
        check(path)
    except sqlite3.Error as error:
        why = f"Nothing was moved: {path} is damaged ({error}). Restore a backup first."
        raise StartError(why) from None


def _copy_main(tx: Tx, main: Path) -> int:
    count = copy_rows(tx.db, main)
    failover.hand_over(tx, main.parent)
    return count

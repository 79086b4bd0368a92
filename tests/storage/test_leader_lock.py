"""Only one process at a time can use a PostgreSQL database."""

import asyncio
from contextlib import suppress

import pytest

from storage.migrate import StoreError
from storage.postgres.leader_lock import LeaderLock, LostError, is_held
from storage.postgres.server import UnreachableError
from tests.support.postgres import PASSWORD, Cable, ask, cluster, holding

pytestmark = pytest.mark.slow


@pytest.fixture
def url():
    return cluster().new_database()


def add(db, text):
    db.exec_driver_sql(f"INSERT INTO t VALUES ('{text}')")


def stored(url):
    return [text for (text,) in ask(url, "SELECT a FROM a.t")]


async def test_a_cut_off_holder_gives_up_before_another_begins(url, tmp_path, migrations):
    async with (
        Cable(url) as cable,
        holding(cable.url, tmp_path) as old,
        old.open(tmp_path / "a.db", migrations) as stale,
    ):
        async with LeaderLock(url, tmp_path).attempt() as taken:
            assert not taken and is_held(url)
        cable.cut()
        late = asyncio.create_task(stale.run(add, "late"))
        async with holding(url, tmp_path) as new, new.open(tmp_path / "a.db", migrations) as fresh:
            with pytest.raises(LostError):
                stale.vouch()
            cable.mend()
            with pytest.raises(StoreError, match="connection was lost"):
                await late
            await fresh.run(add, "new")
    assert stored(url) == ["new"]


async def test_a_broken_connection_is_never_made_again(url, tmp_path, migrations):
    async with holding(url, tmp_path) as lock, lock.open(tmp_path / "a.db", migrations) as db:
        [(writer,)] = await db.run(lambda db: db.exec_driver_sql("SELECT pg_backend_pid()").all())
        ask(url, f"SELECT pg_terminate_backend({writer}, 30000)")
        for _ in range(2):
            with pytest.raises(StoreError):
                await db.run(add, "late")
        with pytest.raises(LostError):
            await lock.watch()
    assert stored(url) == []


async def test_a_commit_that_postgresql_would_turn_into_a_rollback_fails(url, tmp_path, migrations):
    def careless(db):
        add(db, "lost")
        with suppress(Exception):
            db.exec_driver_sql("SELECT * FROM nowhere")

    async with holding(url, tmp_path) as lock, lock.open(tmp_path / "a.db", migrations) as db:
        with pytest.raises(StoreError, match="Nothing was stored"):
            await db.run(careless)
        await db.run(add, "next")
    assert stored(url) == ["next"]


async def test_a_full_disk_at_the_server_is_named_and_keeps_the_lock(url, tmp_path, migrations):
    fill = "DO $$ BEGIN RAISE disk_full; END $$"
    async with holding(url, tmp_path) as lock, lock.open(tmp_path / "a.db", migrations) as db:
        with pytest.raises(StoreError, match="the disk is full"):
            await db.run(lambda db: db.exec_driver_sql(fill))
        await db.run(add, "next")
        assert not db.trouble and not lock.lost


def test_a_server_that_will_not_do_says_why_without_the_password(url):
    latin = cluster().new_database("TEMPLATE template0 ENCODING LATIN1 LOCALE_PROVIDER libc")
    for address, error, why in [
        (url.replace(PASSWORD, PASSWORD + "x"), UnreachableError, "password authentication failed"),
        (url.replace(PASSWORD, PASSWORD + "%x"), StoreError, "malformed"),
        (url.rpartition("/")[0] + "/postgres", StoreError, "owner"),
        (url + "?options=-cdefault_transaction_read_only%3Don", UnreachableError, "read-only"),
        (latin, StoreError, "UTF-8"),
    ]:
        with pytest.raises(error, match=why) as raised:
            is_held(address)
        assert PASSWORD not in str(raised.value)
